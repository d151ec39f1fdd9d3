"""The linear SVM's passes over its rows, which may be dense or sparse and are never copied.

Every row ends with a 1 that is not stored, so a vector has one entry more than there are columns.
Sums are in double precision, also where the rows are in single.
"""

from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from calibound.models._kernels import simd
from calibound.models._kernels.simd import Function, compiled, load, store
from calibound.models.base import Matrix, Vector

Chosen: TypeAlias = NDArray[np.intp]  # row numbers
_LANES = 16


class Rows(NamedTuple):
    """A CSR matrix. Dense rows have no `columns`, since their values fill all in turn."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    values: NDArray[Any]
    width: int


def as_rows(X: Matrix) -> Rows:
    """Prepare a C-ordered array or a CSR matrix for the passes."""
    count, width = X.shape
    if isinstance(X, np.ndarray):
        starts = np.arange(count + 1, dtype=np.uint64) * np.uint64(width)
        return Rows(starts, np.empty(0, np.uint32), X.ravel(), width)
    columns = X.indices.view(np.uint32) if X.indices.itemsize == 4 else X.indices.astype(np.uint32)
    return Rows(X.indptr.astype(np.uint64), columns, np.ascontiguousarray(X.data), width)


def _per_row(function: Function) -> Function:
    """Inline a helper without counting references, which would cost more than a short row."""
    return cast(Function, register_jitable(forceinline=True, _nrt=False)(function))


@_per_row
def _dot(rows: Rows, row: int, vector: Vector) -> float:
    starts, columns, values, width = rows
    start, stop, total = starts[row], starts[row + 1], 0.0
    if len(columns):
        one, other = np.uint64(1), 0.0  # two sums, as each addition waits for the one before
        while start + one < stop:
            total += values[start] * vector[columns[start]]
            other += values[start + one] * vector[columns[start + one]]
            start += one + one
        total += other + (values[start] * vector[columns[start]] if start < stop else 0.0)
    else:
        first, count = np.intp(start), np.intp(stop - start)
        whole = count - count % _LANES
        if whole:
            sums = load(values, first, _LANES) * load(vector, 0, _LANES)
            for at in range(_LANES, whole, _LANES):
                sums = sums + load(values, first + at, _LANES) * load(vector, at, _LANES)
            total = simd.total(sums)
        for k in range(np.uint64(whole), stop - start):
            total += values[start + k] * vector[k]
    return float(total + vector[width])


@_per_row
def _add(rows: Rows, row: int, factor: float, out: Vector) -> None:
    starts, columns, values, width = rows
    start, stop = starts[row], starts[row + 1]
    if len(columns):
        for k in range(start, stop):
            out[columns[k]] += factor * values[k]
    else:
        first, count = np.intp(start), np.intp(stop - start)
        whole = count - count % _LANES
        for at in range(0, whole, _LANES):
            part = factor * simd.double(load(values, first + at, _LANES))
            store(out, at, load(out, at, _LANES) + part)
        for k in range(np.uint64(whole), stop - start):
            out[k] += factor * values[start + k]
    out[width] += factor


@compiled
def products(rows: Rows, vector: Vector, out: Vector) -> Vector:
    """Fill `out` with each row's product with `vector`."""
    for row in range(len(out)):
        out[row] = _dot(rows, row, vector)
    return out


@compiled
def add_rows(rows: Rows, chosen: Chosen, factors: Vector, out: Vector) -> Vector:
    """Add each chosen row, times its factor, to `out`."""
    for at in range(len(chosen)):
        _add(rows, chosen[at], factors[at], out)
    return out


@compiled
def add_curvature(rows: Rows, chosen: Chosen, factor: float, vector: Vector, out: Vector) -> Vector:
    """Add factor * X.T @ X @ vector to `out`, in one pass over the chosen rows X."""
    for at in range(len(chosen)):
        _add(rows, chosen[at], factor * _dot(rows, chosen[at], vector), out)
    return out


@compiled
def add_outer_products(rows: Rows, chosen: Chosen, factor: float, out: Vector) -> None:
    """Add factor * X.T @ X, for chosen sparse rows X, to the upper half of a C-ordered matrix."""
    starts, columns, values, width = rows
    for at in range(len(chosen)):
        start, stop = starts[chosen[at]], starts[chosen[at] + 1]
        for k in range(start, stop):
            column, value = columns[k], factor * values[k]
            for other in range(k, stop):
                out[column, columns[other]] += value * values[other]
            out[column, width] += value
    out[width, width] += factor * len(chosen)


@compiled
def sweep(
    rows: Rows,
    order: Chosen,
    signs: Vector,
    rates: Vector,
    C: float,
    losses: Vector,
    weights: Vector,
) -> float:
    """Do one round of coordinate descent on the dual, and return the squared errors that it met.

    `weights` is kept at 2 C times the sum of the rows, each times its sign and its entry in
    `losses`. At the optimum that entry is the row's slack, or 0 if the slack is negative.
    """
    errors = 0.0
    for at in range(len(order)):
        row = order[at]
        error = 1 - signs[row] * _dot(rows, row, weights) - losses[row]
        if error > 0 or losses[row] > 0:
            change = max(rates[row] * error, -losses[row])
            _add(rows, row, 2 * C * signs[row] * change, weights)
            losses[row] += change
            errors += error * error
    return errors


@compiled
def dense_scores(X: Matrix, weights: Vector, out: Vector) -> Vector:
    """Add X @ weights to `out`, column after column, so that it rounds as for sparse rows."""
    count, width = X.shape
    by_rows = count - count % 4 if X.strides[0] >= X.strides[1] else 0
    for row in range(0, by_rows, 4):  # four sums, as each addition must wait for the one before
        a = b = c = d = 0.0
        first, second, third, fourth = X[row], X[row + 1], X[row + 2], X[row + 3]
        for column in range(width):
            weight = weights[column]
            a, b = a + first[column] * weight, b + second[column] * weight
            c, d = c + third[column] * weight, d + fourth[column] * weight
        out[row], out[row + 1], out[row + 2], out[row + 3] = a, b, c, d
    for column in range(width):
        weight = weights[column]
        for rest in range(np.uint64(by_rows), np.uint64(count)):
            out[rest] += X[rest, column] * weight
    return out


@compiled
def line_search(weights: Vector, step: Vector, slack: Vector, gain: Vector, C: float) -> float:
    """Return the multiple of `step` that minimises the objective.

    `slack` is 1 - y w.x for each row and `gain` is y step.x. The slope along the step is increasing
    and piecewise linear; its root is found by Newton's method, kept within a bracket.
    """
    along = squared = 0.0
    for column in range(len(step)):
        along, squared = along + weights[column] * step[column], squared + step[column] ** 2
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(50):
        pull = bend = 0.0
        for row in range(len(slack)):
            left = slack[row] - length * gain[row]
            inside = gain[row] * (left > 0)
            pull, bend = pull + left * inside, bend + inside * inside
        slope = along + length * squared - 2 * C * pull
        root = length - slope / (squared + 2 * C * bend)
        if not abs(root - length) > 1e-12 * length:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        length = root if low < root < high else (low + high) / 2
    return length
