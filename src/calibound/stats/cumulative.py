"""The log loss of probabilities, and their cumulative error with limits that hold at any size.

That error is the largest |E[(p - y) 1{p in R}]| over all intervals R of scores. docs/proofs.md has
the proof of the limits.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TENTHS = np.arange(11) / 10
# The shares of an audit's delta that pay for the upper limits, the lower limits, the bins and the
# ratios of events.
HIGH_SHARE, LOW_SHARE, BIN_SHARE, EVENT_SHARE = 1 / 2, 1 / 4, 1 / 8, 1 / 8
BETS = 0.9 * 0.6 ** np.arange(16)
PRICES = (-np.log1p(-BETS) - BETS) / BETS  # of a bet, for each unit of squared error
# The 55 ranges between two tenths. The narrow ones come first, so that they win a tie.
RANGES = np.array([(start, start + width) for width in range(1, 11) for start in range(11 - width)])
_SLIVER = 2.0**-30
_FLOATS = 2**62  # more than lie from 0 to 1
_MASS_SHARE, _CENTRES, _TINY = 1 / 10, [0, 0.25, 0.5, 0.75], 1e-100


@dataclass(frozen=True)
class Shortfall:
    """A lower limit on the error of the scores from `start` to just under `end`, or to 1."""

    low: float
    start: float
    end: float
    too_high: bool


def allowance(squares: float | Floats, alpha: float) -> Floats:
    """Return what each bet adds to a sum of errors, whose squares add up to `squares`."""
    return np.asarray(PRICES * squares + math.log(len(BETS) / alpha) / BETS)


def low_stakes(ends: int, alpha: float) -> Floats:
    """Return the log of the gain that shows an error in each of `RANGES`, and in one more.

    An error can cancel within a tenth, so the last is any range between two of so many `ends`. A
    sliver of `alpha` pays for all of those.
    """
    unions = [2 * len(RANGES) / (1 - _SLIVER)] * len(RANGES) + [float(ends) ** 2 / _SLIVER]
    return np.asarray(np.log(unions) + math.log(len(BETS) / alpha))


def evidence(errors: Floats, squares: Floats) -> Floats:
    """Return the log of the best bet's gain on sums of errors, about half a squared z score."""
    errors, squares = np.abs(errors), np.maximum(squares, 1e-9)
    return np.asarray(errors - squares * np.log1p(errors / squares))


@dataclass(frozen=True)
class Mass:
    """The divisor of a mean: a number of rows, or a `total` of weights and of their `squares`.

    The sum of weights is random, so its limit takes a tenth of a statement's alpha. It is closer if
    the number of `rows` in the whole table is given.
    """

    total: Any
    squares: Any = None
    rows: int = 0

    def rest(self, alpha: float) -> float:
        """Return what is left of `alpha` for the sum that is divided."""
        return alpha if self.squares is None else (1 - _MASS_SHARE) * alpha

    def least(self, alpha: float) -> Floats:
        """Return a lower limit, which is above zero."""
        return np.asarray(np.maximum(self.total - self._reach(alpha), _TINY))

    def most(self, alpha: float) -> Floats:
        """Return an upper limit, which is above zero."""
        return np.asarray(np.maximum(self.total + self._reach(alpha), _TINY))

    def _reach(self, alpha: float) -> Any:
        if self.squares is None:
            return 0
        centres = _CENTRES if self.rows else [0]
        spread = np.min([self.squares - c * (2 * self.total - c * self.rows) for c in centres], 0)
        return allowance(spread[..., None], _MASS_SHARE * alpha / len(centres)).min(axis=-1)


def pack(score: NDArray[np.floating], label: NDArray[Any]) -> NDArray[np.uint64]:
    """Put each row's probability and 0/1 label in one integer, which sorts as the score does.

    Sorting these takes a fraction of the time of sorting one array by another.
    """
    # The shift drops the sign bit, which only -0.0 has.
    rows = np.asarray(score, dtype=np.float64).view(np.uint64) << np.uint64(1)
    return np.asarray(rows | label.astype(np.uint8))


def unpack(rows: NDArray[np.uint64]) -> tuple[Floats, NDArray[np.integer]]:
    """Return the scores and the labels."""
    return (rows >> np.uint64(1)).view(np.float64), rows.astype(np.uint8) & 1


def rough_order(rows: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Return an order that sorts packed rows but for their last digits, in half argsort's time."""
    low = np.uint64(2 ** len(rows).bit_length() - 1)
    keys = rows & ~low | np.arange(len(rows), dtype=np.uint64)
    keys.sort()
    return (keys & low).view(np.int64)


@dataclass(frozen=True)
class RunningSums:
    """The sums of v (p - y) and of its square, from zero and then up to each distinct score."""

    mass: Mass
    scores: Floats
    errors: Floats
    squares: Floats
    tenths: NDArray[np.intp]  # where the sums stand at 0, 0.1 and so on to 1

    @classmethod
    def of(
        cls, rows: NDArray[np.uint64], tenths: Floats = TENTHS, v: Floats | None = None, of: int = 0
    ) -> "RunningSums":
        """Sum one or more sorted rows from `pack`, with any weights, `of` so many in the table.

        `tenths` may be rounded as the scores were.
        """
        scores, labels = unpack(rows)
        # As the two parts of a complex number, both sums take one pass.
        sums = np.zeros(len(rows) + 1, dtype=np.complex128)
        np.subtract(scores, labels, out=sums.real[1:])
        if v is not None:
            sums.real[1:] *= v
        np.square(sums.real, out=sums.imag)
        np.cumsum(sums, out=sums)
        # No range of scores can part tied rows, so only the last of them is a place to stop.
        stops = np.ones(len(sums), dtype=bool)
        np.not_equal(scores[:-1], scores[1:], out=stops[1:-1])
        if not stops.all():
            places = np.flatnonzero(stops)
            sums, scores = sums[places], scores[places[1:] - 1]
        edges = np.searchsorted(scores, tenths)
        edges[-1] = len(scores)  # the last range holds a score of 1
        mass = Mass(len(rows)) if v is None else Mass(v.sum(), v @ v, of)
        return cls(mass, scores, sums.real.copy(), sums.imag, edges)

    @property
    def n(self) -> float:
        """The number of rows, or their weight."""
        return float(self.mass.total)

    @property
    def estimate(self) -> float:
        """The cumulative error of these rows, which is Kuiper's statistic."""
        return float(np.ptp(self.errors)) / self.n

    @property
    def noise(self) -> float:
        """The standard deviation of the mean error, if the scores are calibrated."""
        return math.sqrt(self.squares[-1]) / self.n

    @property
    def ece(self) -> float:
        """The expected calibration error on ten bins of equal width."""
        return float(np.abs(np.diff(self.errors[self.tenths])).sum()) / self.n

    def high(self, alpha: float) -> float:
        """Return a limit that the true error ever exceeds with probability at most `alpha`."""

        def floor(start: int, end: int) -> Floats:
            error, square = (sums[end] - sums[start] for sums in (self.errors, self.squares))
            return np.asarray(abs(error) + allowance(square, self.mass.rest(alpha)))

        # Each range gives a floor under the limit of every bet. Once the bet with the lowest floor
        # has been searched in full, its floor is its limit, and no other bet can do better.
        floors = floor(*self._worst)
        searched = set()
        while (bet := int(floors.argmin())) not in searched:
            searched.add(bet)
            priced = PRICES[bet] * self.squares
            for walk in priced + self.errors, priced - self.errors:
                floors = np.maximum(floors, floor(*_largest_rise(walk)))
        return min(float(floors[bet] / self.mass.least(alpha)), 1.0)

    def low(self, alpha: float) -> Shortfall:
        """Return a limit that ever exceeds the true error with probability at most `alpha`."""
        errors, squares = self._ranges()
        stakes = low_stakes(_FLOATS, self.mass.rest(alpha))[:, None] / BETS
        limits = (np.abs(errors) - PRICES * squares - stakes).max(axis=1) / self.mass.most(alpha)
        if (best := int(limits.argmax())) < len(RANGES):
            start, end = TENTHS[RANGES[best]].tolist()
        else:
            first, after = self._worst
            start, end = self.scores.item(first), 1.0
            if after < len(self.scores) and (end := self.scores.item(after)) == 1:
                end = (self.scores.item(after - 1) + 1) / 2  # an end of 1 would include it
        return Shortfall(max(float(limits[best]), 0.0), start, end, errors.item(best) > 0)

    @property
    def strength(self) -> float:
        """The best range's `evidence`. The estimate's own was picked from many, and counts half."""
        found = evidence(*self._ranges())
        return float(max(found[:-1].max(), found.item(-1) / 2))

    @cached_property
    def _worst(self) -> list[int]:
        return sorted([int(self.errors.argmin()), int(self.errors.argmax())])

    def _ranges(self) -> list[Floats]:
        """Return both sums over each range between two tenths, and over that of the estimate."""
        ends = np.vstack([self.tenths[RANGES], self._worst])
        return [np.diff(sums[ends]) for sums in (self.errors, self.squares)]

    def outline(self, pieces: int) -> tuple[Floats, Floats]:
        """Return scores and the running mean error there: enough to draw it, extremes included."""
        steps = np.linspace(self.scores[0], self.scores[-1], pieces + 1)
        even = np.searchsorted(self.scores, steps, side="right")
        places = np.unique([*even, 1, self.errors.argmin(), self.errors.argmax()])
        places = places[places > 0]
        return self.scores[places - 1], self.errors[places] / self.n


def _largest_rise(walk: Floats) -> tuple[int, int]:
    """Return the two places between which `walk` rises the most."""
    # The best rise that spans the lowest point starts there, and the one that spans the highest
    # ends there. So if they come in that order, as is usual, nothing remains to be searched.
    lowest, highest = int(walk.argmin()), int(walk.argmax())
    if lowest <= highest:
        return lowest, highest
    end = int((walk - np.minimum.accumulate(walk)).argmax())
    return int(walk[: end + 1].argmin()), end


def ratio_limits(
    a: Floats, b: Floats, bb: Floats, ab: Floats, aa: Floats, alpha: float
) -> tuple[Floats, Floats]:
    """Return limits on E[a] / E[b], from the sums of a, b, b², ab and a². Each errs with alpha."""
    with np.errstate(divide="ignore"):
        return least_ratio(a, b, aa, ab, bb, alpha), 1 / least_ratio(b, a, bb, ab, aa, alpha)


def least_ratio(a: Floats, b: Floats, aa: Floats, ab: Floats, bb: Floats, alpha: float) -> Floats:
    """Return the least r for which no bet shows (a - r b) / max(1, r) to have a positive mean.

    A bet's gain is a concave quadratic in r up to 1, and in 1/r from there. So each bet rejects an
    interval, and the search steps to the end of any that it stands in.
    """
    a, b, aa, ab, bb = (sums[..., None] for sums in (a, b, aa, ab, bb))
    stakes, cross = allowance(0, alpha), 2 * PRICES * ab

    def walk(start: float, sign: int, constant: Floats, slope: Floats, bend: Floats) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            root = np.sqrt(slope**2 + 4 * bend * constant)
            ends = np.clip(2 * constant / (sign * root - slope), 0, 1)
        x = np.full(a.shape, start)
        for _ in BETS:
            rejects = (constant + slope * x - bend * x**2 > 0) & ~np.isnan(ends)
            x = sign * (sign * np.where(rejects, ends, x)).max(axis=-1, keepdims=True)
        return x[..., 0]

    below = walk(0, 1, a - PRICES * aa - stakes, cross - b, PRICES * bb)
    beyond = walk(1, -1, -b - PRICES * bb - stakes, cross + a, PRICES * aa)
    return np.where(below < 1, below, 1 / beyond)


def log_loss(
    score: NDArray[np.floating], label: NDArray[Any], weights: Floats | None = None
) -> float:
    """Return the mean loss. As in scikit-learn, a sure and wrong score costs 36, not infinity."""
    chance = np.where(label, score, 1 - score.astype(np.float64))
    return -float(np.average(np.log(np.maximum(chance, np.finfo(np.float64).eps)), weights=weights))
