"""Each group's rows in the order of their scores, for what sums alone cannot tell."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibound.auditing.tally import Tally
from calibound.samples.sample import Sample
from calibound.stats.cumulative import Floats, pack, rough_order, unpack
from calibound.stats.differences import normal_score
from calibound.stats.measures import Measures
from calibound.stats.totals import count_tail
from calibound.tables.columns import Numbers


@dataclass(frozen=True)
class Look:
    """A group's usual measures, and the `tail` of its count of events if that test is valid."""

    measures: Measures
    tail: float | None


@dataclass(frozen=True)
class Rows:
    """One group's rows, as `pack` gives them and sorted, with any weights and periods."""

    packed: NDArray[np.uint64]
    weight: Floats | None
    period: NDArray[np.integer] | None = None

    def take(self, places: NDArray[np.intp]) -> "Rows":
        """Keep the rows in these places."""
        weight = None if self.weight is None else self.weight.take(places)
        period = None if self.period is None else self.period.take(places)
        return Rows(self.packed.take(places), weight, period)

    def split(self, code: NDArray[np.integer], sizes: NDArray[np.integer]) -> Iterator["Rows"]:
        """Yield the rows with each `code` in turn, given how many have it."""
        return map(self.take, np.split(np.argsort(code, kind="stable"), sizes.cumsum()[:-1]))

    def look(self, delta: float, *, anytime: bool) -> Look:
        """Take the measures, each with a confidence of about 1 - delta."""
        score, label = unpack(self.packed)
        exact = self.weight is None and not anytime
        tail = count_tail(score, int(np.count_nonzero(label))) if exact else None
        return Look(Measures.of(score, label, self.weight, normal_score(delta)), tail)


def rows_by_group(
    counts: Tally, sample: Sample, score: Numbers, period: NDArray[np.integer] | None = None
) -> Iterator[Rows]:
    """Yield the rows of every group that `counts` lists."""
    rows = Rows(pack(score.values, sample.label), sample.weight, period)
    order = rough_order(rows.packed)  # once, for all groupings
    order = order.take(np.argsort(rows.packed.take(order), kind="stable"))
    rows = rows.take(order)
    named = {c.name: (len(c.values), c.codes.take(order)) for c in sample.groups}
    for grouping in counts.groupings:
        code = np.zeros(len(order), dtype=np.min_scalar_type(len(grouping)))
        for name in counts.groups[grouping[0]]:
            size, codes = named[name]
            code = code * size + codes
        yield from rows.split(code, counts.n[grouping].sum(axis=1))
