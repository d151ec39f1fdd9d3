"""Each group's events against those that its scores expect, and the verdict on a group.

An absolute error is small whenever the outcome is rare, however wrong the model. This ratio is not.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from calibound.auditing.findings import (
    Category,
    GroupError,
    GroupEvents,
    Verdict,
    count_against,
    worst,
)
from calibound.auditing.rows import Look
from calibound.auditing.settings import Settings
from calibound.auditing.tally import Tally
from calibound.documents.model import Table
from calibound.stats.cumulative import EVENT_SHARE, RunningSums
from calibound.stats.totals import Totals
from calibound.text import down, up

MEANING = (
    "An event is a positive label, and a group expects the sum of its scores. The true ratio of "
    "the two lies between low and high."
)
_NUMBERS = ("events", "expected", "ratio", "low", "high")


def count_events(counts: Tally, looks: Sequence[Look], settings: Settings) -> list[GroupEvents]:
    """Measure every group that `counts` lists, and judge it by its events of either label."""
    together = settings.delta * EVENT_SHARE / 4 / len(counts.groups)  # two limits for each label
    alpha = settings.delta / 2 if settings.pointwise else together
    totals, tails = Totals.of(counts.sums.sum(axis=2)), [look.tail for look in looks]
    found = judge_events(counts.groups, totals, alpha, settings, tails=tails)
    return [replace(g, measures=look.measures) for g, look in zip(found, looks, strict=True)]


def judge_events(
    groups: Sequence[dict[str, str]],
    totals: Totals,
    alpha: float,
    settings: Settings,
    *,
    named: bool = True,
    tails: Sequence[float | None] = (),
) -> list[GroupEvents]:
    """Judge groups, with the exact `tails` of any counts. Only `named` ones prove a ratio."""
    n, effective_n = totals.n, totals.effective_n.tolist()
    observed, expected = (
        each * (n / np.maximum(totals.mass, 1e-300)) for each in totals.both_labels()
    )
    low, high = totals.ratio_limits(alpha)
    surprising = totals.surprise() > -math.log(alpha)
    surprising[[place for place, tail in enumerate(tails) if (tail or 1) <= alpha]] = True
    found = []
    for place, group in enumerate(groups):
        sides = [each[:, place].tolist() for each in (observed, expected, low, high)]
        (events, _), (mean, _), (least, _), (most, _) = sides
        verdict, reason = _judge(sides, bool(surprising[place]), settings, named)
        found.append(
            GroupEvents(
                group=group,
                n=int(n[place]),
                effective_n=effective_n[place],
                events=events if totals.weighted else int(events),
                expected=mean,
                ratio=events / mean if mean else None,
                ratio_low=least if n[place] else None,
                ratio_high=most if math.isfinite(most) else None,
                miscalibrated=bool(low[:, place].max() > 1 or high[:, place].min() < 1),
                verdict=verdict,
                reason=reason,
            )
        )
    return found


def _judge(
    sides: list[list[float]], surprising: bool, settings: Settings, named: bool
) -> tuple[Verdict | None, str | None]:
    """Judge the observed and expected counts and the ratio's limits, given for both labels."""
    observed, expected, low, high = sides
    if settings.tolerance is None:
        return None, None
    if not sum(observed):
        return Verdict.UNDECIDED, "it has no rows"
    factor, doubt = settings.ratio_factor, None
    for side, noun in enumerate(["event", "negative label"]):
        count = f"it has {count_against(observed[side], expected[side], noun)}"
        if low[side] > factor or high[side] < 1 / factor:
            return Verdict.OUTSIDE, f"{count}, a ratio shown to lie beyond a factor of {factor:g}"
        # A count that calibrated scores would hardly give is no pass, though it proves no ratio.
        near = expected[side] / factor <= observed[side] <= expected[side] * factor
        inside = 1 / factor <= low[side] and high[side] <= factor
        if (surprising and not near) or (named and settings.ratio_tolerance and not inside):
            doubt = doubt or f"{count}, a ratio that may lie beyond a factor of {factor:g}"
    return (Verdict.UNDECIDED, doubt) if doubt else (Verdict.WITHIN, None)


def error_fields(sums: RunningSums, high_alpha: float, low_alpha: float) -> dict[str, Any]:
    """Return the cumulative error and its limits, as a `GroupError` names them."""
    shown = sums.low(low_alpha)
    return {
        "estimate": sums.estimate,
        "low": shown.low,
        "high": sums.high(high_alpha),
        "range": (shown.start, shown.end) if shown.low else None,
        "direction": ("too high" if shown.too_high else "too low") if shown.low else None,
    }


def judge_error(
    low: float, high: float, off: Category | None, events: GroupEvents, tolerance: float | None
) -> tuple[Verdict | None, str | None]:
    """Judge a group by its cumulative error, the bin that is farthest `off`, and its events."""
    if tolerance is None:
        return None, None
    error = "its cumulative error"
    found = [(events.verdict, events.reason)]
    if off and off.clearance > tolerance:
        found.append((Verdict.OUTSIDE, bin_fault(off)))
    if low > tolerance:
        found.append((Verdict.OUTSIDE, f"{error} is at least {down(low):.4f}"))
    elif high > tolerance:
        found.append((Verdict.UNDECIDED, f"{error} may be up to {up(high):.4f}"))
    verdict = worst(verdict for verdict, _ in found)
    return verdict, dict(found)[verdict]


def bin_fault(off: Category) -> str:
    """Say how far a bin is shown to be off."""
    direction, least = "too high" if (off.low or 0) > 0 else "too low", down(off.clearance, 3)
    amount = f" by at least {least:.3f}" * bool(least)
    return f"scores from {off.level} are {direction}{amount} on average"


def error_cells(group: GroupError) -> list[str]:
    """Return the estimate and its limits, which are rounded outwards so that they still hold."""
    if group.estimate is None or group.low is None or group.high is None:
        return ["", "", ""]
    return [f"{value:.4f}" for value in (group.estimate, down(group.low), up(group.high))]


def ratio_cells(group: GroupEvents) -> list[str]:
    """Return the ratio and its limits, which are rounded outwards too."""
    low = group.ratio_low and down(group.ratio_low, 3)
    high = group.ratio_high and up(group.ratio_high, 3)
    return ["" if value is None else f"{value:,.3f}" for value in (group.ratio, low, high)]


def events_table(groups: Sequence[GroupEvents]) -> Table:
    """Tabulate the events and their ratios, and under weights the effective rows."""
    weighted = any(g.effective_n != g.n for g in groups)

    def row(g: GroupEvents) -> list[str]:
        events = [f"{g.effective_n:,.0f}", f"{g.events:,.1f}"] if weighted else [f"{g.events:,.0f}"]
        return [g.name, *events, f"{g.expected:,.1f}", *ratio_cells(g)]

    numbers = [*["effective n"] * weighted, *_NUMBERS]
    return Table.of(["group", *numbers], map(row, groups), numbers)
