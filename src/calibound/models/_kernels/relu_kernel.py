"""Compiled training and prediction for the ReLU network, over the non-zeros of each row.

Hidden units are taken 64 at a time: such a tile's activations fit in registers, and its weights in
the nearest cache. Weights are an array [tile, slot, unit], with a slot for each input column, then
one for the biases and one for the output weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibound.models._kernels import adam, simd
from calibound.models._kernels.adam import STRIP, Trained
from calibound.models._kernels.simd import compiled, if_above, inlined, load, store
from calibound.models.base import Vector
from calibound.models.network import PROBABILITY_FLOOR

Array = NDArray[Any]
Rows = tuple[Array, Array, Array]  # a CSR matrix: row starts, columns, values
TILE = 64


class State(NamedTuple):
    """All that training changes.

    `idle` are weights that only the penalty moves; each stands for `copies` of them in the loss.
    """

    hidden: Trained
    output_bias: Trained
    idle: Trained
    copies: Array
    sums: Array  # room for one tile's gradients, zero between steps


@inlined
def _inputs(rows: Rows, row: int, weights: Array, tile: int, bias: int) -> Any:
    """Return one row's inputs to a tile of units; `tile` and `bias` are flat positions."""
    starts, columns, values = rows
    inputs = load(weights, bias, TILE)
    for k in range(starts[row], starts[row + 1]):
        inputs = inputs + values[k] * load(weights, tile + columns[k] * TILE, TILE)
    return inputs


@compiled
def forward(rows: Rows, chosen: Array, weights: Array, scores: Vector) -> None:
    """Add the hidden layer's output to the scores of the chosen rows."""
    size = weights[0].size
    for first in range(0, len(chosen), 256):
        for tile in range(0, weights.size, size):
            bias = tile + size - 2 * TILE
            for i in range(first, min(first + 256, len(chosen))):
                inputs = _inputs(rows, chosen[i], weights, tile, bias)
                output = if_above(inputs, 0, inputs, 0) * load(weights, bias + TILE, TILE)
                scores[i] += simd.total(output)


# Compiled apart, it would round differently in the process that compiles it than from the cache.
@inlined
def _backward(
    rows: Rows, chosen: Array, errors: Vector, state: State, penalty: float, rate: float
) -> float:
    """Take one Adam step on the hidden units; return the sum of squared weights before it.

    Let S[c, u] be the sum of error * x[c] over the rows on which unit u is active. The gradient of
    weight [c, u] is S[c, u] times the unit's output weight, and that of the output weight is the
    sum over c of S[c, u] * weight [c, u], the bias counting as a column of ones.
    """
    starts, columns, values = rows
    hidden, sums, weights = state.hidden, state.sums, state.hidden.weights
    bias, output = sums.size - 2 * TILE, sums.size - TILE
    norm = 0.0
    for tile in range(0, weights.size, sums.size):
        bias_sum = load(sums, bias, TILE)
        for i in range(len(chosen)):
            row = chosen[i]
            error = if_above(_inputs(rows, row, weights, tile, tile + bias), 0, errors[i], 0)
            bias_sum = bias_sum + error
            for k in range(starts[row], starts[row + 1]):
                at = columns[k] * TILE
                store(sums, at, load(sums, at, TILE) + values[k] * error)
        store(sums, bias, bias_sum)

        squared = load(sums, output, STRIP)
        for slot in range(0, output, TILE):
            decay = penalty if slot < bias else 0.0
            for unit in range(0, TILE, STRIP):
                at = slot + unit
                weight, summed = load(weights, tile + at, STRIP), load(sums, at, STRIP)
                store(sums, output + unit, load(sums, output + unit, STRIP) + summed * weight)
                if slot < bias:
                    squared = squared + weight * weight
                slope = summed * load(weights, tile + output + unit, STRIP) + decay * weight
                adam.move(hidden, tile + at, slope, rate)
        for at in range(output, sums.size, STRIP):
            weight = load(weights, tile + at, STRIP)
            squared = squared + weight * weight
            adam.move(hidden, tile + at, load(sums, at, STRIP) + penalty * weight, rate)
        sums[:] = 0
        norm += simd.total(squared)
    return norm


@compiled
def epoch(
    rows: Rows, positive: Array, order: Array, state: State, rates: Vector, size: int, alpha: float
) -> float:
    """Train on the rows in `order`, with a rate for each batch of `size`; return the mean loss."""
    loss = 0.0
    scores, errors, wrong = np.empty(size), np.empty(size), np.empty(size, np.intp)
    for step, rate in enumerate(rates):
        batch = order[step * size : (step + 1) * size]
        scores[:] = state.output_bias.weights[0]
        forward(rows, batch, state.hidden.weights, scores)
        count, slope = 0, 0.0
        for i, row in enumerate(batch):
            chance = 1 / (1 + math.exp(-scores[i]))
            right = chance if positive[row] else 1 - chance
            loss -= math.log(max(right, PROBABILITY_FLOOR))
            if right < 1:  # on unscaled features most rows saturate, and have no gradient
                wrong[count], errors[count] = row, (chance - positive[row]) / len(batch)
                slope += errors[count]
                count += 1
        penalty = alpha / len(batch)
        norm = _backward(rows, wrong[:count], errors, state, penalty, rate)
        adam.move(state.output_bias, 0, slope, rate)
        for at in range(0, len(state.copies), STRIP):
            weight = load(state.idle.weights, at, STRIP)
            norm += simd.total(load(state.copies, at, STRIP) * weight * weight)
            adam.move(state.idle, at, penalty * weight, rate)
        loss += alpha / 2 * norm
    return loss / len(order)
