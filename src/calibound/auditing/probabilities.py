"""The audit of probabilities, which judges each group by its cumulative error."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from calibound.auditing import comparison, trend
from calibound.auditing.bins import BINS_AGAINST_CUMULATIVE, BinAudit, Binned, bin_scores
from calibound.auditing.comparison import Comparison
from calibound.auditing.events import (
    MEANING,
    bin_fault,
    count_events,
    error_cells,
    error_fields,
    events_table,
    judge_error,
)
from calibound.auditing.findings import SUMMARY_LINES, GroupError, count_verdicts, listed_groups
from calibound.auditing.rows import rows_by_group
from calibound.auditing.settings import Settings
from calibound.auditing.trend import Trend
from calibound.documents.model import Document, Section, Table
from calibound.samples.sample import Sample
from calibound.samples.scores import as_probabilities, as_stored
from calibound.stats.cumulative import BIN_SHARE, HIGH_SHARE, LOW_SHARE, TENTHS, RunningSums
from calibound.stats.totals import Totals
from calibound.text import and_more, counted, outwards

NEED = "`score` with no `threshold`"
_BINS, _LEADING_BINS, _CURVE_PIECES = 10, 3, 100
_ALIKE = 2 / 3  # two groups are one finding if each shares so many of its rows
_NUMBERS = ("estimate", "low", "high", "ece")
_MEANING = (
    "Add up score minus label over the range of scores where that sum is farthest from zero, "
    "and divide by the group's rows. The true value lies between low and high. The ECE is the "
    "usual estimate on ten bins of equal width, which noise inflates."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class ProbabilityAudit(BinAudit):
    """Everyone and each group has a cumulative error, and ten bins beside it."""

    groups: tuple[GroupError, ...]
    comparison: Comparison | None = None
    trend: Trend | None = None

    nouns = "group", "groups"
    group_noun: ClassVar[str] = "group"

    @classmethod
    def measure(cls, sample: Sample, settings: Settings) -> Self:
        """Audit a sample."""
        return cls.of_groups(sample, settings, 1)

    @classmethod
    def of_groups(cls, sample: Sample, settings: Settings, share: float, **more: Any) -> Self:
        """Audit the named groups, any other model and any periods with a `share` of delta."""
        compared = settings.delta * share * comparison.SHARE * bool(sample.against)
        followed = (settings.delta * share - compared) * trend.SHARE * bool(sample.time)
        spent = replace(settings, delta=settings.delta * share - compared - followed)
        beside = replace(spent, bins=_BINS, tolerance=None, ratio_tolerance=None)
        found = bin_scores(sample, beside, NEED, BIN_SHARE, everyone=True)
        groups = tuple(_group_errors(found, sample, spent, settings.delta))
        if sample.against:
            other = as_probabilities(sample.against, sample.locate, found.notes, "`against`")
            more["comparison"] = comparison.compare(
                sample, found.score, other, found.counts.groups, replace(settings, delta=compared)
            )
        if sample.time:
            more["trend"] = trend.follow(sample, found, groups, replace(settings, delta=followed))
        return cls.of(
            sample, settings, found.judged, found.rule, found.notes, groups=groups, **more
        )

    @property
    def standing(self) -> Sequence[GroupError]:
        """The named groups, on the rows that decide their verdicts."""
        return self.trend.recent if self.trend else self.groups

    @property
    def judged(self) -> Sequence[GroupError]:
        """What a tolerance applies to."""
        return self.standing

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        data = super().to_dict() | (self.trend.record() if self.trend else {})
        if compared := self.comparison:
            differences = [each.record() for each in compared.groups]
            data |= {"against": compared.against, "comparison": differences}
        return data

    def to_rows(self, *, gaps: bool = False, categories: bool = False) -> list[dict[str, Any]]:
        """Put any comparison beside the groups, and their recent and single periods after them."""
        rows = super().to_rows(gaps=gaps, categories=categories)
        if gaps or categories:
            return rows
        for row, each in zip(rows, self.comparison.groups if self.comparison else (), strict=False):
            ends = {"difference_low": each.low, "difference_high": each.high}
            row |= {"difference": each.difference, **ends, "better": each.better}
        if not self.trend:
            return rows
        spans: list[tuple[str, GroupError]] = [("recent", each) for each in self.trend.recent]
        spans += [(each.last, each) for period in self.trend.periods for each in period]
        rows = [{"period": "all", **row} for row in rows]
        rows += self._flat({"period": name, **each.record()} for name, each in spans)
        keys = dict.fromkeys(key for row in rows for key in row)
        return [{key: row.get(key) for key in keys} for row in rows]

    def _listed(self) -> Sequence[GroupError]:
        return self.groups

    def methods(self) -> list[str]:
        """Say what the sign of an error means, and how the intervals were found."""
        method = f"betting martingales for the groups; in the bins, {self._bin_method()}"
        method = self._bin_method() if self.weighting else method
        periods = [self.trend.method(anytime=self.settings.anytime)] if self.trend else []
        return [f"Sign: {self.sign}.", self._intervals(method), *periods]

    def sections(self, *, every_gap: bool) -> list[Section]:
        """Say what is wrong, then tabulate the groups, then word the bins."""
        shown, summary = listed_groups(self.groups)
        judged = self.verdict is not None and not self.trend
        rows = (
            [g.name, f"{g.n:,}", *error_cells(g), "" if g.ece is None else f"{g.ece:.4f}"]
            + [str(g.verdict)] * judged
            for g in shown
        )
        table = Table.of(["group", "n", *_NUMBERS, *["verdict"] * judged], rows, {"n", *_NUMBERS})
        return [
            Section(
                "Miscalibrated groups" + ", over all periods" * bool(self.trend),
                [*self.fault_sentences(), *self.verdict_sentences() * (not self.trend)],
            ),
            *([self.comparison.section()] if self.comparison else []),
            Section("Cumulative error by group", [_MEANING, *summary, table]),
            Section("Events by group", [MEANING, events_table(shown)]),
            self.measures_section(),
            Section("Bins", self._bin_sentences()),
            *self._gap_table(every_gap),
        ]

    def document(self, *, every_gap: bool = False) -> Document:
        """Return the whole report, which opens with any trend."""
        rest = super().document(every_gap=every_gap)
        if not self.trend:
            return rest
        return [Section("Verdict", self.verdict_sentences()), *self.trend.sections(), *rest]

    def fault_sentences(self, most: int = SUMMARY_LINES) -> list[str]:
        """Say which groups are shown to be off, and how."""
        faulty = sorted((g for g in self.groups if g.miscalibrated), key=lambda g: -g.clearance)
        groups = counted(len(self.groups), self.group_noun)
        if not faulty:
            return [
                f"No {self.group_noun} is shown to be miscalibrated ({groups} checked). The upper "
                "limits say how large an error could still be."
            ]
        shown = self._distinct(faulty, most) if self.settings.intersect else faulty[:most]
        alike = ", with much the same rows as these" * (len(shown) < most)
        return [
            f"{len(faulty):,} of {groups} {'is' if len(faulty) == 1 else 'are'} miscalibrated "
            f"beyond chance{', each taken alone' if self.settings.pointwise else ''}:",
            *(f"- {group.name}: {self._fault(group)}." for group in shown),
            *and_more(len(faulty) - len(shown), alike),
        ]

    def _distinct(self, faulty: Sequence[GroupError], most: int) -> list[GroupError]:
        """Return the groups that do not have much the same rows as one before them."""
        sizes = {frozenset(group.group.items()): group.n for group in self.groups}
        shown: list[GroupError] = []
        for group in faulty:
            shared = (sizes.get(frozenset(g.group.items() | group.group.items()), 0) for g in shown)
            if len(shown) < most and all(
                both < _ALIKE * max(group.n, other.n)
                for both, other in zip(shared, shown, strict=True)
            ):
                shown.append(group)
        return shown

    def _fault(self, group: GroupError) -> str:
        if group.range:
            scores = f"scores from {group.range[0]:g} to {group.range[1]:g}"
            return f"{scores} are {group.direction} (error at least {error_cells(group)[1]})"
        bins = (category for category in self.categories if category.group == group.group)
        if (off := max(bins, key=lambda category: category.clearance)).clearance > 0:
            return bin_fault(off)
        return f"it has {group.count}"

    def verdict_sentences(self, most: int = 5) -> list[str]:
        """Count the verdicts, and give the reasons for the overall one."""
        if self.verdict is None:
            return ["No tolerance was given, so there is no verdict."]
        found = count_verdicts(group.verdict for group in self.standing)
        tolerance = f"Against a tolerance of {self.settings.tolerance:g}"
        return [f"{tolerance}: {found}. Overall: {self.verdict}.", *self.reasons(most)]

    def _bin_sentences(self) -> list[str]:
        filled = [category for category in self.categories if category.n]
        off = sorted((c for c in filled if c.clearance > 0), key=lambda c: -c.clearance)
        count = (
            f"The error is beyond chance in {len(off):,} of {counted(len(filled), 'bin')} with rows"
        )
        return [
            BINS_AGAINST_CUMULATIVE,
            f"{count}, most clearly in:" if off else f"{count}.",
            *(
                f"- {c.name}: the mean score of {counted(c.n, 'row')} is "
                f"{c.mean_score:.1%}, and {c.rate:.1%} are positive. The error lies "
                f"between {' and '.join(outwards(c.low, c.high))}."
                for c in off[:_LEADING_BINS]
            ),
        ]


def _group_errors(
    found: Binned, sample: Sample, settings: Settings, delta: float
) -> Iterator[GroupError]:
    """Measure every group. The usual measures, which share nothing, take the user's `delta`."""
    counts, categories = found.counts, found.judged.categories
    alphas = [settings.delta * share / len(counts.groups) for share in (HIGH_SHARE, LOW_SHARE)]
    high_alpha, low_alpha = [settings.delta / 2] * 2 if settings.pointwise else alphas
    tenths, bins = as_stored(TENTHS, found.score.bits), counts.n.shape[1]
    looks, errors = [], []
    for rows in rows_by_group(counts, sample, found.score):
        looks.append(rows.look(delta, anytime=settings.anytime))
        if len(rows.packed):
            sums = RunningSums.of(rows.packed, tenths, rows.weight, len(sample.label))
        errors.append(_error(sums, high_alpha, low_alpha) if len(rows.packed) else {})
    # A calibrated group's `high` cannot miss, so the test of its count spends that share again.
    miscounted = Totals.of(counts.sums.sum(axis=2)).miscounted(high_alpha)
    for place, events in enumerate(count_events(counts, looks, settings)):
        if error := errors[place]:
            low, high, tail = error["low"], error["high"], looks[place].tail
            off = max(categories[place * bins : (place + 1) * bins], key=lambda c: c.clearance)
            count = miscounted[place] if tail is None else tail <= high_alpha / 2
            shown = bool(events.miscalibrated or low > 0 or off.clearance > 0 or count)
            verdict, reason = judge_error(low, high, off, events, settings.tolerance)
            error |= {"miscalibrated": shown, "verdict": verdict, "reason": reason}
        yield GroupError(**vars(events) | error)


def _error(sums: RunningSums, high_alpha: float, low_alpha: float) -> dict[str, Any]:
    """Return the fields that a `GroupError` adds to its events."""
    return error_fields(sums, high_alpha, low_alpha) | {
        "ece": sums.ece,
        "noise": sums.noise,
        "curve": tuple(tuple(each.tolist()) for each in sums.outline(_CURVE_PIECES)),
    }
