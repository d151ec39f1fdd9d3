"""From a user's columns to the findings of an audit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.auditing.cumulative import BIN_SHARE, group_errors
from calibound.auditing.findings import Category, Gap, GroupError, Need, Verdict
from calibound.auditing.gaps import pairs_to_compare
from calibound.auditing.result import Audit
from calibound.auditing.scores import as_probabilities, checked_scores, cuts_reached
from calibound.auditing.settings import Settings
from calibound.auditing.tally import Tally, tally
from calibound.calibration.estimates import Estimates, Floats, verdicts
from calibound.calibration.holdout import rows_to_fill
from calibound.errors import naming
from calibound.tables.cleaning import among, clean_rows
from calibound.tables.columns import Column, Locate, Numbers, Observations
from calibound.tables.labels import Coding, code_labels, code_predictions, missing_labels
from calibound.tables.persons import missing_persons, one_row_each
from calibound.text import counted, quoted


def analyse(found: Observations, settings: Settings) -> Audit:
    """Audit columns of equal length."""
    data = _clean(found, settings)
    predictions = data.output if isinstance(data.output, Column) else None
    label, coding = code_labels(data.label, settings.positive, data.locate, predictions)
    return measure(data, label, coding, settings, dropped=len(found.label.codes) - len(label))


def measure(
    data: Observations, label: NDArray[np.int8], coding: Coding, settings: Settings, dropped: int
) -> Audit:
    """Audit rows that are already clean, and whose labels are coded."""
    notes = list(data.notes)
    scores = data.output if isinstance(data.output, Numbers) and settings.bin_count else None
    edges = _edges(scores, settings, notes) if scores else None
    level, rule = _levels(data.output, edges, coding, settings, data.locate, notes)
    counts = tally(
        data.groups,
        level,
        label,
        levels=2 if edges is None else len(edges) - 1,
        score=scores.values if scores else None,
        intersect=settings.intersect,
        everyone=settings.probabilities,
    )
    estimates = _estimates(counts, edges, settings)
    groups: tuple[GroupError, ...] = ()
    delta, tolerance = settings.delta, settings.tolerance
    if scores and settings.probabilities:
        groups = group_errors(counts, data.groups, scores, label, settings)
        delta, tolerance = delta * BIN_SHARE, None  # the verdicts are the groups'
    alpha = settings.delta if settings.pointwise else delta / counts.n.size
    low, high = estimates.interval(alpha)
    categories = _categories(counts, estimates, edges, low, high, tolerance, alpha)

    # A gap is right whenever its two intervals are, so simultaneous gaps spend no more of delta.
    if settings.pointwise:
        low, high = estimates.interval(alpha / 2)
    gaps, pairs = _gaps(counts, categories, estimates.error, low, high)

    rows = len(label)
    to_decide = to_measure = None
    if tolerance is not None:
        to_decide = _need(categories, [c.rows_to_decide for c in categories], rows, alpha)
        to_measure = _need(categories, [c.rows_to_measure for c in categories], rows, alpha)
    return Audit(
        rows=rows,
        rows_dropped=dropped,
        label=coding,
        rule=rule,
        settings=settings,
        categories=tuple(categories),
        gaps=tuple(gaps),
        pairs=pairs,
        to_decide=to_decide,
        to_measure=to_measure,
        notes=(*notes, *_warnings(counts, settings, len(gaps), pairs)),
        groups=groups,
    )


def _clean(data: Observations, settings: Settings) -> Observations:
    output, person = data.output, data.person
    lacking = missing_labels(output) if isinstance(output, Column) else np.isnan(output.values)
    rows = clean_rows(
        data.label,
        data.groups,
        {output.name: lacking, **({person.name: missing_persons(person)} if person else {})},
        data.locate,
        drop_missing=settings.drop_missing,
        missing_group=settings.missing_group,
        case_sensitive=settings.case_sensitive,
    )
    notes = [*data.notes, *rows.notes]
    output = output.select(rows.kept)
    if isinstance(output, Numbers):
        output = checked_scores(output, rows.locate)
        if settings.bin_count:
            need = "`bins`" if settings.bins else "`score` with no `threshold`"
            output = as_probabilities(output, rows.locate, notes, need, ", or use `threshold`.")
    if person is None:
        return Observations(rows.label, output, rows.groups, rows.locate, notes)
    chosen = one_row_each(person.select(rows.kept), notes, first=settings.anytime)
    groups = [column.select(chosen) for column in rows.groups]
    locate = among(chosen, rows.locate)
    return Observations(rows.label.select(chosen), output.select(chosen), groups, locate, notes)


def _edges(scores: Numbers, settings: Settings, notes: list[str]) -> Floats:
    bins = settings.bin_count or 1
    if not settings.equal_mass:
        return np.arange(bins + 1) / bins
    ordered = np.sort(scores.values)
    starts = np.unique(ordered[np.arange(bins) * len(ordered) // bins])
    if len(starts) < bins:
        notes.append(f"Tied scores stay together, which leaves {len(starts)} of the {bins} bins.")
    return np.array([0, *starts[1:], 1], dtype=np.float64)


def _levels(
    output: Column | Numbers,
    edges: Floats | None,
    label: Coding,
    settings: Settings,
    locate: Locate,
    notes: list[str],
) -> tuple[NDArray[np.integer], str]:
    """Return each row's predicted label or bin, and the rule in words."""
    name = quoted(output.name)
    if isinstance(output, Column):
        level, coding = code_predictions(
            output, settings.positive_prediction, label, locate, settings.positive
        )
        return level, f"in column {name}, {coding}"
    if edges is None:
        cut = settings.threshold or 0
        # A threshold that is itself a narrow float means the decimal that it prints as, too.
        cut = min(float(cut), float(str(cut))) if isinstance(cut, np.floating) else float(cut)
        return cuts_reached(output, [cut], notes), f"positive when {name} >= {cut:.15g}"
    kind = "equal mass" if settings.equal_mass else "equal width"
    return cuts_reached(output, edges[1:-1], notes), (
        f"{name} is the probability of the positive label, in {counted(len(edges) - 1, 'bin')} "
        f"of {kind}; a score on an edge goes to the higher bin"
    )


def _estimates(counts: Tally, edges: Floats | None, settings: Settings) -> Estimates:
    start = np.broadcast_to([0.0, 1.0] if edges is None else edges[:-1], counts.n.shape)
    if edges is None:
        return Estimates(counts.n, counts.positives, start, start, 0.0, settings.anytime)
    mean = counts.score_sum / np.where(counts.n > 0, counts.n, np.nan)
    if settings.equal_mass:
        # Edges that come from the scores make the scores given, and only the labels random.
        return Estimates(counts.n, counts.positives, mean, mean, 0.0)
    width = 1 / (len(edges) - 1)
    return Estimates(counts.n, counts.positives, mean, start, width, settings.anytime)


def _categories(
    counts: Tally,
    estimates: Estimates,
    edges: Floats | None,
    low: Floats,
    high: Floats,
    tolerance: float | None,
    alpha: float,
) -> list[Category]:
    columns: list[Sequence[Any]] = [
        counts.n.ravel().tolist(),
        counts.positives.ravel().tolist(),
        [None] * counts.n.size if edges is None else _defined(estimates.mean),
        *map(_defined, (estimates.error, low, high)),
    ]
    if tolerance is not None:
        columns += _against_tolerance(estimates, low, high, tolerance, alpha)
    levels: list[tuple[int | None, tuple[float, float] | None]] = [(0, None), (1, None)]
    if edges is not None:
        levels = [(None, ends) for ends in pairwise(edges.tolist())]
    identities = [(group, *level) for group in counts.groups for level in levels]
    return [Category(*who, *values) for who, *values in zip(identities, *columns, strict=True)]


def _against_tolerance(
    estimates: Estimates, low: Floats, high: Floats, tolerance: float, alpha: float
) -> list[Sequence[Any]]:
    within, outside = verdicts(low, high, tolerance)
    order = [Verdict.UNDECIDED, Verdict.WITHIN, Verdict.OUTSIDE]
    to_decide = estimates.rows_to_decide(alpha, tolerance, ~(within | outside)) - estimates.n
    measured = np.maximum(high - estimates.error, estimates.error - low) <= tolerance
    enough = estimates.rows_to_measure(alpha, tolerance)
    sizes = zip(estimates.n.ravel().tolist(), measured.ravel(), strict=True)
    return [
        [order[code] for code in (within + 2 * outside).ravel()],
        [None if rows is None else int(rows) for rows in _defined(to_decide)],
        [0 if done else max(enough - n, 0) for n, done in sizes],
    ]


def _gaps(
    counts: Tally, categories: list[Category], error: Floats, low: Floats, high: Floats
) -> tuple[list[Gap], int]:
    pairs, total = pairs_to_compare(counts.groupings, low, high)
    levels = error.shape[1]
    errors, lows, highs = (values.ravel().tolist() for values in (error, low, high))
    places = ((first * levels + level, second * levels + level) for first, second, level in pairs)
    return [
        Gap(
            categories[a],
            categories[b],
            errors[a] - errors[b],
            lows[a] - highs[b],
            highs[a] - lows[b],
        )
        for a, b in places
    ], total


def _need(categories: list[Category], more: list[int | None], rows: int, alpha: float) -> Need:
    """Return the rows to draw so that every category gets its own `more`, at today's shares."""
    unknown = 0
    neediest: dict[int, tuple[int, Category]] = {}  # among categories of one size
    for category, wanted in zip(categories, more, strict=True):
        if wanted is None or not category.n:
            unknown += 1
        elif wanted > neediest.get(category.n, (0,))[0]:
            neediest[category.n] = wanted, category
    need = Need(0, None, unknown)
    for n, (wanted, category) in neediest.items():
        if (total := rows_to_fill(wanted, n / rows, alpha)) > need.rows:
            need = replace(need, rows=total, limit=category)
    return need


def _warnings(counts: Tally, settings: Settings, gaps: int, pairs: int) -> list[str]:
    n, positives = (
        table[counts.groupings[0]].sum(axis=0) for table in (counts.n, counts.positives)
    )
    rate = positives.sum() / n.sum()
    notes = []
    if rate in (0, 1):
        notes.append(f"Every label is {'positive' if rate else 'negative'}.")
    if not settings.bin_count and not n.all():
        advice = "" if settings.threshold is None else " Check `threshold` against the scores."
        notes.append(
            naming(f"Every row is predicted {'positive' if n[1] else 'negative'}.{advice}")
        )
    # The trend of labels over levels, against three of its standard deviations under no trend.
    level = np.arange(len(n)) - np.average(np.arange(len(n)), weights=n)
    if level @ positives < -3 * math.sqrt(rate * (1 - rate) * (n @ level**2)) - 1e-6:
        notes.append(
            "Positive labels are rarer where the model predicts them. Check that its output is "
            + naming("about the label that `positive` names.")
        )
    if settings.delta > 0.5:
        notes.append(naming("`delta` is the chance of being wrong. For 95% confidence, give 0.05."))
    if gaps < pairs:
        notes.append(
            f"{gaps:,} of the {pairs:,} gaps are listed: each group against the two whose "
            "intervals lie highest and lowest. A group that differs from any differs from one."
        )
    return notes


def _defined(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.ravel().tolist()]
