"""Adam as `MLPClassifier` runs it, for compiled kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from calibound.models._kernels import simd
from calibound.models._kernels.simd import aligned_zeros, if_above, inlined, load, store
from calibound.models.network import BETA_1, BETA_2, EPSILON

STRIP = 8  # Adam's many intermediate values fit in registers only for this few units
# The penalty drives unused weights towards zero. Rounding them to zero at this size, far below the
# rounding of any activation, keeps out denormal numbers, on which processors are very slow.
NEGLIGIBLE = 1e-12


class Trained(NamedTuple):
    """Weights with the two moments that Adam keeps of their gradients."""

    weights: NDArray[Any]
    means: NDArray[Any]
    squares: NDArray[Any]


def begin(weights: NDArray[Any], dtype: DTypeLike) -> Trained:
    """Return a copy of `weights` that has taken no step."""
    trained = Trained(*(aligned_zeros(weights.shape, dtype) for _ in range(3)))
    trained.weights[:] = weights
    return trained


def corrected(rate: float, steps: ArrayLike) -> Any:
    """Return the rate at each of `steps`, counted from 1, with the moments' bias corrected."""
    return rate * np.sqrt(1 - np.power(BETA_2, steps)) / (1 - np.power(BETA_1, steps))


@inlined
def move(trained: Trained, at: int, slope: Any, rate: float) -> None:
    """Move the strip of weights at flat position `at`."""
    weights, means, squares = trained
    mean = BETA_1 * load(means, at, STRIP) + (1 - BETA_1) * slope
    square = BETA_2 * load(squares, at, STRIP) + ((1 - BETA_2) * slope * slope + NEGLIGIBLE**3)
    weight = load(weights, at, STRIP) - rate * mean / (simd.sqrt(square) + EPSILON)
    store(means, at, if_above(simd.magnitude(mean), NEGLIGIBLE**2, mean, 0))
    store(squares, at, square)
    store(weights, at, if_above(simd.magnitude(weight), NEGLIGIBLE, weight, 0))
