"""The rows that a category needs for what `calibound.audit` prints, and the sample that holds them.

docs/proofs.md has the proofs.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtr

from calibound.bounds.lower import TIE, round_down
from calibound.stats.cumulative import EVENT_SHARE, HIGH_SHARE, allowance
from calibound.stats.differences import CATEGORY_SHARE, MOST_PAIRS, Levels, normal_score
from calibound.stats.estimates import Estimates
from calibound.stats.intervals import Falling, Floats, at_most, hoeffding_radius, mean_over_sizes
from calibound.stats.search import bisect, first_size
from calibound.stats.subgroups import LIMIT_SHARE, SIZE_SHARE, rows_aside

Covered = Sequence[tuple[int, float]]  # so many categories, of at least this frequency
_EXACT_SIZES = 400
_NEAR_THE_SHARE = 1_000  # subgroups so small that they may set the limit, in a usual search


def for_intervals(epsilon: float, delta: float, categories: int, width: float) -> int:
    """Return the size from which an interval is narrow enough, in a bin of this `width` or none."""
    return _shape(width).rows_to_measure(CATEGORY_SHARE * delta / categories, epsilon)


def for_gap(gap: float, missed: float, delta: float, groups: int, levels: int) -> int:
    """Return the size from which two predicted labels' `gap` goes unreported with chance `missed`.

    The audit's pairs are not known, so this allows for any number that so many groups can make.
    """
    categories, pairs = groups * levels, math.comb(groups, 2) * levels
    reach = Levels.together(delta, categories, min(pairs, MOST_PAIRS)).reach
    if pairs > MOST_PAIRS:
        reach = max(reach, math.sqrt(2) * normal_score(delta / categories))
    reach += normal_score(missed)
    return first_size(lambda n: reach / math.sqrt(2 * n) + 4 / n < gap)


def for_gap_in_bins(gap: float, missed: float, delta: float, groups: int, bins: int) -> int:
    """Return the same for two bins, whose gap is reported when their intervals are apart."""
    radius = partial(_shape(1 / bins).radius, (1 - EVENT_SHARE) * delta / (groups * bins))
    noise = (1 + 1 / bins) * math.sqrt(-math.log(missed))
    return first_size(lambda n: 2 * radius(n) + noise / math.sqrt(n) < gap)


def for_certificate(epsilon: float, missed: float, delta: float, groups: int) -> int:
    """Return the size from which a calibrated group's `high` is above `epsilon` with that chance.

    `groups` counts everyone as one.
    """

    def rare(s: float) -> bool:
        return bool(2 * s * math.sqrt(2 * math.pi) * ndtr(1 / s - s) <= 0.9 * missed)

    swing = bisect(rare, 1.5, 40.0)

    def enough(n: int) -> bool:
        squares = n * (1 / 4 + hoeffding_radius(n, math.log(10 / missed)))
        limit = swing * math.sqrt(n) / 2 + allowance(squares, HIGH_SHARE * delta / groups).min()
        return bool(limit / n <= epsilon)

    return first_size(enough)


def for_subgroups(epsilon: float, delta: float, share: float) -> int:
    """Return roughly the rows at which the limit over a calibrated model's subgroups is epsilon."""
    each = for_certificate(epsilon, delta / _NEAR_THE_SHARE, LIMIT_SHARE * delta / HIGH_SHARE, 1)
    searched = to_fill(each, [(1, share)], SIZE_SHARE * delta)
    return first_size(lambda rows: rows - rows_aside(rows) >= searched)


def _shape(width: float) -> Estimates:
    """Return no categories, but with the intervals that the audit would give them."""
    nothing = np.empty(0)
    return Estimates(nothing, nothing, nothing, nothing, width)


def covered(gamma: float, psi: float, groups: int, levels: int = 2) -> Covered:
    """Return the worst that covered categories can be, where each group has `levels` of them."""
    if levels == 2 and psi <= 1 / 2:  # one of the two holds half of its group
        return [(groups, gamma / 2), (groups, gamma * psi)]
    return [(groups * min(levels, round_down(1 / psi)), gamma * psi)]


def rows_until(miss: Falling, categories: Covered, delta: float) -> int:
    """Return the rows at which the categories' chances to `miss` add up to `delta` at most."""

    def enough(rows: int) -> bool:
        chances = (many * mean_over_sizes(miss, rows, p, upper=True) for many, p in categories)
        return sum(chances) <= delta

    return first_size(enough)


@lru_cache
def share_misses(epsilon: float) -> Falling:
    """Bound the chance that a share of positives errs by over `epsilon`, from a size upwards."""

    def normal(n: Floats) -> Floats:
        return np.asarray(np.minimum(2 * ndtr(-2 * (n * epsilon - 1) / np.sqrt(n)), 1))

    n, j = np.tril_indices(_EXACT_SIZES + 1)
    n, j = (values[(n > 0) & (j >= n * epsilon - TIE)] for values in (n, j))
    q = np.maximum(j / n - epsilon, 0)
    chances = at_most(n - j, n, 1 - q) + at_most(np.floor(j - 2 * n * epsilon + TIE), n, q)
    worst = np.zeros(_EXACT_SIZES + 2)
    np.maximum.at(worst, n, np.minimum(chances, 1))
    worst[0], worst[-1] = 1, normal(np.array(_EXACT_SIZES + 1.0))
    table = np.maximum.accumulate(worst[::-1])[::-1]
    return lambda sizes: np.where(
        sizes <= _EXACT_SIZES,
        table[np.minimum(sizes, _EXACT_SIZES).astype(int)],
        normal(np.maximum(sizes, 1)),
    )


def bin_misses(epsilon: float, width: float) -> Falling:
    """Bound the same chance for the mean of score minus label, in a bin of this `width`."""

    def hoeffding(sizes: Floats, distance: float) -> Floats:
        return np.asarray(np.minimum(2 * np.exp(-2 * sizes * distance**2), 1))

    whole = epsilon / (1 + width)
    scores = 5 / 4 * whole  # in widths of the bin; the labels get the rest of epsilon
    labels = share_misses(epsilon - scores * width)
    return lambda n: np.minimum(hoeffding(n, whole), labels(n) + hoeffding(n, scores))


def to_fill(each: int, categories: Covered, delta: float) -> int:
    """Return the rows that put `each` in all these categories, except with chance `delta`."""
    return rows_until(lambda sizes: (sizes < each).astype(float), categories, delta)
