"""The linear SVM on wide, dense rows, solved to its optimum by Newton's method.

Nearly all of the work is the Hessian, so that is built in single precision, once for all targets,
and afterwards corrected by the rows that enter or leave the margin. Its rounding only steers the
steps: gradient, step length and stopping rule are in double precision, and so is the optimum.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from calibound.models.base import Matrix, Vector
from calibound.models.dense import DenseClassifier
from calibound.models.linear_svm import line_search

PRODUCT_BLOCK = 1024  # rows; enough for a matrix product to reach full speed
CACHE_BLOCK = 16  # rows that stay in a processor's cache once converted to double precision


@dataclass(kw_only=True, eq=False)
class DenseLinearSVM(DenseClassifier):
    """`LinearSVM` for embeddings: the minimiser of `LinearSVC`'s objective."""

    C: float = 1.0
    max_iter: int = 200

    def _share(self, X: Matrix) -> "_Hessian":
        self._require_positive("C", "max_iter")
        return _Hessian(X, self.C, np.float32)

    def _fit_shared(self, shared: "_Hessian", positive: NDArray[np.bool_]) -> None:
        X, hessian, signs = shared.X, shared.copy(), np.where(positive, 1.0, -1.0)
        weights, slack = np.zeros(X.shape[1] + 1), np.ones(len(X))
        self.n_iter_, converged, before = 0, False, np.inf
        while not converged and self.n_iter_ < self.max_iter:
            self.n_iter_ += 1
            loss = np.maximum(slack, 0)
            gradient = weights - 2 * self.C * _weighted_sum(X, signs * loss)
            moved = hessian.select(slack > 0)
            step = hessian.solve(-gradient)
            # With the same rows inside the margin, a true Hessian would have finished the job.
            stalled = step is None or (not moved and -gradient @ step > before / 100)
            if stalled and hessian.single:
                hessian = _Hessian(X, self.C, np.float64)
                hessian.select(slack > 0)
                step = hessian.solve(-gradient)
            if step is None:
                raise FloatingPointError(
                    "The features are too large to solve for. Standardize them."
                )
            before = float(-gradient @ step)  # twice what is left to gain
            converged = before <= 1e-14 * (weights @ weights / 2 + self.C * loss @ loss)
            if not converged:
                gain = signs * _scores(X, step)
                length = line_search(weights, step, slack, gain, self.C)
                weights, slack = weights + length * step, slack - length * gain
        self.coef_, self.intercept_ = weights[np.newaxis, :-1], weights[-1:]
        self.converged_ = bool(converged)

    def _scores(self, X: Matrix) -> Vector:
        return _scores(X, np.append(self.coef_, self.intercept_))


def _blocks(rows: NDArray[np.intp], size: int) -> Iterator[NDArray[np.intp]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _scores(X: Matrix, weights: Vector) -> Vector:
    """Return [X 1] @ weights in double precision, without a double-precision copy of X."""
    return np.asarray(np.einsum("ij,j->i", X, weights[:-1]) + weights[-1])


def _weighted_sum(X: Matrix, factors: Vector) -> Vector:
    """Return factors @ [X 1] likewise, skipping the rows whose factor is zero."""
    total = np.zeros(X.shape[1])
    for rows in _blocks(np.flatnonzero(factors), CACHE_BLOCK):
        total += factors[rows] @ X[rows]
    return np.append(total, factors.sum())


class _Hessian:
    """The objective's Hessian for a set of rows inside the margin, at first all of them.

    It is held for centred rows, since the large mean of ReLU outputs would use up the digits of
    single precision. The centred problem's intercept is the true one plus mean . weights.
    """

    def __init__(self, X: Matrix, C: float, dtype: type[np.floating[Any]]) -> None:
        self.X, self.C, self.single = X, C, dtype is np.float32
        self.mean = X.mean(axis=0, dtype=np.float64).astype(dtype)
        intercept = np.append(-self.mean, dtype(1))
        self.matrix = np.outer(intercept, intercept).T  # in LAPACK's order; its lower half is kept
        self.matrix[np.diag_indices(X.shape[1])] += 1
        self.inside = np.zeros(len(X), np.bool_)
        self.select(~self.inside)

    def copy(self) -> "_Hessian":
        other = copy(self)
        other.matrix = self.matrix.copy(order="F")
        return other

    def select(self, inside: NDArray[np.bool_]) -> bool:
        """Change the set of rows, and say whether it was another."""
        if np.array_equal(inside, self.inside):
            return False
        self._add(np.flatnonzero(inside & ~self.inside), 2 * self.C)
        self._add(np.flatnonzero(self.inside & ~inside), -2 * self.C)
        self.inside = inside
        cholesky = linalg.get_lapack_funcs("potrf", [self.matrix])
        factor, failed = cholesky(self.matrix, lower=True, clean=False)
        self.factor = None if failed or not np.isfinite(factor.trace()) else factor
        return True

    def _add(self, rows: NDArray[np.intp], factor: float) -> None:
        syrk = linalg.get_blas_funcs("syrk", [self.matrix])
        for chosen in _blocks(rows, PRODUCT_BLOCK):
            block = np.ones((len(chosen), len(self.matrix)), self.matrix.dtype)
            np.subtract(self.X[chosen], self.mean, out=block[:, :-1])
            self.matrix = syrk(factor, block.T, 1, self.matrix, lower=True, overwrite_c=True)

    def solve(self, vector: Vector) -> Vector | None:
        """Divide by the Hessian. Return None if rounding has left it without an inverse."""
        if self.factor is None:
            return None
        centred = vector - np.append(self.mean, 0) * vector[-1]
        result = linalg.cho_solve(
            (self.factor, True), centred.astype(self.factor.dtype), check_finite=False
        ).astype(np.float64)
        result[-1] -= self.mean @ result[:-1]
        return np.asarray(result)
