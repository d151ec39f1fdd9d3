"""Distributions whose true calibration errors are known, to test the bounds against."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Gaussian:
    """One group, in which P(y = 1) is `prior` and x given y is normal with unit covariance."""

    prior: float
    means: tuple[tuple[float, ...], tuple[float, ...]]  # for y = 0 and y = 1

    def joint(self, weights: tuple[float, ...], offset: float) -> NDArray[np.float64]:
        """Return P(h = v, y = j), indexed by [v, j], for h = 1[weights.x + offset > 0]."""
        scores = (np.array(self.means) @ weights + offset) / math.hypot(*weights)
        table = [[NormalDist().cdf(sign * score) for score in scores] for sign in (-1, 1)]
        return np.asarray(np.multiply(table, [1 - self.prior, self.prior]), dtype=np.float64)


def threshold_gap(x: ArrayLike, y: ArrayLike, psi: float) -> float:
    """Return the largest |c - c_hat| over all thresholds h = 1[x > u] and covered categories.

    The sample is of one group, with x uniform on [0, 1] and P(y = 1 | x) = x. Empty categories are
    skipped. Between two points the sample's rate is constant and the true one is linear, so the
    supremum lies at an end of a gap.
    """
    x, y = np.asarray(x, dtype=np.float64), np.asarray(y, dtype=np.float64)
    if (x[1:] < x[:-1]).any():
        order = np.argsort(x)
        x, y = x[order], y[order]
    # Mirroring x and y turns the category above a threshold into the one below.
    return max(_gap_below(x, y, psi), _gap_below(1 - x[::-1], 1 - y[::-1], psi))


def _gap_below(x: NDArray[np.float64], y: NDArray[np.float64], psi: float) -> float:
    # For u from x[i] to x[i + 1], the category holds rows 0 to i, and its true rate is u / 2.
    if not len(x):
        return 0.0
    rate = np.cumsum(y) / np.arange(1, len(x) + 1)
    first = int(np.searchsorted(x[1:], psi))
    rate, left, right = rate[first:], np.maximum(x[first:], psi), np.append(x[first + 1 :], 1.0)
    return float(max((rate - left / 2).max(), (right / 2 - rate).max()))
