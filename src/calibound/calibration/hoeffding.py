"""Hoeffding's inequality, for a mean of independent values in [0, 1]."""

import math


def hoeffding_radius(rows: float, exponent: float) -> float:
    """Return the excess that the mean passes with probability at most exp(-exponent)."""
    return math.sqrt(exponent / (2 * rows))
