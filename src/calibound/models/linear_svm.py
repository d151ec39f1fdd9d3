"""The linear SVM, solved to its optimum by Newton's method."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from calibound.models.base import Classifier, Matrix, Vector

# The Hessian is the identity plus products of columns. Past this size of two diagonal entries,
# rounding could lose the identity, which is all that tells dependent columns apart.
_LARGEST_PRODUCT = 1e13


@dataclass(kw_only=True, eq=False)
class LinearSVM(Classifier):
    """The minimiser of `LinearSVC`'s objective, |w|^2 / 2 + C sum(max(0, 1 - y w.x)^2).

    The intercept is the weight of a constant feature, and is penalised with the others. The
    objective is quadratic while the same rows lie inside the margin, so Newton's method ends at the
    optimum after a few steps, however the features are scaled.
    """

    C: float = 1.0
    max_iter: int = 200

    def _fit(self, X: Matrix, positive: NDArray[np.bool_]) -> None:
        self._require_positive("C", "max_iter")
        used = np.unique(X.indices)  # the weight of an all-zero column is zero
        rows = sparse.hstack([X[:, used], sparse.csr_array(np.ones((X.shape[0], 1)))], format="csr")
        rows.data *= np.repeat(np.where(positive, 1.0, -1.0), np.diff(rows.indptr))
        with np.errstate(over="ignore"):
            diagonal = 2 * self.C * np.bincount(rows.indices, np.square(rows.data))
        large = np.count_nonzero(diagonal > _LARGEST_PRODUCT) > 1 or np.isinf(diagonal).any()
        solve = self._least_squares if large else self._newton
        weights, self.n_iter_, converged = solve(rows)
        self.coef_ = np.zeros((1, X.shape[1]))
        self.coef_[0, used] = weights[:-1]
        self.intercept_ = weights[-1:]
        self.converged_ = converged

    def _newton(self, rows: Matrix) -> tuple[Vector, int, bool]:
        """Minimise over rows that are already multiplied by their labels."""
        weights = np.zeros(rows.shape[1])
        slack = np.ones(rows.shape[0])
        for iteration in range(1, self.max_iter + 1):
            inside = rows[slack > 0]
            gradient = weights - 2 * self.C * (slack[slack > 0] @ inside)
            hessian = np.eye(len(weights)) + 2 * self.C * (inside.T @ inside).toarray()
            scale = np.diag(hessian) ** -0.5
            step = -scale * np.linalg.solve(hessian * np.outer(scale, scale), scale * gradient)
            objective = weights @ weights / 2 + self.C * np.square(slack[slack > 0]).sum()
            if abs(gradient @ step) <= 1e-14 * objective:  # twice what is left to gain
                return weights, iteration, True
            weights = weights + step * line_search(weights, step, slack, rows @ step, self.C)
            slack = 1 - rows @ weights
        return weights, self.max_iter, False

    def _least_squares(self, rows: Matrix) -> tuple[Vector, int, bool]:
        """Take the same steps without forming the Hessian, which is slower and twice as precise."""
        weights, slack = np.zeros(rows.shape[1]), np.ones(rows.shape[0])
        root, before = math.sqrt(2 * self.C), math.inf
        for iteration in range(1, self.max_iter + 1):
            # The objective is half the squared length of these residuals.
            residuals = np.concatenate([root * slack[slack > 0], -weights])
            if (length := residuals @ residuals) >= (1 - 1e-14) * before:
                return weights, iteration, True
            slopes = np.vstack([root * rows[slack > 0].toarray(), np.eye(len(weights))])
            scale = np.abs(slopes).max(axis=0)
            # What dependent columns differ by in their last digits is rounding, and is not fitted.
            step = np.linalg.lstsq(slopes / scale, residuals, rcond=1e-12)[0] / scale
            if step.any():
                weights = weights + step * line_search(weights, step, slack, rows @ step, self.C)
            slack, before = 1 - rows @ weights, length
        return weights, self.max_iter, False

    def _scores(self, X: Matrix) -> Vector:
        return np.asarray(X @ self.coef_[0] + self.intercept_[0])


def line_search(weights: Vector, step: Vector, slack: Vector, gain: Vector, C: float) -> float:
    """Return the multiple of `step` that minimises the objective.

    `slack` is 1 - y w.x for each row and `gain` is y step.x. The slope along the step is increasing
    and piecewise linear; its root is found by Newton's method, kept within a bracket.
    """
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(50):
        left = slack - length * gain
        inside = gain * (left > 0)
        slope = (weights + length * step) @ step - 2 * C * (left @ inside)
        root = length - float(slope / (step @ step + 2 * C * (inside @ inside)))
        if abs(root - length) <= 1e-12 * length:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length = root if low < root < high else (low + high) / 2
    return length
