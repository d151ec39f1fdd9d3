"""A learner that finds the fewest mistakes in its class, as SVMs and networks do not."""

import numpy as np


class BestThreshold:
    """The best of the classifiers 1[x > u] on one feature with distinct values."""

    def fit(self, X, y):
        order = np.argsort(X[:, 0])
        mistakes_added = np.cumsum(np.append(0, 2 * np.asarray(y, dtype=int)[order] - 1))
        self.threshold_ = np.append(-np.inf, X[order, 0])[mistakes_added.argmin()]
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold_).astype(int)
