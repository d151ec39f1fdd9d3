"""Matrices of features, dense or sparse, in the one form that this package computes with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError


def dense(values: Any) -> NDArray[np.float64]:
    """Return an array, or a SciPy sparse array, as a NumPy array of floats."""
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, dtype=np.float64)


def matrix(X: Any) -> Any:
    """Return rows as a CSR or NumPy array of floats. A memory map is not read into memory."""
    try:
        rows = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("X must hold numbers. Encode its categorical columns first.") from None
    if rows.ndim != 2 or 0 in rows.shape:
        raise InputError(f"X must be a matrix with rows and columns, not of shape {rows.shape}.")
    return rows


def squared_lengths(X: Any) -> NDArray[np.float64]:
    """Return each row's squared Euclidean length."""
    rows = matrix(X)
    if hasattr(rows, "multiply"):
        squares = dense(rows.astype(np.float64).multiply(rows).sum(axis=1)).ravel()
    else:
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    if not np.isfinite(squares).all():
        raise InputError("X holds NaN or infinity. Drop or fill those values.")
    return squares
