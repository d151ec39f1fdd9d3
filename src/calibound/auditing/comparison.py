"""Two models on the same rows: the difference of their Brier scores in every group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibound.auditing.findings import group_name, listed_groups
from calibound.auditing.settings import Settings
from calibound.auditing.tally import add_up
from calibound.documents.model import Section, Table
from calibound.samples.sample import Sample
from calibound.stats.cumulative import Mass, allowance
from calibound.tables.columns import Numbers
from calibound.text import counted, down, listed, quoted, up

SHARE = 1 / 5  # of the named groups' delta
_NUMBERS = ("difference", "low", "high")


@dataclass(frozen=True)
class Difference:
    """The Brier score of the audited model minus the other's, with guaranteed limits.

    `better` is the column that is shown to be better, if either is.
    """

    group: dict[str, str]
    n: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    better: str | None = None

    @property
    def name(self) -> str:
        """Such as "sex = Male"."""
        return group_name(self.group)

    @property
    def clearance(self) -> float:
        """How far the interval is from zero; not positive if it holds zero."""
        return max(self.low or 0, -(self.high or 0))

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        return vars(self) | {"group": dict(self.group)}


@dataclass(frozen=True)
class Comparison:
    """The columns `score` and `against`, in everyone and in each group."""

    score: str
    against: str
    groups: tuple[Difference, ...]

    def section(self) -> Section:
        """Say where each model is shown to be better, and tabulate the differences."""
        sentences = [
            f"{quoted(model)} is shown to be better in {len(won):,} of "
            f"{counted(len(self.groups), 'group')}: {listed(f'({g.name})' for g in won)}."
            for model in (self.score, self.against)
            if (won := [g for g in self.groups if g.better == model])
        ] or ["Neither model is shown to be better in any group."]
        meaning = (
            f"The difference is the Brier score of {quoted(self.score)} minus that of "
            f"{quoted(self.against)}, so it is negative where the first is better. The true one "
            "lies between low and high."
        )
        shown, summary = listed_groups(self.groups, "with the clearest difference")
        table = Table.of(["group", *_NUMBERS, "better"], map(_row, shown), _NUMBERS)
        return Section("Comparison of two models", [*sentences, meaning, *summary, table])


def _row(g: Difference) -> list[str]:
    if g.difference is None or g.low is None or g.high is None:
        return [g.name, "", "", "", ""]
    numbers = g.difference, down(g.low, 5), up(g.high, 5)
    return [g.name, *(f"{each:+.5f}" for each in numbers), g.better or ""]


def compare(
    sample: Sample,
    score: Numbers,
    against: Numbers,
    groups: Sequence[dict[str, str]],
    settings: Settings,
) -> Comparison:
    """Compare two columns of probabilities in the `groups` of an audit, with all of delta."""
    first, second = (
        np.square(each.values.astype(np.float64) - sample.label) for each in (score, against)
    )
    v = sample.weight
    z, weights = (first - second, []) if v is None else (v * (first - second), [v, v * v])
    sums = add_up(sample.groups, 0, 1, [None, z, z * z, *weights], intersect=settings.intersect)
    n, total, squares, *mass = sums[..., 0]
    divisor = Mass(mass[0], mass[1], len(z)) if mass else Mass(n)
    alpha = settings.delta / 2 / (1 if settings.pointwise else len(groups))
    reach = allowance(squares[:, None], divisor.rest(alpha)).min(axis=1)
    ends = np.array([[total - reach], [total + reach]]) / [
        divisor.least(alpha),
        divisor.most(alpha),
    ]
    low, high = ends[0].min(axis=0).clip(-1, 1), ends[1].max(axis=0).clip(-1, 1)
    numbers = np.column_stack([total / np.where(n > 0, divisor.total, 1), low, high]).tolist()
    found = []
    for group, rows, (mean, least, most) in zip(groups, n.tolist(), numbers, strict=True):
        better = score.name if most < 0 else against.name if least > 0 else None
        measured = (mean, least, most, better) if rows else ()
        found.append(Difference(group, int(rows), *measured))
    return Comparison(score.name, against.name, tuple(found))
