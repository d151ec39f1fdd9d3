"""The Gaussian kernel, and the dual of its SVM by sequential minimal optimisation.

Sparse or short rows are taken one at a time by compiled code, whose result does not depend on how
the points are held. Wide, dense rows are taken many at a time, by a matrix product.

The working pair is chosen by the second-order rule of Fan, Chen and Lin (2005), as in LIBSVM, and
the stopping rule is the same. So is the single precision of stored kernel values, which matters
when unscaled features put them all near 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray
from scipy import sparse

from calibound.models._kernels import simd
from calibound.models._kernels.simd import compiled, if_above, inlined, load, store
from calibound.models.base import Matrix, Vector

BLOCK = 16  # points whose products with a row are summed in registers
# A distance taken as |a|^2 + |b|^2 - 2 a.b costs the kernel as many digits as gamma |b|^2 has.
FARTHEST = 1e6
_RARE = 0.1  # where a row's columns hold fewer non-zeros than this, their zeros are not stored


class Rows(NamedTuple):
    """A CSR matrix, with the squared length of each row."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    values: Vector
    lengths: Vector


class Points(NamedTuple):
    """Points as the columns of a matrix, padded with zeros to whole blocks.

    The matrix is `coordinates`, or `transposed` if it is mostly zeros, or `far` if the points lie
    so far from zero, as timestamps do, that they must be subtracted. The other two are None, so
    only the code for one is compiled.
    """

    lengths: Vector
    gamma: float
    coordinates: Vector | None = None
    transposed: Rows | None = None
    far: Vector | None = None


def squared_lengths(X: Matrix) -> Vector:
    """Return the squared length of each row of an array or a CSR matrix."""
    if isinstance(X, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    return _sums_of_squares(X.indptr.astype(np.uint64), np.ascontiguousarray(X.data, np.float64))


def as_rows(X: Matrix) -> Rows:
    """Prepare a CSR matrix as the first argument of the kernel."""
    columns = X.indices.view(np.uint32) if X.indices.itemsize == 4 else X.indices
    columns = np.require(columns, np.uint32, ("C", "W"))
    values = np.require(X.data, float, ("C", "W"))
    return Rows(X.indptr.astype(np.uint64), columns, values, squared_lengths(X))


def as_points(X: Matrix, gamma: float) -> Points:
    """Prepare a CSR matrix as the second argument of the kernel."""
    lengths, (count, width) = padded(squared_lengths(X)), X.shape
    far = bool(gamma * lengths.max(initial=0) > FARTHEST)
    filled = np.bincount(X.indices)
    rare = filled @ filled < _RARE * count * X.nnz or count * width > max(2**23, 32 * X.nnz)
    if rare and not far:
        return Points(lengths, gamma, transposed=as_rows(X.T.tocsr()))
    coordinates = simd.aligned_zeros((width, len(lengths)), np.float64)
    coordinates[X.indices, np.repeat(np.arange(count), np.diff(X.indptr))] = X.data
    return Points(lengths, gamma, far=coordinates) if far else Points(lengths, gamma, coordinates)


def dense_kernel(X: Matrix, points: Matrix, lengths: Vector, gamma: float) -> Matrix:
    """Return the kernel between dense rows and dense points, which have these squared lengths."""
    exponents = np.multiply(X, 2 * gamma, dtype=np.float64) @ points.T
    exponents -= gamma * lengths
    exponents -= gamma * squared_lengths(X)[:, np.newaxis]
    return np.exp(exponents, out=exponents)


def padded(values: Vector, fill: float = 0.0) -> Vector:
    """Extend an array with one number for each point to whole blocks."""
    result = simd.aligned_zeros((len(values) + -len(values) % BLOCK,), np.float64)
    result[: len(values)], result[len(values) :] = values, fill
    return result


@compiled
def _sums_of_squares(starts: NDArray[np.uint64], values: Vector) -> Vector:
    sums = np.empty(len(starts) - 1)
    for row in range(len(sums)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * values[k]
        sums[row] = total
    return sums


def _scattering(rows: Rows, row: int, points: Any, out: NDArray[Any]) -> None:
    """Visit only the points that share a column with the row."""
    starts, owners, coordinates, _ = points.transposed
    distances = np.empty(len(points.lengths))
    for block in range(0, len(distances), BLOCK):
        store(distances, block, rows.lengths[row] + load(points.lengths, block, BLOCK))
    for k in range(rows.starts[row], rows.starts[row + 1]):
        column, twice = rows.columns[k], 2 * rows.values[k]
        for at in range(starts[column], starts[column + 1]):  # one lane, to round as many do
            distance = load(distances, owners[at], 1) - twice * load(coordinates, at, 1)
            store(distances, owners[at], distance)
    for block in range(0, len(out), BLOCK):
        store(out, block, simd.exp(-points.gamma * load(distances, block, BLOCK)))


def _subtracting(rows: Rows, row: int, points: Any, out: NDArray[Any]) -> None:
    """Visit the row's zeros too."""
    values, count = np.zeros(len(points.far)), len(points.lengths)
    for k in range(rows.starts[row], rows.starts[row + 1]):
        values[rows.columns[k]] = rows.values[k]
    for block in range(0, len(out), BLOCK):
        step = load(points.far, block, BLOCK) - values[0]
        distance = step * step
        for column in range(1, len(values)):
            step = load(points.far, column * count + block, BLOCK) - values[column]
            distance = distance + step * step
        store(out, block, simd.exp(-points.gamma * distance))


def _multiplying(rows: Rows, row: int, points: Any, out: NDArray[Any]) -> None:
    count = len(points.lengths)
    for block in range(0, len(out), BLOCK):
        distance = rows.lengths[row] + load(points.lengths, block, BLOCK)
        for k in range(rows.starts[row], rows.starts[row + 1]):
            coordinate = load(points.coordinates, rows.columns[k] * count + block, BLOCK)
            distance = distance - 2 * rows.values[k] * coordinate
        store(out, block, simd.exp(-points.gamma * distance))


def _kernel_row(rows: Rows, row: int, points: Any, out: NDArray[Any]) -> None:
    """In a kernel, this is the way that suits the type of `points`."""


@overload(_kernel_row, jit_options={"error_model": "numpy"})  # type: ignore[untyped-decorator]
def _choose(rows: Rows, row: int, points: Any, out: NDArray[Any]) -> Any:
    ways = zip((_multiplying, _scattering, _subtracting), points.types[2:], strict=True)
    return next(way for way, matrix in ways if matrix != types.none)


@compiled
def kernel_row(rows: Rows, row: int, points: Points, out: NDArray[Any]) -> None:
    """Write exp(-gamma |row - point|^2) into `out`, for as many blocks of points as it holds."""
    _kernel_row(rows, row, points, out)


@compiled
def kernel_sums(rows: Rows, points: Points, weights: Vector) -> Vector:
    """Return the kernel matrix times padded `weights`, without ever holding the matrix."""
    sums, kernel = np.zeros(len(rows.lengths)), np.empty(len(weights))
    for row in range(len(sums)):
        _kernel_row(rows, row, points, kernel)
        for block in range(0, len(weights), BLOCK):
            sums[row] += simd.total(load(kernel, block, BLOCK) * load(weights, block, BLOCK))
    return sums


@compiled
def squared_norm(rows: Rows, points: Points, weights: Vector) -> float:
    """Return weights @ kernel matrix @ weights, where the points are the rows, from half of it."""
    norm, kernel = 0.0, np.empty(len(weights))
    for row in range(len(rows.lengths)):
        own = row - row % BLOCK
        _kernel_row(rows, row, points, kernel[: own + BLOCK])
        sums = load(kernel, own, BLOCK) * load(weights, own, BLOCK) / 2
        for block in range(0, own, BLOCK):
            sums = sums + load(kernel, block, BLOCK) * load(weights, block, BLOCK)
        norm += 2 * weights[row] * simd.total(sums)
    return norm


CACHE_BYTES = 2**24  # for rows of up to 16 non-zeros; longer ones get up to 12 times as much
PART = 2048  # rows of a dense table that are solved for together, at most
_CORRECTED = 128  # rows whose changes correct the residuals in one matrix product
_LANES = np.arange(float(BLOCK))
FLAT = 1e-12  # stands in for a curvature that rounding has made zero


class Solution(NamedTuple):
    """The score of x is `intercept` plus the sum of `weights[i] * kernel(row i, x)`."""

    weights: Vector
    intercept: float
    iterations: int
    converged: bool


class _State(NamedTuple):
    weights: Vector  # label times multiplier
    lowest: Vector
    highest: Vector
    residuals: Vector  # label minus score without intercept
    can_rise: Vector  # 0 where the weight may rise, else minus infinity
    can_fall: Vector


class _Cache(NamedTuple):
    kernels: NDArray[np.float32]
    slot_of: NDArray[np.intp]
    row_in: NDArray[np.intp]
    next_slot: NDArray[np.intp]


def solve(X: Matrix, signs: Vector, *, C: float, gamma: float, tol: float) -> Solution:
    """Train on the rows of a CSR matrix or an array, with labels -1 and 1."""
    state = _state(np.zeros(len(signs)), np.minimum(C * signs, 0), np.maximum(C * signs, 0), signs)
    way = _by_parts if isinstance(X, np.ndarray) else _at_once
    iterations, converged = way(X, state, gamma, float(tol), max(10**7, 100 * len(signs)))
    free = (state.can_rise == 0) & (state.can_fall == 0)
    if free.any():
        intercept = state.residuals[free].mean()
    else:
        ends = (state.residuals + state.can_rise).max(), (state.residuals - state.can_fall).min()
        intercept = sum(ends) / 2
    return Solution(state.weights, float(intercept), iterations, converged)


def _state(weights: Vector, lowest: Vector, highest: Vector, residuals: Vector) -> _State:
    can_rise = padded(np.where(weights < highest, 0, -np.inf), -np.inf)
    can_fall = padded(np.where(weights > lowest, 0, -np.inf), -np.inf)
    return _State(weights, lowest, highest, padded(residuals), can_rise, can_fall)


def _at_once(X: Matrix, state: _State, gamma: float, tol: float, limit: int) -> tuple[int, bool]:
    """Choose each pair among all rows, and compute a row of the kernel when it is needed."""
    count = X.shape[0]
    room = CACHE_BYTES * min(max(X.nnz // (16 * count), 1), 12)
    slots = min(count, max(64, room // (4 * count)))
    kernels = simd.aligned_zeros((slots, len(state.residuals)), np.float32)
    cache = _Cache(kernels, np.full(count, -1), np.full(slots, -1), np.zeros(1, np.intp))
    rows, points = as_rows(X), as_points(X, gamma)
    iterations, converged = 0, False
    while not converged and iterations < limit:
        steps = _descend(rows, points, state, cache, tol, 10_000)  # then heed Ctrl-C
        iterations, converged = iterations + steps, steps < 10_000
    return iterations, converged


def _by_parts(X: Matrix, state: _State, gamma: float, tol: float, limit: int) -> tuple[int, bool]:
    """Solve for the rows that violate optimality most, correct all residuals, and repeat.

    The kernel then comes in blocks, from matrix products, and none of it is kept.
    """
    count, lengths, unused = len(X), squared_lengths(X), sparse.csr_array((1, 1))
    rows, points = as_rows(unused), as_points(unused, gamma)
    iterations, size, recent = 0, PART // 8, np.empty(0, np.intp)
    while iterations < limit:
        rising = (state.residuals + state.can_rise)[:count]
        falling = (state.residuals - state.can_fall)[:count]
        if (gap := rising.max() - falling.min()) < tol:
            return iterations, True
        if whole := count <= 2 * size:
            part = np.arange(count)
        else:  # the last part's worst rows stay in, or the two would undo each other's work
            half = size // 4
            worst = np.r_[
                np.argpartition(-rising, half)[:half], np.argpartition(falling, half)[:half]
            ]
            part, recent = np.union1d(worst, recent), worst
        inner, chosen = _state(*(array[part] for array in state[:4])), X[part]
        kernels = simd.aligned_zeros((len(part), len(inner.residuals)), np.float32)
        kernels[:, : len(part)] = dense_kernel(chosen, chosen, lengths[part], gamma)
        slots = np.arange(len(part))
        cache = _Cache(kernels, slots, slots, np.zeros(1, np.intp))
        enough = tol if whole else max(tol, gap / 10)
        iterations += _descend(rows, points, inner, cache, enough, 100 * len(part))
        changes = inner.weights - state.weights[part]
        moved = np.flatnonzero(changes)
        for start in range(0, 0 if whole else len(moved), _CORRECTED):
            some = moved[start : start + _CORRECTED]
            block = dense_kernel(chosen[some], X, lengths, gamma).astype(np.float32)
            state.residuals[:count] -= np.einsum("i,ij->j", changes[some], block)
        for array, solved in zip(state, inner, strict=True):
            array[part] = solved[: len(part)]
        size = min(2 * size, PART)
    return iterations, False


@inlined
def _kernel(rows: Rows, row: int, points: Points, cache: _Cache, keep: int) -> NDArray[np.float32]:
    """Return a row of the kernel matrix, evicting the oldest stored row other than `keep`."""
    if cache.slot_of[row] < 0:
        slot = cache.next_slot[0]
        if cache.row_in[slot] == keep:
            slot = (slot + 1) % len(cache.row_in)
        if cache.row_in[slot] >= 0:
            cache.slot_of[cache.row_in[slot]] = -1
        cache.slot_of[row], cache.row_in[slot] = slot, row
        cache.next_slot[0] = (slot + 1) % len(cache.row_in)
        _kernel_row(rows, row, points, cache.kernels[slot])
    kernel: NDArray[np.float32] = cache.kernels[cache.slot_of[row]]
    return kernel


@inlined
def _ahead(leaders: Any, merits: Any, block: int) -> Any:
    """Update each lane's largest merit, and the last block in which the lane had it."""
    best, blocks = leaders
    return if_above(best, merits, best, merits), if_above(best, merits, blocks, block)


@inlined
def _winner(leaders: Any) -> int:
    """Return the last row that has the largest merit."""
    best, blocks = leaders
    return int(
        simd.largest(if_above(simd.largest(best), best, -1, blocks + load(_LANES, 0, BLOCK)))
    )


@inlined
def _move(state: _State, row: int, change: float) -> None:
    """Change a weight, landing exactly on a limit that the change reaches."""
    if change >= state.highest[row] - state.weights[row]:
        state.weights[row] = state.highest[row]
    elif change <= state.lowest[row] - state.weights[row]:
        state.weights[row] = state.lowest[row]
    else:
        state.weights[row] += change
    state.can_rise[row] = 0 if state.weights[row] < state.highest[row] else -np.inf
    state.can_fall[row] = 0 if state.weights[row] > state.lowest[row] else -np.inf


@compiled
def _descend(
    rows: Rows, points: Points, state: _State, cache: _Cache, tol: float, limit: int
) -> int:
    """Move weight between pairs of rows until none violates optimality by `tol`; count steps."""
    weights, lowest, highest, residuals, can_rise, can_fall = state
    zeros = 0 * load(_LANES, 0, BLOCK)
    rising = nobody = zeros - np.inf, zeros
    for block in range(0, len(residuals), BLOCK):
        rising = _ahead(rising, load(residuals, block, BLOCK) + load(can_rise, block, BLOCK), block)
    for iteration in range(limit):
        i = _winner(rising)
        top = residuals[i]
        first = _kernel(rows, i, points, cache, i)
        widest, falling, rising = zeros, nobody, nobody
        for block in range(0, len(residuals), BLOCK):
            gap = top - load(residuals, block, BLOCK) + load(can_fall, block, BLOCK)
            widest = if_above(gap, widest, gap, widest)
            bend = 2 - 2 * simd.double(load(first, block, BLOCK))
            merit = if_above(gap, 0, gap * gap / if_above(bend, 0, bend, FLAT), -1)
            falling = _ahead(falling, merit, block)
        if simd.largest(widest) < tol:
            return iteration
        j = _winner(falling)
        second = _kernel(rows, j, points, cache, i)
        curvature = 2 - 2 * np.float64(first[j])
        step = (top - residuals[j]) / (curvature if curvature > 0 else FLAT)
        step = min(step, highest[i] - weights[i], weights[j] - lowest[j])
        _move(state, i, step)
        _move(state, j, -step)
        for block in range(0, len(residuals), BLOCK):
            change = simd.double(load(first, block, BLOCK)) - load(second, block, BLOCK)
            residual = load(residuals, block, BLOCK) - step * change
            store(residuals, block, residual)
            rising = _ahead(rising, residual + load(can_rise, block, BLOCK), block)
    return limit
