"""An audit of probabilities in plain words: what is wrong, then the groups, then the bins."""

import math
from collections import Counter
from collections.abc import Sequence

from calibound.auditing.findings import Category, Findings, GroupError, Verdict
from calibound.auditing.phrases import group_name, level_phrase, section, titled
from calibound.text import aligned, counted

BINS_AGAINST_CUMULATIVE = (
    "A bin's error is the mean over its own rows, while the cumulative error weighs a range of "
    "scores by its share of the group, so a rare range can be far off while the cumulative error "
    "is small."
)
_LEADING_BINS = 3
_MOST_LINES, _SUMMARY_LINES = 200, 20
_NUMBERS = ("estimate", "low", "high", "ece")


def probability_sections(audit: Findings) -> list[str]:
    """Return the report's sections, up to its conventions."""
    shown, summary = listed_groups(audit.groups)
    meaning = (
        "Add up score minus label over the range of scores where that sum is farthest from zero, "
        "and divide by the group's rows. The true value lies between low and high. The ECE is the "
        "usual estimate on ten bins of equal width, which noise inflates."
    )
    judged = audit.verdict is not None
    header = ["group", "n", *_NUMBERS, *["verdict"] * judged]
    rows = (
        [group_name(g), f"{g.n:,}", *error_cells(g), "" if g.ece is None else f"{g.ece:.4f}"]
        + [str(g.verdict)] * judged
        for g in shown
    )
    table = aligned(header, rows, right={"n", *_NUMBERS})
    return [
        section("Miscalibrated groups", [*fault_sentences(audit), verdict_sentence(audit)]),
        titled(section("Cumulative error by group", [meaning, *summary]), table),
        section("Bins", _bin_sentences(audit)),
    ]


def error_cells(group: GroupError) -> list[str]:
    """Return the estimate and its limits, which are rounded outwards so that they still hold."""
    if group.estimate is None or group.low is None or group.high is None:
        return ["", "", ""]
    low, high = math.floor(group.low * 1e4) / 1e4, math.ceil(group.high * 1e4) / 1e4
    return [f"{value:.4f}" for value in (group.estimate, low, high)]


def listed_groups(groups: Sequence[GroupError]) -> tuple[list[GroupError], list[str]]:
    """Return the groups to print, and what to say of the rest if they are too many."""
    if len(groups) <= _MOST_LINES:
        return list(groups), []
    everyone, *others = groups
    worst = sorted(others, key=lambda g: (g.low or 0, g.n), reverse=True)[:_SUMMARY_LINES]
    return [everyone, *worst], [
        f"Of the {len(others):,} groups, these are the {len(worst)} most clearly miscalibrated, or "
        "else the largest. JSON and CSV hold them all."
    ]


def fault_sentences(audit: Findings, most: int = _SUMMARY_LINES) -> list[str]:
    """Say which groups are shown to be miscalibrated, over which scores and in which direction."""
    faulty = sorted((g for g in audit.groups if g.low), key=lambda g: -(g.low or 0))
    groups = counted(len(audit.groups), "group")
    if not faulty:
        return [
            f"No group is shown to be miscalibrated ({groups} checked). The upper limits say how "
            "large an error could still be."
        ]
    more = len(faulty) - most
    return [
        f"{len(faulty):,} of {groups} {'is' if len(faulty) == 1 else 'are'} miscalibrated beyond "
        f"chance{', each taken alone' if audit.settings.pointwise else ''}:",
        *(
            f"- {group_name(g)}: scores from {g.range[0]:g} to {g.range[1]:g} are {g.direction} "
            f"(error at least {error_cells(g)[1]})."
            for g in faulty[:most]
            if g.range
        ),
        *([f"And {more:,} more, whose low is above zero."] if more > 0 else []),
    ]


def verdict_sentence(audit: Findings) -> str:
    """Count the verdicts."""
    if audit.verdict is None:
        return "No tolerance was given, so there is no verdict."
    found = Counter(group.verdict for group in audit.groups)
    return (
        f"Against a tolerance of {audit.settings.tolerance:g}: {found[Verdict.WITHIN]:,} within, "
        f"{found[Verdict.OUTSIDE]:,} outside, {found[Verdict.UNDECIDED]:,} with too little data. "
        f"Overall: {audit.verdict}."
    )


def _bin_sentences(audit: Findings) -> list[str]:
    def clearance(category: Category) -> float:
        return max(category.low or 0, -(category.high or 0))

    filled = [category for category in audit.categories if category.n]
    off = sorted((c for c in filled if clearance(c) > 0), key=clearance, reverse=True)
    count = f"The error is beyond chance in {len(off):,} of {counted(len(filled), 'bin')} with rows"
    return [
        BINS_AGAINST_CUMULATIVE,
        f"{count}, most clearly in:" if off else f"{count}.",
        *(
            f"- {group_name(c)}, {level_phrase(c)}: the mean score of {counted(c.n, 'row')} is "
            f"{c.mean_score:.1%}, and {c.positives / c.n:.1%} are positive. The error lies between "
            f"{c.low:+.3f} and {c.high:+.3f}."
            for c in off[:_LEADING_BINS]
        ),
    ]
