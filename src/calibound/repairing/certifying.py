"""Fit a repair on some rows of a sample, and audit it on the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.auditing.class_scores import ClassScoreAudit, ClassSubgroupAudit
from calibound.auditing.family import TooManyConditions
from calibound.auditing.probabilities import ProbabilityAudit
from calibound.auditing.search import Subgroup
from calibound.auditing.settings import Settings
from calibound.auditing.subgroups import SubgroupAudit
from calibound.errors import InputError, naming
from calibound.repairing.applying import POINTS, encode
from calibound.repairing.fitting import fit_classes, fit_model, fit_scale
from calibound.repairing.model import AnyModel, Floats
from calibound.repairing.outcome import Check, Outcome
from calibound.repairing.spread import Spread
from calibound.samples.class_scores import TOP
from calibound.samples.persons import originals
from calibound.samples.roles import Roles
from calibound.samples.sample import Sample
from calibound.samples.scores import as_probabilities
from calibound.stats.cumulative import log_loss
from calibound.tables.columns import Column, Mask
from calibound.text import counted, listed, quoted

LEAST_ROWS = 20
MAX_FEATURES = 500
MAX_VALUES = 20_000  # of all the columns of categories together


@dataclass(frozen=True)
class Request:
    """The options of `calibound.repair`, checked before any row is read."""

    roles: Roles
    settings: Settings
    holdout: float
    seed: int | None
    points: bool = False

    def __post_init__(self) -> None:
        if not (self.roles.score or self.roles.class_scores):
            raise InputError(naming("Give a column as `score`, or one a class as `class_scores`."))
        if self.points and self.roles.class_scores:
            raise InputError(
                naming("`points` reads one `score`. For `class_scores`, take each row's softmax.")
            )
        holdout: object = self.holdout
        if not (isinstance(holdout, Real) and 0 <= float(holdout) < 1):
            raise InputError(
                naming("`holdout`") + f" must be at least 0 and below 1, not {holdout!r}. "
                "To hold out 30% of the rows, give 0.3."
            )
        for option in "tolerance", "min_share":
            if not holdout and getattr(self.settings, option) is not None:
                raise InputError(naming(f"`{option}` judges held-out rows, and `holdout` is 0."))
        seed: object = self.seed
        if seed is not None and not (isinstance(seed, Integral) and int(seed) >= 0):
            raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
        self.settings.check_groups(self.roles.groups, score=True)
        if (features := len(self.roles.features)) > MAX_FEATURES:
            raise InputError(f"Give at most {MAX_FEATURES} features, not {features:,}.")

    def options(self) -> dict[str, Any]:
        """Return the parameters of the `calibound.Repair` that makes this request, as JSON."""
        shared = ["groups", "features", "bands", "person", "independent", "positive"]
        shared += ["drop_missing", "missing_group", "case_sensitive", "weight"]
        tolerance, factor = self.settings.tolerance, self.settings.ratio_tolerance
        return {name: getattr(self.roles, name) for name in shared} | {
            "max_weight": self.roles.max_weight and float(self.roles.max_weight),
            "prevalence": self.roles.prevalence and float(self.roles.prevalence),
            "score_column": self.roles.score or "score",
            "class_scores": dict(self.roles.class_scores) or None,
            "points": self.points,
            "holdout": float(self.holdout),
            "random_state": None if self.seed is None else int(self.seed),
            "delta": float(self.settings.delta),
            "tolerance": tolerance and float(tolerance),
            "ratio_tolerance": factor and float(factor),
            "min_share": self.settings.min_share and float(self.settings.min_share),
        }


def fit_and_certify(sample: Sample, request: Request) -> Outcome:
    """Fit a repair, and audit the held-out rows before and after it."""
    sample, random = _prepared(sample, request), np.random.default_rng(request.seed)
    return certify(sample, hold_out(sample, request, random), request, random, _repaired)


def hold_out(sample: Sample, request: Request, random: np.random.Generator) -> Mask:
    """Choose the rows to audit."""
    return random.permutation(len(sample.label)) < request.holdout * len(sample.label)


def certify(
    sample: Sample,
    held: Mask,
    request: Request,
    random: np.random.Generator,
    predict: Callable[[AnyModel, Sample], Floats],
) -> Outcome:
    """Fit on the rows that are not `held`, and audit what `predict` gives those that are."""
    _check_size(sample)
    given, unseen = sample.select(~held), replace(sample.select(held), notes=())
    _check_enough(given, request)
    scale = fit_scale(given) if request.points else None
    fitted, checked = (
        rows.scored(scale.probabilities(rows.scores)) if scale else rows for rows in (given, unseen)
    )
    settings = replace(request.settings, delta=request.settings.delta / 2)  # both audits hold
    before = after = None
    corrected: tuple[float, ...] = ()
    try:
        before = _check(checked, fitted, settings) if held.any() else None
    except TooManyConditions as fault:
        if settings.min_share is not None:
            raise
        note = f"The certificate covers only the named groups, and no subgroups. {fault}"
        sample = replace(sample, notes=[*sample.notes, note])
        settings = replace(settings, features=False)
        before = _check(checked, fitted, settings)
    model: AnyModel = (
        fit_classes(fitted, request.roles, random)
        if sample.class_scores
        else fit_model(fitted, request.roles, random).model_copy(update={"scale": scale})
    )
    if before:
        design = fitted.scored(_repaired(model, given)) if settings.searches else fitted
        repaired = predict(model, unseen)
        after = _check(checked.scored(repaired), design, settings)
        corrected = tuple(_mean_score(each, checked, repaired) for each in before.found)
    notes = (*sample.notes, *(before.audit.notes if before else ()))
    return Outcome(
        model=model,
        label=sample.coding,
        rows_fitted=len(fitted.label),
        held_out=checked.kept,
        before=before,
        after=after,
        notes=notes,
        corrected=corrected,
        spread=Spread.of(sample),
        weighting=sample.weighting,
        origin=sample.origin,
    )


def _mean_score(found: Subgroup, rows: Sample, repaired: Floats) -> float:
    """Average the repaired probability of the class that a subgroup was found for."""
    if rows.class_scores:
        name, classes = found.conditions[0].value, rows.many_classes.classes
        place = rows.scores.argmax(axis=1) if name == TOP else classes.index(name)
        repaired = repaired[np.arange(len(repaired)), place]
    v = np.ones(len(repaired)) if rows.weight is None else rows.weight
    return float(np.average(repaired, weights=v * found.members))


def _check_size(sample: Sample) -> None:
    columns = [*sample.groups, *sample.features]
    sizes = {column.name: len(column.values) for column in columns if isinstance(column, Column)}
    if sum(sizes.values()) > MAX_VALUES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)
        raise InputError(
            f"The groups and features have {sum(sizes.values()):,} values in all "
            f"({listed(f'{sizes[name]:,} in {quoted(name)}' for name in largest)}), and the limit "
            f"is {MAX_VALUES:,}. Use fewer columns, or merge rare values."
        )


def _prepared(sample: Sample, request: Request) -> Sample:
    """Check the scores, and count copies of a row once."""
    if sample.score and not request.points:
        notes = list(sample.notes)
        score = as_probabilities(sample.score, sample.locate, notes, "A repair", POINTS)
        sample = replace(sample, score=score, notes=notes)
    if request.roles.independent or request.roles.person is not None or not np.ptp(sample.label):
        return sample
    # With copies on both sides of a split, the trees would learn them by heart, and be certified.
    top = sample.of_class()
    chance = fit_scale(top).probabilities(top.scores) if request.points else top.scores
    once = without_copies(sample, originals([top.scores, *sample.cells], chance, top.label))
    if once is not sample and once.cells and not once.fine_grained:
        patterns = np.unique(np.nan_to_num(np.column_stack(once.cells)), axis=0)
        if len(patterns) > 0.9 * len(once.label):  # the score tells hardly any of them apart
            raise InputError(
                f"The {len(sample.label):,} rows hold only {len(once.label):,} different ones, and "
                "rows that are alike share their label. They may be copies, or the columns may "
                "decide the label. " + naming("Remove any copies, or else give `independent`.")
            )
    return once


def without_copies(sample: Sample, first: Mask) -> Sample:
    """Keep the `first` of each set of copies, and say so."""
    if first.all():
        return sample
    return sample.select(
        first,
        f"{counted(int((~first).sum()), 'row')} copied an earlier one, label and all, far beyond "
        + naming("chance, and were dropped. `independent` keeps them."),
    )


def _check_enough(fitted: Sample, request: Request) -> None:
    labels = fitted.label
    if len(labels) < LEAST_ROWS or labels.min() == labels.max():
        kinds, found = "both labels", f"of which {int(labels.sum()):,} are positive"
        if fitted.class_scores:
            kinds, found = "two classes", f"in {counted(len(set(labels)), 'class', 'classes')}"
        raise InputError(
            f"A repair needs at least {LEAST_ROWS} rows to fit on, with {kinds} among them, "
            f"but has {counted(len(labels), 'row')}, {found}. "
            + naming(
                "Give more rows, or lower `holdout`." if request.holdout else "Give more rows."
            )
        )


def _repaired(model: AnyModel, rows: Sample) -> Floats:
    return model.predict(rows.scores, encode(model, [*rows.groups, *rows.features]))


def loss_of(rows: Sample, scores: NDArray[np.floating], weight: Floats | None) -> float:
    """Return the log loss of scores, or of rows of probabilities."""
    if scores.ndim == 1:
        return log_loss(scores, rows.label, weight)
    return log_loss(scores[np.arange(len(scores)), rows.label], np.ones(len(scores)), weight)


def _check(rows: Sample, fitted: Sample, settings: Settings) -> Check:
    alone = replace(rows, kept=rows.kept[rows.kept])  # the other rows were not dropped
    loss = loss_of(rows, rows.scores, rows.weight)
    if rows.class_scores:
        kind = ClassSubgroupAudit if settings.searches else ClassScoreAudit
        return Check(kind.measure(alone, settings, fitted), loss)
    if settings.searches:
        return Check(SubgroupAudit.measure(alone, settings, fitted), loss)
    return Check(ProbabilityAudit.measure(alone, settings), loss)
