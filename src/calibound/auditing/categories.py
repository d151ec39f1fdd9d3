"""The report of an audit that judges categories: its gaps, its tables and its tolerance."""

from collections import Counter
from collections.abc import Callable
from heapq import nlargest
from itertools import groupby
from typing import ClassVar

from calibound.auditing.findings import (
    SUMMARY_LINES,
    Category,
    Gap,
    Need,
    count_verdicts,
    group_name,
)
from calibound.auditing.result import Audit
from calibound.documents.model import Section, Table
from calibound.text import and_more, counted, down, listed, outwards, printable, up

_LEADING_GAPS = 5
_MOST_GROUPS, _MOST_LINES = 100, 500  # a table past both, in groups or classes, is summarised
_NUMERIC = {"predicted", "n", "positives", "right", "mean score", "error", "gap", "low", "high"}
_NUMERIC |= {"weighted"}
_NEEDS = ("to decide", "to measure")


class CategoryAudit(Audit):
    """An audit whose report opens with the gaps between groups at the same prediction."""

    level_heading: ClassVar[str] = "predicted"
    count_heading: ClassVar[str] = "positives"
    outcome: ClassVar[str] = "label is positive"

    def sections(self, *, every_gap: bool) -> list[Section]:
        """Word the gaps, then tabulate each grouping, then count the verdicts."""
        groupings = groupby(self.categories, key=lambda category: tuple(category.group))
        return [
            Section("Gaps between groups at the same prediction", self._gap_sentences()),
            *self._gap_table(every_gap),
            *(self._category_table(list(run)) for _, run in groupings),
            *([Section("Tolerance", self._tolerance_sentences())] if self.to_decide else []),
        ]

    def _exact(self) -> str:
        if self.weighting:
            return "betting martingales"
        return "martingale mixtures" if self.settings.anytime else "exact (Clopper-Pearson)"

    def _gap_sentences(self) -> list[str]:
        if not self.gaps:
            return ["There is nothing to compare: no two groups have rows at the same prediction."]
        # Gaps between whole groups come before those between their intersections.
        ranked = sorted(self.gaps, key=lambda gap: (len(gap.first.group), -gap.clearance))
        clear = [gap for gap in ranked if gap.differs]
        gaps = counted(len(self.gaps), "gap")
        if not clear:
            return [
                f"No gap is larger than chance explains ({gaps} compared). That does not show that "
                "the groups are alike: the intervals say how large a gap could still be. For "
                "example:",
                self._gap_sentence(ranked[0]),
            ]
        return [
            f"{len(clear):,} of {gaps} {'is' if len(clear) == 1 else 'are'} larger than chance "
            f"explains{', each taken alone' if self.settings.pointwise else ''}:",
            *map(self._gap_sentence, clear[:_LEADING_GAPS]),
            *and_more(len(clear) - _LEADING_GAPS),
        ]

    def _gap_sentence(self, gap: Gap) -> str:
        first, second, low, high = gap.first, gap.second, gap.low, gap.high
        # Put first the group with more positives, or in a bin the one scored more generously.
        if (gap.gap < 0) if first.bin else (gap.gap > 0):
            first, second = second, first
        if gap.gap < 0:
            low, high = -high, -low

        def share(category: Category) -> str:
            score = (
                "" if category.mean_score is None else f" (mean score {category.mean_score:.1%})"
            )
            return f"{category.rate:.1%}{score} where {group_name(category.group)}"

        return (
            f"- Of the rows {first.phrase}, the {self.outcome} for {share(first)} and for "
            f"{share(second)}: {'their errors differ by' if first.bin else 'a gap of'} "
            f"{100 * abs(gap.gap):.1f} points ({100 * down(low, 3):.1f} to "
            f"{100 * up(high, 3):.1f})."
        )

    def _category_table(self, categories: list[Category]) -> Section:
        first = categories[0]
        header = [*first.group, self.level_heading, "n"]
        header += [self.count_heading, *["weighted"] * bool(self.weighting)]
        header += [*(["mean score"] if first.bin else []), "error", "low", "high"]
        header += ["verdict", *_NEEDS] if first.verdict else []

        def row(c: Category) -> list[str]:
            cells = [*(printable(value, 60) for value in c.group.values()), c.level]
            cells += [_count(c.n), _count(c.positives)]
            cells += [f"{c.rate:.1%}" if c.n else ""] if self.weighting else []
            cells += ["" if c.mean_score is None else f"{c.mean_score:.3f}"] if c.bin else []
            cells += [_signed(c.error) or "undefined", *outwards(c.low, c.high)]
            needs = map(_count, (c.rows_to_decide, c.rows_to_measure))
            return [*cells, c.verdict, *needs] if c.verdict else cells

        title = f"Calibration error by {listed(map(printable, first.group), most=len(first.group))}"
        shown, summary = self._summarised(categories)
        return Section(title, [*summary, Table.of(header, map(row, shown), {*_NUMERIC, *_NEEDS})])

    def _summarised(self, categories: list[Category]) -> tuple[list[Category], list[str]]:
        """Return the categories to print, and what to say of the rest if they are too many."""
        sizes: Counter[tuple[str, ...]] = Counter()
        for category in categories:
            sizes[tuple(category.group.values())] += category.n
        if max(len(sizes), len(self.classes)) <= _MOST_GROUPS or len(categories) <= _MOST_LINES:
            return categories, []
        filled = [category for category in categories if category.n]
        shown = nlargest(SUMMARY_LINES, filled, lambda c: (c.clearance, c.n))
        return shown, [
            f"There {'is' if len(sizes) == 1 else 'are'} {counted(len(sizes), 'group')} "
            f"of {min(sizes.values()):,} to {max(sizes.values()):,} "
            f"rows, in {len(categories):,} categories, of which {len(filled):,} have rows. These "
            f"are the {len(shown)} whose intervals lie farthest from zero."
        ]

    def _gap_table(self, wanted: bool) -> list[Section]:
        if not (wanted and self.gaps):
            return []
        header = ["group", "other", self.level_heading, "gap", "low", "high"]
        rows = (
            [
                *map(group_name, (gap.first.group, gap.second.group)),
                gap.first.level,
                _signed(gap.gap),
                *outwards(gap.low, gap.high),
                "yes" if gap.differs else "",
            ]
            for gap in self.gaps
        )
        title = "Gaps: the group's error minus the other's"
        return [Section(title, [Table.of([*header, "differs"], rows, _NUMERIC)])]

    def _tolerance_sentences(self) -> list[str]:
        assert self.to_decide and self.to_measure
        tolerance = f"{self.settings.tolerance:g}"
        found = count_verdicts(category.verdict for category in self.categories)
        sentences = [
            f"Against an error of {tolerance} either way: {found}.",
            _need_sentence(
                "to decide every category, if the errors stay as measured",
                self.to_decide,
                lambda limit: limit.rows_to_decide,
                "empty, or at the tolerance itself",
            ),
            _need_sentence(
                f"to measure every error to within {tolerance}, whatever it is",
                self.to_measure,
                lambda limit: limit.rows_to_measure,
                "empty",
            ),
        ]
        if self.to_decide.rows or self.to_measure.rows:
            sentences.append(
                "These totals are rows drawn like those in hand; the tables count rows of each "
                "category."
                + " Choose a size and audit once: stopping at a welcome result voids the "
                "confidence." * (not self.settings.anytime)
            )
        return sentences


def _need_sentence(
    aim: str, need: Need, more: Callable[[Category], int | None], reason: str
) -> str:
    sentence = f"Rows still needed {aim}: "
    if need.limit:
        sentence += (
            f"about {need.rows:,}. The limit is {need.limit.name}, "
            f"which has {need.limit.n:,} and needs "
            f"{more(need.limit):,} more."
        )
    else:
        sentence += "unknown." if need.unknown else "none."
    if need.unknown:
        sentence += (
            f" No total can be projected for {counted(need.unknown, 'category', 'categories')} "
            f"({reason})."
        )
    return sentence


def _signed(value: float | None) -> str:
    return "" if value is None else f"{value:+.3f}" if value else "0.000"


def _count(value: int | None) -> str:
    return "unknown" if value is None else f"{value:,}"
