"""The audit of probabilities in the named groups, and in every subgroup of some columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from calibound.auditing.family import MOST_VALUES, Family
from calibound.auditing.findings import GroupError, Verdict, count_verdicts, worst
from calibound.auditing.probabilities import NEED, ProbabilityAudit
from calibound.auditing.search import Subgroup, Subgroups, search
from calibound.auditing.settings import Settings
from calibound.documents.model import Section
from calibound.samples.sample import Sample
from calibound.samples.scores import as_probabilities
from calibound.stats.cumulative import Floats
from calibound.stats.subgroups import NAMED_SHARE, rows_aside
from calibound.text import counted, down, up


@dataclass(frozen=True, repr=False, kw_only=True)
class SubgroupAudit(ProbabilityAudit):
    """The named groups spend half of delta, and the search for `subgroups` the other half."""

    subgroups: Subgroups

    nouns = "group", "groups or subgroups"
    group_noun = "named group"

    @classmethod
    def measure(
        cls, sample: Sample, settings: Settings, fitted: Sample | None = None, share: float = 1
    ) -> Self:
        """Audit a sample. The cuts come from a repair's `fitted` rows, or else from some of it."""
        rows, design = sample, fitted
        _scores(sample)  # a refusal counts all rows
        if design is None:
            n = len(sample.label)
            aside = np.zeros(n, dtype=bool)
            aside[np.random.default_rng(0).choice(n, rows_aside(n), replace=False)] = True
            rows, design = sample.select(~aside), sample.select(aside)
        family = Family.of(
            [*rows.groups, *rows.features],
            _scores(rows),
            rows.label,
            [*design.groups, *design.features],
            _scores(design),
            private=fitted is not None,
            weight=rows.weight,
            share=settings.min_share,
        )
        found = search(family, replace(settings, delta=settings.delta * share))
        return cls.of_groups(sample, settings, NAMED_SHARE * share, subgroups=found)

    @property
    def judged(self) -> Sequence[GroupError]:
        """The named groups, and the subgroups that fail the tolerance."""
        return *self.standing, *(each for each in self.subgroups.found if each.verdict)

    @property
    def verdict(self) -> Verdict | None:
        """Within if everything is, outside if anything is, and None without a tolerance."""
        return worst([super().verdict, self.subgroups.verdict])

    def failure(self, *, strict: bool) -> str | None:
        """Say in one line why the audit fails its tolerance. Too little data does if `strict`."""
        if self.verdict not in (Verdict.OUTSIDE, *[Verdict.UNDECIDED] * strict):
            return None
        if any(group.verdict is self.verdict for group in self.standing):
            return super().failure(strict=strict)
        return f"Failed at the tolerance of {self.settings.tolerance:g}. {self._reason()}"

    def _reason(self) -> str:
        searched = self.subgroups
        for each in searched.found:
            if each.verdict is searched.verdict:
                return f"Subgroups: {each.verdict}, such as {each.name}, since {each.reason}."
        return f"Subgroups: {searched.verdict}. The limit: {searched.promise.lower()}"

    def verdict_sentences(self, most: int = 5) -> list[str]:
        """Count the verdicts, and give the reasons for the overall one."""
        if self.verdict is None:
            return super().verdict_sentences(most)
        found = count_verdicts(group.verdict for group in self.standing)
        ungated = "Subgroups: none is shown to be outside. Their limit is not judged."
        return [
            f"Against a tolerance of {self.settings.tolerance:g}, overall: {self.verdict}.",
            self._reason() if self.subgroups.verdict else ungated,
            f"Named groups: {found}.",
            *self.reasons(most),
        ]

    def sections(self, *, every_gap: bool) -> list[Section]:
        """Open with the subgroups."""
        first = Section("Miscalibrated subgroups", self.subgroup_sentences())
        return [first, *super().sections(every_gap=every_gap)]

    def subgroup_sentences(self) -> list[str]:
        """Say which subgroups are shown to be off, and how far off a large one can be."""
        result = self.subgroups
        searched = counted(result.searched, "subgroup")
        if not result.found:
            return [f"None of {searched} is shown to be off.", result.promise]
        return [
            f"{result.off:,} of {searched} {'is' if result.off == 1 else 'are'} shown to be off. "
            "Leaving out those that mostly repeat another, the clearest:",
            *map(_sentence, result.found),
            result.promise,
        ]

    def _covered(self) -> str:
        return "Those of every subgroup, group, bin and gap"

    def methods(self) -> list[str]:
        """Also say what was searched."""
        aside = counted(self.rows - self.subgroups.rows, "row")
        return [*super().methods(), self.scope(f"{aside} that the search then leaves out")]

    def scope(self, source: str) -> str:
        """Say what the family of subgroups leaves out, and the `source` of its cuts."""
        return (
            f"Subgroups: one or two conditions on the given columns, chosen on {source}. A number "
            f"is cut near its eighths, and up to {MOST_VALUES} common values of a category are "
            "told apart. A subgroup's error is its cumulative error, on steps of the "
            "score. Nothing is shown about other columns or cuts, three conditions at once, or "
            "errors that cancel within a step. The search inflates a found subgroup's gap between "
            "score and rate, but not its limits."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return super().to_dict() | {"subgroups": self.subgroups.record()}

    def to_rows(self, *, gaps: bool = False, categories: bool = False) -> list[dict[str, Any]]:
        """List the subgroups that were found after the groups, with their names in `subgroup`."""
        rows = super().to_rows(gaps=gaps, categories=categories)
        if gaps or categories:
            return rows
        rows = [{"subgroup": None, **row} for row in rows]
        for each in self.subgroups.found:
            start, end = each.range or (None, None)
            record = each.record() | {"subgroup": each.name, "range_from": start, "range_to": end}
            rows.append({key: record.get(key) for key in rows[0]})
        return rows


def _scores(rows: Sample) -> Floats:
    assert rows.score
    return as_probabilities(rows.score, rows.locate, [], NEED).values.astype(np.float64)


def _sentence(found: Subgroup) -> str:
    who = f"Its {found.range_n:,} rows {found.scored}" if found.range_n < found.n else "They"
    shown = f"It has {found.count}"
    if low := down(found.low or 0):
        shown = f"Its error is at least {low:.4f}"
    elif found.ratio_high is not None and found.ratio_high < 1:
        shown += f", a ratio of at most {up(found.ratio_high, 3):.3f}"
    elif found.ratio_low is not None and found.ratio_low > 1:
        shown += f", a ratio of at least {down(found.ratio_low, 3):.3f}"
    return (
        f"- {found.name} ({counted(found.n, 'row')}): scores are {found.direction}. {who} have a "
        f"mean score of {found.range_score:.1%}, and {found.range_rate:.1%} are positive. {shown}."
    )
