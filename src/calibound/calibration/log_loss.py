"""The log loss of probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_loss(score: NDArray[np.floating], label: NDArray[Any]) -> float:
    """Return the mean loss. As in scikit-learn, a sure and wrong score costs 36, not infinity."""
    chance = np.where(label, score, 1 - score.astype(np.float64))
    return float(-np.log(np.maximum(chance, np.finfo(np.float64).eps)).mean())
