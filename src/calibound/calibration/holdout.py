"""How many held-out rows measure the calibration of one fixed predictor to a given precision."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import betaincc

from calibound.calibration.hoeffding import hoeffding_radius
from calibound.calibration.intervals import clopper_pearson
from calibound.calibration.search import first_size

# Past this many rows Hoeffding's radius, which is sound and a little wider, stands in for the
# exact one, whose quantiles become slow and imprecise.
_EXACT_UP_TO = 10**10
_OSCILLATION = 32


def worst_radius(n: int, alpha: float) -> float:
    """Return the largest distance from k/n to an end of its exact interval, over all k."""
    if n > _EXACT_UP_TO:
        return hoeffding_radius(n, math.log(2 / alpha))
    # The two ends mirror each other, and the upper one's distance has a single peak in k.
    first, last = 0.0, float(n)
    while True:
        k = np.unique(np.linspace(first, last, 17).round())
        distance = clopper_pearson(k, n, alpha)[1] - k / n
        peak = int(distance.argmax())
        if len(k) > last - first:
            return float(distance[peak])
        first, last = k[max(peak - 1, 0)], k[min(peak + 1, len(k) - 1)]


def rows_for_radius(radius: Callable[[int], float], epsilon: float) -> int:
    """Return the size from which `radius` stays within `epsilon`."""
    crossing = first_size(lambda n: radius(n) <= epsilon)
    # Binomial tails oscillate, so bisection only finds the neighbourhood. Rounding k moves the
    # radius by O(1/n^2) of itself and one more row by O(1/n), so that neighbourhood is small.
    above = range(crossing + _OSCILLATION, crossing, -1)
    return next((n + 1 for n in above if radius(n) > epsilon), crossing)


def rows_to_fill(needed: int, frequency: float, alpha: float) -> int:
    """Return how many rows hold `needed` of a category, except with probability `alpha`."""
    return first_size(
        lambda rows: (
            rows >= needed and betaincc(needed, float(rows - needed + 1), frequency) <= alpha
        )
    )


def holdout_samples(
    epsilon: float, delta: float, frequency: float, categories: int
) -> tuple[int, int]:
    """Return the rows needed in each category and in all, for categories of at least `frequency`.

    Half of `delta` pays for intervals that miss, and half for categories that fall short of rows.
    """
    alpha = delta / (2 * categories)
    each = rows_for_radius(lambda n: worst_radius(n, alpha), epsilon)
    return each, rows_to_fill(each, frequency, alpha)
