"""Exact confidence intervals for the share of positive labels in a category."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibound.calibration.quantiles import beta_above, beta_below


def clopper_pearson(
    positives: ArrayLike, n: ArrayLike, alpha: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the ends of an interval that misses with probability at most `alpha`.

    With no rows it is [0, 1].
    """
    k = np.asarray(positives, dtype=np.float64)
    rest = np.asarray(n, dtype=np.float64) - k
    low = np.where(k > 0, beta_below(np.maximum(k, 1), rest + 1, alpha / 2), 0.0)
    high = np.where(rest > 0, beta_above(k + 1, np.maximum(rest, 1), alpha / 2), 1.0)
    return low, high
