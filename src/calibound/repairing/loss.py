"""The log loss, in terms of log-odds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.repairing.model import Floats


def total_loss(odds: Floats, label: NDArray[Any]) -> float:
    """Return the log loss, summed over rows."""
    return float((np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds))) - label * odds).sum())


def residuals(odds: Floats, label: NDArray[Any]) -> tuple[Floats, Floats]:
    """Return each row's y - p and p (1 - p): the downward slope of its loss, and the curvature."""
    p = 1 / (1 + np.exp(-np.maximum(odds, -700)))
    return label - p, p * (1 - p)
