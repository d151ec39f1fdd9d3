"""Made-up embeddings for the dense models."""

import numpy as np


def embeddings(rows=450, width=40):
    """Correlated ReLU outputs, read-only as a memory map is, and two noisy targets."""
    random = np.random.default_rng(0)
    hidden = random.normal(size=(rows, 6))
    X = np.maximum(hidden @ random.normal(size=(6, width)) + random.normal(1, 1, (rows, width)), 0)
    X = X.astype(np.float32)
    X.flags.writeable = False
    return X, *((hidden[:, :2] + random.normal(0, 0.5, (rows, 2)) > [0, 1]).T.astype(np.int8))
