"""Intervals that hold at every look at a growing sample. docs/proofs.md has their proofs."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaln, xlog1py, xlogy

Floats = NDArray[np.float64]

_PRIOR_ROWS = 100  # fixed before any look; the intervals are at their best near 1,000 rows
_HALVINGS = 50
_EXACT_UP_TO = 10**10  # rows; beyond, rounding swamps the mixture, and the two radii agree


def anytime_interval(positives: ArrayLike, n: ArrayLike, alpha: float) -> tuple[Floats, Floats]:
    """Return an interval for the share of positives, which ever misses with chance `alpha` at most.

    With no rows it is [0, 1].
    """
    k, rows = np.broadcast_arrays(np.asarray(positives, float), np.asarray(n, float))

    def rejected(q: Floats) -> NDArray[np.bool_]:
        a, b = _PRIOR_ROWS * q, _PRIOR_ROWS * (1 - q)
        mixed = betaln(k + a, rows - k + b) - betaln(a, b)
        return np.asarray(mixed - xlogy(k, q) - xlog1py(rows - k, -q) >= -math.log(alpha))

    # Both ends of all categories are bisected together. The outer point is returned, to be safe.
    inner = np.stack([k / np.maximum(rows, 1)] * 2)
    outer = np.stack([np.zeros(k.shape), np.ones(k.shape)])
    with np.errstate(invalid="ignore"):  # an end that starts at 0 or 1 stays there
        for _ in range(_HALVINGS):
            middle = (inner + outer) / 2
            beyond = rejected(middle)
            inner, outer = np.where(beyond, inner, middle), np.where(beyond, middle, outer)
    return outer[0], outer[1]


def worst_anytime_radius(n: int, alpha: float) -> float:
    """Return the largest distance from the share of positives to an end of its interval."""
    if n > _EXACT_UP_TO:
        return float(anytime_radius(n, alpha))
    shares = np.linspace(0, 1, 201)
    return float((anytime_interval(shares * n, n, alpha)[1] - shares).max())


def anytime_radius(n: ArrayLike, alpha: float) -> Floats:
    """Return how far a mean of values in [0, 1] ever strays, except with probability `alpha`."""
    rows = np.asarray(n, float)
    mixed = rows + _PRIOR_ROWS
    return np.asarray(
        np.sqrt(mixed * (np.log(mixed / _PRIOR_ROWS) - 2 * math.log(alpha))) / rows / 2
    )
