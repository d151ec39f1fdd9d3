"""The dense network's training on a CPU without bfloat16: float32 weights, integer products."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibound.models._kernels import adam, simd
from calibound.models._kernels.adam import STRIP, Trained
from calibound.models._kernels.fixed_point_kernel import (
    LENGTH,
    PANEL,
    Floats,
    Numbers,
    descend,
    multiply,
    to_panels,
)
from calibound.models._kernels.simd import compiled, if_above, inlined, load, store
from calibound.models.base import Vector
from calibound.models.network import PROBABILITY_FLOOR, Network

LARGEST_LOSS = -math.log(PROBABILITY_FLOOR)


class _State(NamedTuple):
    """The layers. Units that pad the last panel are zero, and stay so."""

    first: Trained
    biases: Trained
    last: Trained
    last_bias: Trained


def train(model: Network, X: Floats, positive: NDArray[np.bool_]) -> None:
    """Fit `model` to C-ordered rows."""
    inputs, units, random = X.shape[1], model.hidden_units, model._start(X.shape[1])
    extra, spare = (0, -inputs % PANEL), (0, -units % PANEL)
    rows = np.pad(X, [(0, 0), extra]) if any(extra) else X
    first = np.pad(model.coefs_[0].astype(np.float32), [extra, spare])
    layers = (
        to_panels(first, np.arange(len(first))),
        np.pad(model.intercepts_[0], spare),
        np.pad(model.coefs_[1][:, 0], spare),
        np.repeat(model.intercepts_[1], STRIP),
    )
    state = _State(*(adam.begin(layer, np.float32) for layer in layers))
    signs, starts = np.where(positive, 1.0, -1.0), range(0, len(X), model.batch_size)

    def epoch(order: Numbers) -> float:
        steps = len(model.loss_curve_) * len(starts) + np.arange(1.0, len(starts) + 1)
        rates = adam.corrected(model.learning_rate_init, steps)
        batches = zip(np.split(order, starts[1:]), rates, strict=True)
        return sum(_step(rows, signs, *each, state, float(model.alpha)) for each in batches) / len(
            X
        )

    converged = model._train(len(X), random, epoch)
    first, biases, last, last_bias = (layer.weights for layer in state)
    model.coefs_ = [np.concatenate(first, axis=1)[:inputs, :units], last[:units, np.newaxis]]
    model.intercepts_, model.converged_ = [biases[:units], last_bias[:1]], converged


@inlined
def _score(hidden: Floats, row: int, state: _State) -> float:
    """Turn a row of products into activations, which keep any NaN, and return its score."""
    score = load(state.last.weights, 0, PANEL) * 0
    for unit in range(0, hidden.shape[1], PANEL):
        at = row * hidden.shape[1] + unit
        inputs = load(hidden, at, PANEL) + load(state.biases.weights, unit, PANEL)
        store(hidden, at, if_above(0, inputs, 0, inputs))
        score = score + load(hidden, at, PANEL) * load(state.last.weights, unit, PANEL)
    return float(simd.total(score) + state.last_bias.weights[0])


@compiled
def _step(
    X: Floats, signs: Vector, batch: Numbers, rate: float, state: _State, alpha: float
) -> float:
    """Train on a batch of rows, and return its summed penalised loss."""
    hidden, norm = multiply(X, batch, state.first.weights)
    loss, errors, penalty = 0.0, np.empty(len(batch)), alpha / len(batch)
    for i, row in enumerate(batch):
        margin = signs[row] * _score(hidden, i, state)
        own = np.logaddexp(0.0, -margin)
        loss += LARGEST_LOSS if own > LARGEST_LOSS else own
        errors[i] = -signs[row] / (1 + math.exp(min(margin, 40))) / len(batch)

    # Rows whose error would round to zero beside the largest are left out; that one never is.
    telling = np.flatnonzero(~(np.abs(errors) < np.abs(errors).max() / (2 * LENGTH)))
    width, height = hidden.shape[1], len(telling) + len(telling) % 2
    spread = np.empty((width // PANEL, height, PANEL), np.float32)
    spread[:, -1] = 0
    for unit in range(0, width, STRIP):
        weight = load(state.last.weights, unit, STRIP)
        norm += simd.total(weight * weight)
        bias_slope, slope = weight * 0, penalty * weight
        for j, kept in enumerate(telling):
            active = load(hidden, kept * width + unit, STRIP)
            error = if_above(active, 0, errors[kept] * weight, 0)
            store(spread, (unit // PANEL * height + j) * PANEL + unit % PANEL, error)
            bias_slope, slope = bias_slope + error, slope + errors[kept] * active
        adam.move(state.biases, unit, bias_slope, rate)
        adam.move(state.last, unit, slope, rate)
    adam.move(state.last_bias, 0, errors.sum(), rate)
    descend(to_panels(X, batch[telling]), spread, state.first, rate, penalty)
    return loss + alpha / 2 * norm
