"""The search of a family of subgroups: one limit for the large ones, and a few that are off."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.auditing.events import judge_error, judge_events
from calibound.auditing.family import Condition, Family
from calibound.auditing.findings import GroupError, Verdict, worst
from calibound.auditing.settings import Settings
from calibound.stats.cumulative import Floats
from calibound.stats.knots import FEWEST
from calibound.stats.subgroups import (
    COUNT_SHARE,
    FOUND_SHARE,
    LIMIT_SHARE,
    SIZE_SHARE,
    Sums,
)
from calibound.tables.columns import Mask
from calibound.text import up

_USUAL_SHARE = 0.1
MOST_FOUND = 5
_NEARLY = 0.85  # a simpler description is preferred, if its evidence is this near the strongest
_MUCH_WORSE = 1.5
_WORDINESS = {"=": 10, "<=": 10, ">": 10, "not in": 12, "!=": 13}
_GRAVITY = {Verdict.OUTSIDE: 2, Verdict.UNDECIDED: 1, Verdict.WITHIN: 0, None: 0}


@dataclass(frozen=True, kw_only=True)
class Subgroup(GroupError):
    """A subgroup that is shown to be off. If `low` is zero, its count of events showed that.

    `members` marks those of the searched rows that are in it and have a score in its `range`.
    Their number, mean score and share of positives follow. It has no `high` of its own.
    """

    conditions: tuple[Condition, ...]
    members: Mask = field(repr=False, compare=False)
    range_n: int
    range_score: float
    range_rate: float

    @property
    def name(self) -> str:
        """Such as "sex = Male and age <= 40"."""
        return " and ".join(map(str, self.conditions)) or "everyone"

    @property
    def scored(self) -> str:
        """Such as "scored 0.2 to 0.45"."""
        assert self.range
        start, end = self.range
        # Digits count from the nearer of 0 and 1, so that 0.99997 does not read as 1.
        ends = (f"{p:.{3 - int(math.log10(1 - p or 1))}g}" for p in (start, end))
        return f"scored {' to '.join(ends)}"

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        rest = {k: v for k, v in super().record().items() if k not in ("group", "high", "ece")}
        more = {name: getattr(self, name) for name in ("range_n", "range_score", "range_rate")}
        return {"conditions": [each.record() for each in self.conditions], **rest, **more}


@dataclass(frozen=True)
class Subgroups:
    """Of the subgroups `searched` on so many `rows`, `off` are shown to be, as those `found` are.

    None with `min_share` of the population has an error above `high`. There is no `verdict` unless
    a subgroup fails the tolerance, or a share was asked for.
    """

    searched: int
    rows: int
    min_share: float
    high: float
    verdict: Verdict | None
    off: int
    found: tuple[Subgroup, ...]

    @property
    def promise(self) -> str:
        """The limit in words, rounded up so that it still holds."""
        large = f"of at least {100 * self.min_share:.6g}% of the population"
        if self.high >= 1:
            return f"There are too few rows to limit the error of subgroups {large}."
        return f"No subgroup {large} is off by more than {up(self.high):.4f}."

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        found = [each.record() for each in self.found]
        return vars(self) | {"verdict": self.verdict and str(self.verdict), "found": found}


def search(family: Family, settings: Settings) -> Subgroups:
    """Measure every subgroup, with the shares of delta that are a search's."""
    rows, searched, delta = len(family.score), len(family.subgroups), settings.delta
    sums, share = family.sums(np.ones(rows, dtype=bool)), float(settings.min_share or _USUAL_SHARE)
    large = sums.may_have(share, SIZE_SHARE * delta)
    high = float(sums[large].highs(LIMIT_SHARE * delta).max())
    # The events have two limits for each label, and Chernoff's bound has two sides.
    levels = _Levels(FOUND_SHARE * delta / searched, COUNT_SHARE * delta / searched / 6)
    off = np.flatnonzero(levels.evidence(sums))
    found = tuple(_findings(family, off, sums[off], levels, settings)) if len(off) else ()
    verdicts = [each.verdict for each in found]
    if settings.min_share and settings.tolerance:
        verdicts.append(Verdict.WITHIN if high <= settings.tolerance else Verdict.UNDECIDED)
    return Subgroups(searched, rows, share, high, worst(verdicts), len(off), found)


@dataclass(frozen=True)
class _Levels:
    """The chances that one subgroup's lower limit, and one statement on its events, is wrong."""

    low: float
    events: float

    def evidence(self, sums: Sums) -> Floats:
        """Return how strongly each subgroup is shown to be off, which is 0 if it is not."""
        (low, _, strength), totals = sums.lows(self.low), sums.totals
        count = np.zeros(len(low)) if sums.weighted else totals.surprise()
        shown = ((low > 0) | (count > -math.log(self.events))) & (totals.n >= FEWEST)
        return np.where(shown, np.maximum(strength, np.minimum(count, 30 * totals.n)), 0)


def _findings(
    family: Family, off: NDArray[np.intp], sums: Sums, levels: _Levels, settings: Settings
) -> Iterator[Subgroup]:
    low, ranges, _ = sums.lows(levels.low)
    events = judge_events([{}] * len(off), sums.totals, levels.events, settings, named=False)
    judged = [
        judge_error(least, 0, None, each, settings.tolerance)
        for least, each in zip(low.tolist(), events, strict=True)
    ]
    gravity = np.array([_GRAVITY[verdict] for verdict, _ in judged])
    chosen = list(_distinct(family, off, sums, levels, gravity))
    if low.max() > _MUCH_WORSE * low[chosen].max():  # a wide fault must not hide a deep one
        chosen[MOST_FOUND - 1 :] = [int(np.lexsort([_wordiness(family, off), -low.round(9)])[0])]
    for place, estimate in zip(chosen, sums[np.array(chosen)].estimates().tolist(), strict=True):
        start, end = ranges[place] if low[place] else sums.tenths[-1]
        members = family.members(off[place])
        cells = family.cells(members)
        members[members.copy()] = (start <= cells) & (cells < end)
        score, rate = (family.mean(each, members) for each in (family.score, family.label))
        verdict, reason = judged[place]
        verdict = verdict if gravity[place] else None  # nothing shows it to be within
        yield Subgroup(
            **vars(replace(events[place], miscalibrated=True, verdict=verdict, reason=reason)),
            estimate=estimate,
            low=float(low[place]),
            range=(float(family.edges[start]), float(family.edges[end])),
            direction="too high" if score > rate else "too low",
            conditions=family.subgroups[off[place]],
            members=members,
            range_n=int(members.sum()),
            range_score=score,
            range_rate=rate,
        )


def _wordiness(family: Family, places: NDArray[np.intp]) -> NDArray[np.float64]:
    return np.array([sum(_WORDINESS[c.op] for c in family.subgroups[each]) for each in places])


def _distinct(
    family: Family, off: NDArray[np.intp], sums: Sums, levels: _Levels, gravity: NDArray[np.intp]
) -> Iterator[int]:
    """Yield the gravest and clearest, and then those that are off without the rows before them."""
    wordiness = _wordiness(family, off)
    left, rest, evidence = np.ones(len(family.score), dtype=bool), sums, levels.evidence(sums)
    for _ in range(MOST_FOUND):
        if not evidence.any():
            return
        grave = evidence * (gravity == gravity[evidence > 0].max())
        near = np.flatnonzero(grave >= _NEARLY * grave.max())
        best = int(near[np.lexsort([-grave[near], wordiness[near]])[0]])
        yield best
        taken = left & family.members(off[best])
        left &= ~taken
        rest = replace(rest, table=rest.table - family.sums(taken)[off].table)
        mostly_new = rest.totals.n > sums.totals.n / 2
        evidence = np.minimum(evidence, levels.evidence(rest)) * mostly_new
