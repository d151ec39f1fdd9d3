"""Every group in every period, and a verdict on the latest ones. docs/proofs.md has the proof.

A window is the latest 1, 2, 3, 4, 6, 8, 12 or more periods. A group is judged by the shortest
window that decides, so that small periods are pooled and old ones dilute nothing.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import kl_div

from calibound.auditing.bins import Binned
from calibound.auditing.events import (
    bin_fault,
    error_cells,
    error_fields,
    judge_error,
    judge_events,
    ratio_cells,
)
from calibound.auditing.findings import Category, GroupError, GroupEvents, Verdict, listed_groups
from calibound.auditing.rows import Rows, rows_by_group
from calibound.auditing.settings import Settings
from calibound.auditing.tally import add_up
from calibound.documents.model import Section, Table
from calibound.errors import InputError, naming
from calibound.samples.sample import Sample
from calibound.samples.scores import as_stored
from calibound.stats.cumulative import HIGH_SHARE, LOW_SHARE, TENTHS, Floats, RunningSums, unpack
from calibound.stats.totals import Totals, lines, summands
from calibound.text import and_more, counted, listed, quoted

SHARE = 1 / 2  # of what a comparison leaves of the named groups' delta
MAX_SPANS = 50_000  # periods times groups
_MOST_PERIODS, _MOST_SENTENCES = 12, 5


@dataclass(frozen=True, kw_only=True)
class Span(GroupError):
    """A group's rows in the periods from `first` to `last`, such as "2024-03"."""

    first: str
    last: str

    @property
    def when(self) -> str:
        """Such as "in 2024-03", or "from 2024-01 to 2024-03"."""
        return f"in {self.last}" if self.first == self.last else f"from {self.first} to {self.last}"

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        return {key: value for key, value in super().record().items() if key != "ece"}


@dataclass(frozen=True, kw_only=True)
class Recent(Span):
    """The window that decides a group's verdict.

    `began` estimates the first period of a fault. `ended` says that a longer window is outside the
    tolerance, and that the latest periods are shown to be better.
    """

    began: str | None
    ended: bool

    @property
    def fault(self) -> str:
        """What is wrong, if the group is miscalibrated."""
        if not self.began:
            return str(self.reason)
        where = " between {:g} and {:g}".format(*self.range) if self.range else ""
        return (
            f"the scores {self.when} are {self.direction}{where}, and the group has {self.count}. "
            f"The fault most likely began in {self.began}"
        )

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        names = "first", "last", "began", "ended"
        return super().record() | {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Trend:
    """`periods` is indexed by [period, group], and everyone is the first group, as in `recent`."""

    column: str
    unit: str
    periods: tuple[tuple[Span, ...], ...]
    recent: tuple[Recent, ...]

    def record(self) -> dict[str, Any]:
        """Return its part of an audit's JSON."""
        periods = [
            {"period": whole.last, **whole.record(), "groups": [each.record() for each in others]}
            for whole, *others in self.periods
        ]
        recent = [each.record() for each in self.recent]
        return {"period": self.unit, "periods": periods, "recent": recent}

    def sections(self) -> list[Section]:
        """Say what is wrong of late and since when, and tabulate everyone's latest periods."""
        shown, summary = listed_groups(self.recent)
        recent = [(g.name, g.first, g) for g in shown]
        latest = [(spans[0].last, spans[0]) for spans in self.periods[-_MOST_PERIODS:]]
        meaning = (
            f"Each group is judged on the fewest of the latest {self.unit}s that decide. These "
            f"start in the {self.unit} given, and end in {self.recent[0].last}."
        )
        cut = f"These are the last {_MOST_PERIODS} of {len(self.periods):,}."
        return [
            Section(
                f"Recent {self.unit}s",
                [*self.sentences(), meaning, *summary, _table(["group", "since"], recent)],
            ),
            Section(
                f"Everyone, by {self.unit}",
                [*[cut] * (len(latest) < len(self.periods)), _table([self.unit], latest)],
            ),
        ]

    def sentences(self) -> list[str]:
        """Name the faults that may go on, and the earlier ones."""
        off = sorted((g for g in self.recent if g.miscalibrated), key=lambda g: -g.clearance)
        faulty, small = [g for g in off if g.verdict is not Verdict.WITHIN], " beyond the tolerance"
        found = [f"- {g.name}: {g.fault}." for g in faulty[:_MOST_SENTENCES]] or [
            f"No fault{small * bool(off)} is shown in the latest {self.unit}s."
        ]
        found += and_more(len(faulty) - _MOST_SENTENCES)
        if ended := [f"({g.name})" for g in self.recent if g.ended]:
            found.append(f"An earlier fault has ended for {listed(ended)}.")
        if bad := [p[0].last for p in self.periods if any(g.miscalibrated for g in p)]:
            found.append(f"The {self.unit}s that show a fault on their own: {listed(bad)}.")
        return found

    def method(self, *, anytime: bool) -> str:
        """Say how the periods were judged, and whether the audit may be rerun."""
        rerun = (
            f"Their limits hold over all reruns on a table that gains whole {self.unit}s."
            if anytime
            else "A search for subgroups, bins of equal mass and a random row of each person hold "
            "for one run only, and so does this audit."
        )
        return (
            f"Periods: {counted(len(self.periods), self.unit)} of column {quoted(self.column)}. "
            f"{rerun} The start of a fault is an estimate, and the first {self.unit} stands for "
            "any earlier one."
        )


def _table(names: list[str], rows: Sequence[tuple[Any, ...]]) -> Table:
    numbers = ["n", "error", "low", "high", "ratio"]
    judged = rows[0][-1].verdict is not None
    cells = (
        [*who, f"{g.n:,}", *error_cells(g), ratio_cells(g)[0], *[g.verdict] * judged]
        for *who, g in rows
    )
    return Table.of([*names, *numbers, *["verdict"] * judged], cells, numbers)


def follow(
    sample: Sample, binned: Binned, whole: Sequence[GroupError], settings: Settings
) -> Trend:
    """Audit the periods with all of delta. `whole` and the bins cover all periods."""
    assert sample.time
    names, period = sample.time.coded()
    if len(names) * len(whole) > MAX_SPANS:
        raise InputError(
            f"{counted(len(names), sample.time.unit)} of {counted(len(whole), 'group')} pass the "
            f"limit of {MAX_SPANS:,} in all. " + naming("Give a longer `period`, or fewer groups.")
        )
    parts = summands(binned.score.values.astype(np.float64) - sample.label, sample.weight)
    slot = 2 * period + sample.label
    sums = add_up(sample.groups, slot, 2 * len(names), parts, intersect=settings.intersect)
    table = lines(sums.reshape(*sums.shape[:2], len(names), 1, 2))[..., 2:].swapaxes(0, 1)
    judge = _Judge([g.group for g in whole], settings, names, binned.score.bits)
    counts: list[list[_Count]] = []
    for block in range(len(names).bit_length()):
        counts += judge.counts(table[2**block - 1 : 2 ** (block + 1) - 1], block)
    ladder = {k << shift for k in (1, 3) for shift in range(block + 1)}
    lengths = np.array(sorted({min(length, len(names)) for length in ladder} | {len(names)}))
    counts += judge.counts(table[::-1].cumsum(axis=0)[lengths - 1], block)
    ends = [(name, name) for name in names] + [(names[-length], names[-1]) for length in lengths]

    periods, recent, width = [], [], binned.counts.n.shape[1]
    period = period.astype(np.min_scalar_type(len(names)))  # small integers sort faster
    for place, rows in enumerate(rows_by_group(binned.counts, sample, binned.score, period)):
        each = zip(_spanned(rows, len(names), lengths), counts, ends, strict=True)
        judged = [judge.span(some, count[place], *end) for some, count, end in each]
        spans, doubts = zip(*judged, strict=True)
        periods.append(spans[: len(names)])
        own, group = spans[len(names) :], whole[place]
        found, ended = judge.standing(own, doubts[len(names) :])
        bad = [span for span in periods[-1] if span.verdict is Verdict.OUTSIDE]
        past = ended or bool(bad) or (group.low or 0) > (settings.tolerance or 1)
        if bad and found.verdict is not Verdict.OUTSIDE:
            found = _unmended(bad[-1], own) or found
        # The whole table shows faults that a window cannot, such as that of one rare bin.
        if group.verdict is Verdict.OUTSIDE is not found.verdict:
            bins = binned.judged.categories[place * width : (place + 1) * width]
            if not (past and found.verdict is Verdict.WITHIN):
                found = _outside(own[-1], group.reason)
            elif fault := judge.lasting(bins, rows):
                found = _outside(replace(own[-1], range=None, direction=None), fault)
        recent.append(judge.dated(found, rows, ended=past and found.verdict is Verdict.WITHIN))
    by_period = tuple(zip(*periods, strict=True))
    return Trend(sample.time.name, sample.time.unit, by_period, tuple(recent))


def _spanned(rows: Rows, periods: int, lengths: Iterable[int]) -> Iterator[Rows]:
    """Yield the rows of each period, and then of the latest so many periods."""
    assert rows.period is not None
    yield from rows.split(rows.period, np.bincount(rows.period, minlength=periods))
    yield from (rows.take(np.flatnonzero(rows.period >= periods - int(k))) for k in lengths)


def _outside(window: Span, reason: str | None) -> Span:
    return replace(window, verdict=Verdict.OUTSIDE, reason=reason, miscalibrated=True)


def _unmended(period: Span, windows: Sequence[Span]) -> Span | None:
    """Fail the shortest window that holds a bad `period`, unless a window after it passes."""
    first = next(place for place, w in enumerate(windows) if w.first <= period.first)
    if any(w.verdict is Verdict.WITHIN for w in windows[:first]):
        return None
    return _outside(windows[first], f"one period is outside: {period.when} {period.reason}")


@dataclass(frozen=True, slots=True)
class _Count:
    """A span's events, whether their count is shown or only looks to be wrong, and its level."""

    events: GroupEvents
    wrong: bool
    doubtful: bool
    alpha: float


@dataclass(frozen=True)
class _Judge:
    groups: list[dict[str, str]]
    settings: Settings
    periods: Sequence[str]
    bits: int  # of the scores

    @property
    def _notable(self) -> float:
        """The evidence that withholds a pass, or names a change. It proves nothing."""
        return math.log(10 * len(self.groups) / self.settings.delta)

    @cached_property
    def _tenths(self) -> Floats:
        return as_stored(TENTHS, self.bits)

    def counts(self, table: Floats, block: int) -> list[list[_Count]]:
        """Judge totals indexed by [span, group].

        The spans end in the periods numbered from 2^block to just under twice that.
        """
        settings, width = self.settings, len(self.groups)
        windows = 2**block * (2 * block + 2) * width
        alpha = settings.delta / ((block + 1) * (block + 2)) / windows
        totals = Totals.of(table.reshape(-1, table.shape[-1]).T)
        each = (1 - HIGH_SHARE - LOW_SHARE) * alpha / 4
        events = judge_events(self.groups * len(table), totals, each, settings)
        tests = totals.miscounted(HIGH_SHARE * alpha), totals.surprise() > self._notable
        found = [
            _Count(each, bool(wrong), bool(surprising) and not self._near(each), alpha)
            for each, wrong, surprising in zip(events, *tests, strict=True)
        ]
        return [found[i : i + width] for i in range(0, len(found), width)]

    def span(self, rows: Rows, count: _Count, first: str, last: str) -> tuple[Span, bool]:
        """Judge some periods' rows, and tell whether they look to be outside."""
        events, tolerance, doubt = count.events, self.settings.tolerance, count.doubtful
        error: dict[str, Any] = {}
        if events.n:
            sums = RunningSums.of(rows.packed, self._tenths, rows.weight)
            error = error_fields(sums, HIGH_SHARE * count.alpha, LOW_SHARE * count.alpha)
            low, high = error["low"], error["high"]
            error["verdict"], error["reason"] = judge_error(low, high, None, events, tolerance)
            error["miscalibrated"] = events.miscalibrated or low > 0 or count.wrong
            if error["miscalibrated"] and not low:
                error["direction"] = "too high" if events.expected > events.events else "too low"
            doubt |= error["estimate"] > (tolerance or 1) and sums.strength > self._notable
        return Span(**vars(events) | error, first=first, last=last), doubt

    def standing(self, windows: Sequence[Span], doubts: Sequence[bool]) -> tuple[Span, bool]:
        """Return the window that decides, and whether a longer one holds a fault that has ended."""
        if self.settings.tolerance is None:
            return next((w for w in windows if w.miscalibrated), windows[0]), False
        outside = [w.verdict is Verdict.OUTSIDE for w in windows]
        for flags in outside, list(doubts):
            if not any(flags):
                continue
            faulty = windows[first := flags.index(True)]
            if not any(self._better(w, faulty) for w in windows[:first]):
                doubt = replace(
                    faulty,
                    verdict=Verdict.UNDECIDED,
                    reason=f"it looks to be off, with an error of {faulty.estimate:.4f} and "
                    f"{faulty.count}",
                )
                return faulty if flags is outside else doubt, False
        return next((w for w in windows if w.verdict is Verdict.WITHIN), windows[-1]), any(outside)

    def _near(self, found: GroupEvents) -> bool:
        factor = self.settings.ratio_factor
        return all(mean / factor <= seen <= mean * factor for seen, mean in found.both_labels)

    def _better(self, latest: Span, faulty: Span) -> bool:
        """Tell whether the latest periods pass, and lack a wrong ratio that those before them had.

        A pass alone would not do, since a few rows of a rare outcome pass with any ratio.
        """
        if latest.verdict is not Verdict.WITHIN or self._near(faulty):
            return latest.verdict is Verdict.WITHIN
        seen, mean = np.transpose(latest.both_labels)
        before, due = np.maximum(np.transpose(faulty.both_labels) - [seen, mean], 1e-9)
        evidence = kl_div(seen, mean * before / due).sum() * latest.effective_n / latest.n
        return self._near(latest) and bool(evidence > self._notable)

    def lasting(self, bins: Sequence[Category], rows: Rows) -> str | None:
        """Word the fault of a bin that is outside, unless its error has clearly gone."""
        tolerance = self.settings.tolerance or 1
        for off in sorted(bins, key=lambda each: -each.clearance):
            if off.clearance <= tolerance:
                break
            # Read backwards, a fault that has ended is one that began.
            errors = self._errors(rows, off.bin, too_high=(off.low or 0) > 0)[:, ::-1]
            since = _onset(*errors)
            x, squares, _ = errors[:, :since].sum(axis=1)
            # The rows are at least as many as the squares, so this misses no error that is large.
            if not since or x > max(math.sqrt(2 * squares * self._notable), tolerance * squares):
                return bin_fault(off)
        return None

    def dated(self, found: Span, rows: Rows, *, ended: bool) -> Recent:
        """Add when a fault began, given the group's sums in each period."""
        began = None
        if found.direction and found.verdict is not Verdict.WITHIN:
            errors = self._errors(rows, found.range, too_high=found.direction == "too high")
            began = self.periods[_onset(*errors)]
        reason = found.reason and f"{found.when} {found.reason}"
        if reason and began:
            reason += f", and the fault most likely began in {began}"
        return Recent(**vars(replace(found, reason=reason)), began=began, ended=ended)

    def _errors(self, rows: Rows, scores: tuple[float, float] | None, *, too_high: bool) -> Floats:
        """Sum each period's errors of one sign in a range, their squares, and all its weights."""
        assert rows.period is not None
        (p, y), (low, high) = unpack(rows.packed), as_stored(scores or (0, 1), self.bits)
        v = np.ones(len(p)) if rows.weight is None else rows.weight
        x = v * (p - y if too_high else y - p) * ((low <= p) & ((p < high) | (high == 1)))
        return np.array([np.bincount(rows.period, a, len(self.periods)) for a in (x, x * x, v)])


def _onset(x: Floats, squares: Floats, mass: Floats) -> int:
    """Fit one step to the periods' errors, by least squares. 0 means no step."""
    before = np.append(0, mass.cumsum()[:-1]) / max(mass.sum(), 1e-300)
    excess = x.sum() * before - np.append(0, x.cumsum()[:-1])
    variance = squares.sum() * before * (1 - before)
    evidence = np.maximum(excess, 0) ** 2 / np.maximum(2 * variance, 1e-12)
    if evidence[step := int(evidence.argmax())] <= math.log(20 * len(x)):
        return 0
    only_grew = x[:step].sum() / before[step] > x[step:].sum() / (1 - before[step]) / 2
    return _onset(x[:step], squares[:step], mass[:step]) if only_grew else step
