"""The Gaussian kernel between sparse rows and a fixed set of points."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibound.models._kernels import simd
from calibound.models._kernels.simd import compiled, load, store
from calibound.models.base import Matrix, Vector

BLOCK = 16  # points whose products with a row are summed in registers
# A distance taken as |a|^2 + |b|^2 - 2 a.b costs the kernel as many digits as gamma |b|^2 has.
FARTHEST = 1e6


class Rows(NamedTuple):
    """A CSR matrix, with the squared length of each row."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    values: Vector
    lengths: Vector


class Points(NamedTuple):
    """Points as the columns of a dense matrix, padded with zeros to whole blocks."""

    coordinates: Vector
    lengths: Vector
    gamma: float
    far: bool = False  # from zero, as timestamps are, so that coordinates must be subtracted


def as_rows(X: Matrix) -> Rows:
    """Prepare a CSR matrix as the first argument of the kernel."""
    lengths = X.power(2) @ np.ones(X.shape[1])
    return Rows(X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data.copy(), lengths)


def as_points(X: Matrix, gamma: float) -> Points:
    """Prepare a CSR matrix as the second argument of the kernel."""
    lengths = padded(X.power(2) @ np.ones(X.shape[1]))
    coordinates = simd.aligned_zeros((X.shape[1], len(lengths)), np.float64)
    coordinates[X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))] = X.data
    return Points(coordinates, lengths, gamma, bool(gamma * lengths.max(initial=0) > FARTHEST))


def padded(values: Vector, fill: float = 0.0) -> Vector:
    """Extend an array with one number for each point to whole blocks."""
    result = simd.aligned_zeros((len(values) + -len(values) % BLOCK,), np.float64)
    result[: len(values)], result[len(values) :] = values, fill
    return result


@compiled
def _subtracting(rows: Rows, row: int, points: Points, out: NDArray[Any]) -> None:
    """Do as `kernel_row` does, at the cost of visiting the row's zeros too."""
    values, count = np.zeros(len(points.coordinates)), len(points.lengths)
    for k in range(rows.starts[row], rows.starts[row + 1]):
        values[rows.columns[k]] = rows.values[k]
    for block in range(0, count, BLOCK):
        step = load(points.coordinates, block, BLOCK) - values[0]
        distance = step * step
        for column in range(1, len(values)):
            step = load(points.coordinates, column * count + block, BLOCK) - values[column]
            distance = distance + step * step
        store(out, block, simd.exp(-points.gamma * distance))


@compiled
def kernel_row(rows: Rows, row: int, points: Points, out: NDArray[Any]) -> None:
    """Write exp(-gamma |row - point|^2) for every point into `out`."""
    if points.far:
        _subtracting(rows, row, points, out)
        return
    count = len(points.lengths)
    for block in range(0, count, BLOCK):
        distance = rows.lengths[row] + load(points.lengths, block, BLOCK)
        for k in range(rows.starts[row], rows.starts[row + 1]):
            coordinate = load(points.coordinates, rows.columns[k] * count + block, BLOCK)
            distance = distance - 2 * rows.values[k] * coordinate
        store(out, block, simd.exp(-points.gamma * distance))


@compiled
def kernel_sums(rows: Rows, points: Points, weights: Vector) -> Vector:
    """Return the kernel matrix times padded `weights`, without ever holding the matrix."""
    sums, kernel = np.zeros(len(rows.lengths)), np.empty(len(weights))
    for row in range(len(sums)):
        kernel_row(rows, row, points, kernel)
        for block in range(0, len(weights), BLOCK):
            sums[row] += simd.total(load(kernel, block, BLOCK) * load(weights, block, BLOCK))
    return sums
