"""The log loss, in terms of log-odds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.repairing.model import Floats


def total_loss(odds: Floats, label: NDArray[Any]) -> float:
    """Return the log loss, summed over rows."""
    return float((np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - label * odds).sum())


def convincing_gain(rows: int) -> float:
    """Return the fall in summed loss that justifies changing a model which may be right.

    A false alarm does harm in proportion to 1 / rows, so on few rows it must be that much rarer.
    """
    return 3 + max(math.log(5000 / rows), 0)


def residuals(odds: Floats, label: NDArray[Any]) -> tuple[Floats, Floats]:
    """Return each row's y - p and p (1 - p): the downward slope of its loss, and the curvature."""
    p = 1 / (1 + np.exp(-np.maximum(odds, -700)))
    return label - p, p * (1 - p)
