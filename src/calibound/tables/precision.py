"""The precision in which a model computed its scores, whatever they were later stored in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

BFLOAT16, HALF, SINGLE, DOUBLE = 8, 11, 24, 53  # significant bits


def bits_of(kind: Any) -> int:
    """Return the significant bits of a NumPy type; those of a double for any but a narrow float."""
    return HALF if kind == np.float16 else SINGLE if kind == np.float32 else DOUBLE


def rounded(values: NDArray[np.floating], bits: int) -> NDArray[np.floating]:
    """Round to the nearest numbers of so many significant bits."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fraction * 2**bits), exponent - bits))


def as_stored(cuts: ArrayLike, bits: int) -> NDArray[np.float64]:
    """Return the least numbers of so many bits that count as reaching `cuts`.

    A float32 0.9 is a little under 0.9, and reaches it all the same. A round score, such as 5
    beside a cut of 5.001, means just what it says.
    """
    exact = np.asarray(cuts, dtype=np.float64)
    stored = np.minimum(exact, rounded(exact, bits))
    plain = [cut.is_integer() or float(f"{cut:.4g}") == cut for cut in stored.tolist()]
    return np.where(plain, exact, stored)


def bits_used(values: NDArray[np.floating], declared: int) -> int:
    """Return the bits of the narrowest floats that these are, as after `tolist` or `float`.

    The votes of 256 trees fit 8 bits too, but are exact. Unlike floats, they lie on one grid.
    """
    for bits in (BFLOAT16, HALF, SINGLE):
        if (
            bits < declared
            and all((rounded(part, bits) == part).all() for part in (values[:100], values))
            and (bits == SINGLE or (values % 2.0**-bits).any())
        ):
            return bits
    return declared
