"""Limits on the cumulative errors of very many subgroups. docs/proofs.md has the proofs."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from calibound.stats.cumulative import BETS, PRICES, RANGES, Floats, allowance, evidence, low_stakes
from calibound.stats.intervals import at_most
from calibound.stats.search import bisect
from calibound.stats.totals import PLAIN, WEIGHTED, Totals

# The shares of delta that pay for the named groups; for the size and the upper limit of the worst
# large subgroup; and for every subgroup's lower limit and events.
NAMED_SHARE, SIZE_SHARE, LIMIT_SHARE, FOUND_SHARE, COUNT_SHARE = 0.5, 0.05, 0.2, 0.2, 0.05


def rows_aside(rows: int) -> int:
    """Return how many of an audit's rows choose the subgroups, and are not searched."""
    return min(rows // 10, 2_000)


def fewest_rows(n: int, share: float, alpha: float) -> int:
    """Return the rows of `n` that a subgroup with this share has, except with chance `alpha`."""
    return bisect(lambda k: bool(at_most(k, n, share) > alpha), -1, n)


@dataclass(frozen=True)
class Sums:
    """A line for each subgroup: sums of vx in each cell of scores, of its square, and `totals`."""

    table: Floats
    weighted: bool = False

    @property
    def _width(self) -> int:
        return int(self.table.shape[1]) - (WEIGHTED if self.weighted else PLAIN)

    @property
    def totals(self) -> Totals:
        """The sums over all cells."""
        return Totals.of(self.table[:, self._width :].T)

    @property
    def tenths(self) -> NDArray[np.intp]:
        """The two ends, among the cells' edges, of each range that a lower limit tries."""
        cells = self._width // 2
        return np.linspace(0, cells, 11).round().astype(np.intp).take(RANGES)

    def __getitem__(self, chosen: NDArray[np.bool_ | np.intp]) -> Self:
        return type(self)(self.table[chosen], self.weighted)

    def may_have(self, share: float, alpha: float) -> NDArray[np.bool_]:
        """Mark those that may have this share of the first. One that does is missed with alpha."""
        totals = self.totals
        if not self.weighted:
            return totals.n >= fewest_rows(int(totals.n[0]), share, alpha)
        squares = share**2 * totals.mass2[0] + (1 - 2 * share) * totals.mass2
        return np.asarray(
            share * totals.mass[0] - totals.mass <= allowance(squares[:, None], alpha).min(axis=1)
        )

    def _running(self) -> list[Floats]:
        """Return the running sums of x and of x² from zero, indexed by [edge, subgroup]."""
        halves = np.split(self.table[:, : self._width].T, 2)
        return [np.vstack([np.zeros(len(self.table)), half]).cumsum(axis=0) for half in halves]

    def estimates(self) -> Floats:
        """Return the cumulative errors of the rows in hand."""
        return np.asarray(np.ptp(self._running()[0], axis=0) / np.maximum(self.totals.mass, 1e-100))

    def highs(self, alpha: float) -> Floats:
        """Return upper limits, each of which fails with probability at most `alpha`."""
        (errors, squares), least = self._running(), np.full(len(self.table), np.inf)
        mass = self.totals.divisor
        stake = math.log(len(BETS) / mass.rest(alpha))
        for bet, price in zip(BETS, PRICES, strict=True):
            walks = price * squares + errors, price * squares - errors
            rises = [(walk - np.minimum.accumulate(walk)).max(axis=0) for walk in walks]
            least = np.minimum(least, np.maximum(*rises) + stake / bet)
        return np.asarray(np.minimum(least / mass.least(alpha), 1))

    def lows(self, alpha: float) -> tuple[Floats, NDArray[np.intp], Floats]:
        """Return lower limits that fail as rarely, the ends of their ranges, and `evidence`.

        The estimate's own range is tried too, and its evidence counts less what it cost to pick.
        """
        (errors, squares), mass = self._running(), self.totals.divisor
        own = np.sort([errors.argmin(axis=0), errors.argmax(axis=0)], axis=0)
        stakes = low_stakes(len(errors), mass.rest(alpha))[:, None]
        start, end = self.tenths.T
        errors, squares = (
            np.vstack([sums[end] - sums[start], np.diff(np.take_along_axis(sums, own, 0), axis=0)])
            for sums in (errors, squares)
        )
        limits = np.zeros(errors.shape)
        strength = (evidence(errors, squares) - (stakes - stakes[0])).max(axis=0)
        some = strength > stakes[0]  # no bet wins on the others
        errors, squares, best = abs(errors[:, some]), squares[:, some], limits[:, some]
        for bet, price in zip(BETS, PRICES, strict=True):
            best = np.maximum(best, errors - price * squares - stakes / bet)
        limits[:, some] = best
        chosen = limits.argmax(axis=0)[:, None]
        ends = np.where(chosen < len(RANGES), self.tenths.take(chosen[:, 0], 0, mode="clip"), own.T)
        return limits.max(axis=0) / mass.most(alpha), ends, strength
