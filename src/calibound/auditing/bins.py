"""The audit of probabilities bin by bin."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from calibound.auditing.categories import CategoryAudit
from calibound.auditing.events import MEANING, count_events, events_table
from calibound.auditing.findings import (
    Category,
    GroupEvents,
    Verdict,
    count_verdicts,
    listed_groups,
)
from calibound.auditing.judging import Judged, estimates_of, judge
from calibound.auditing.result import label_warnings
from calibound.auditing.rows import rows_by_group
from calibound.auditing.settings import Settings
from calibound.auditing.tally import Tally, tally
from calibound.documents.model import Section, Table
from calibound.samples.sample import Sample
from calibound.samples.scores import as_probabilities, cuts_reached
from calibound.stats.cumulative import EVENT_SHARE, Floats
from calibound.stats.estimates import MovingBins
from calibound.stats.measures import NAMES, Approximate
from calibound.tables.columns import Mask, Numbers
from calibound.text import and_more, counted, quoted

BINS_AGAINST_CUMULATIVE = (
    "A bin's error is the mean over its own rows, while the cumulative error weighs a range of "
    "scores by its share of the group, so a rare range can be far off while the cumulative error "
    "is small."
)
_DIGITS = 2, 2, 4, 3  # of each of the usual measures


@dataclass(frozen=True)
class Binned:
    """Probabilities, their counts in each bin of each group, and the intervals of those."""

    score: Numbers
    counts: Tally
    judged: Judged
    rule: str
    notes: list[str]


class BinAudit(CategoryAudit):
    """A category is the rows of one group whose scores lie in one bin. Its events count too."""

    level_heading, nouns = "score", ("bin or group", "bins and groups")

    @classmethod
    def measure(cls, sample: Sample, settings: Settings) -> Self:
        """Audit a sample."""
        found = bin_scores(sample, settings, "`bins`", 1 - EVENT_SHARE)
        every = rows_by_group(found.counts, sample, found.score)
        looks = [rows.look(settings.delta, anytime=settings.anytime) for rows in every]
        groups = tuple(count_events(found.counts, looks, settings))
        return cls.of(sample, settings, found.judged, found.rule, found.notes, groups=groups)

    @property
    def judged(self) -> Sequence[Category | GroupEvents]:
        """What a tolerance applies to."""
        return *self.categories, *self.groups

    def sections(self, *, every_gap: bool) -> list[Section]:
        """Word the bins as any categories, and then the groups' events."""
        shown, summary = listed_groups(self.groups)
        if self.verdict:
            found = count_verdicts(group.verdict for group in self.groups)
            summary += [
                f"Against a factor of {self.settings.ratio_factor:g}: {found}.",
                *self.reasons(),
            ]
        events = Section("Events by group", [MEANING, *summary, events_table(shown)])
        return [*super().sections(every_gap=every_gap), events, self.measures_section()]

    @property
    def standing(self) -> Sequence[GroupEvents]:
        """The named groups, on the rows that decide their verdicts."""
        return self.groups

    def measures_section(self) -> Section:
        """Tabulate the usual measures, apart from everything that is guaranteed."""
        meaning = (
            "Calibrated scores have a slope of 1 and an intercept of 0. A lower Brier score is "
            "better, and so is a higher AUC. Unlike the limits, each margin is approximate, has "
            f"{100 * (1 - self.settings.delta):.12g}% confidence on its own at one look, and has "
            "no part in any verdict."
        )
        rows = (
            [g.name, *map(_approximate, (getattr(g.measures, name) for name in NAMES), _DIGITS)]
            for g in listed_groups(self.groups)[0]
        )
        names = ["slope", "intercept", "Brier", "AUC"]
        table = Table.of(["group", *names], rows, names)
        return Section("Usual measures, with approximate margins", [meaning, table])

    def reasons(self, most: int = 5) -> list[str]:
        """Say why the groups with the worst verdict got it."""
        failed = [
            g for g in self.standing if g.verdict is self.verdict is not Verdict.WITHIN and g.reason
        ]
        failed.sort(key=lambda group: -group.clearance)
        lines = [
            f"- {group.name}: {group.verdict}, since {group.reason}." for group in failed[:most]
        ]
        return lines + and_more(len(failed) - most)

    def _covered(self) -> str:
        return "Those of every group, bin and gap"

    def methods(self) -> list[str]:
        """Say what the sign of an error means, and how the intervals were found."""
        intervals = self._intervals(f"{self._bin_method()}; for the ratios, betting martingales")
        return [f"Sign: {self.sign}.", intervals, f"Bins: {BINS_AGAINST_CUMULATIVE}"]

    def _bin_method(self) -> str:
        both = " for the labels plus Hoeffding's for the scores"
        return self._exact() + both * (not (self.settings.anytime or self.weighting))


def _approximate(found: Approximate | None, digits: int) -> str:
    if found is None:
        return ""
    margin = "" if found.margin is None else f" \N{PLUS-MINUS SIGN} {found.margin:.{digits}f}"
    return f"{found.value:z.{digits}f}{margin}"


def bin_scores(
    sample: Sample, settings: Settings, need: str, share: float = 1, *, everyone: bool = False
) -> Binned:
    """Measure every bin with a `share` of delta. `need` names what asks for probabilities."""
    assert sample.score and settings.bins
    notes: list[str] = []
    score = as_probabilities(
        sample.score,
        sample.locate,
        notes,
        need,
        ", as a repair with `points` does, or use `threshold`.",
    )
    edges, tied = np.arange(settings.bins + 1) / settings.bins, None
    if settings.equal_mass:
        edges, tied = _edges_of_equal_mass(score, settings.bins, notes)
    level, bins = cuts_reached(score, edges[1:-1], notes), len(edges) - 1
    counts = tally(
        sample.groups,
        level,
        sample.label,
        levels=bins,
        intersect=settings.intersect,
        score=score.values,
        weight=sample.weight,
        everyone=everyone,
    )
    estimates = estimates_of(counts, edges[:-1], 1 / bins, settings)
    if tied is not None:
        mean, start = estimates.mean, estimates.start
        chances = np.where(tied, 1 / (2 * len(level) * settings.bins), 1 / 2)
        end, shares = (np.broadcast_to(each, start.shape) for each in (edges[1:], chances))
        widest = float(np.diff(edges).max())
        estimates = MovingBins(
            counts.n, counts.positives, mean, start, widest, end=end, share=shares
        )
    levels = [(None, ends) for ends in pairwise(edges.tolist())]
    rule = (
        f"{quoted(score.name)} is the probability of the positive label, in {counted(bins, 'bin')} "
        f"of equal {'mass' if settings.equal_mass else 'width'}; a score on an edge goes to the "
        "higher bin"
    )
    judged = judge(counts, estimates, levels, settings, share)
    return Binned(score, counts, judged, rule, [*notes, *label_warnings(counts)])


def _edges_of_equal_mass(score: Numbers, bins: int, notes: list[str]) -> tuple[Floats, Mask]:
    """Return the edges, and for each bin whether several rows share its lowest score."""
    ordered = np.sort(score.values)
    starts = np.unique(ordered[np.arange(bins) * len(ordered) // bins])
    if len(starts) < bins:
        notes.append(f"Tied scores stay together, which leaves {len(starts)} of the {bins} bins.")
    tied = np.searchsorted(ordered, starts, "right") - np.searchsorted(ordered, starts) > 1
    return np.array([0, *starts[1:], 1], dtype=np.float64), tied
