"""Networks of one shape, stacked so that one kernel does a piece of work for all of them.

A GPU finishes one network's step sooner than Python can launch it. Every tensor here has the
network as its first axis, and nothing waits for the device.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from calibound.models.network import BETA_1, BETA_2, EPSILON, PROBABILITY_FLOOR, Network


def _product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Multiply stacks of matrices in the precision of `left`, and return float32."""
    if out is None:
        out = left.new_empty((*left.shape[:2], right.shape[2]), dtype=torch.float32)
    if left.dtype != torch.float32:
        return out.copy_(left @ right.to(left.dtype))
    if left.is_cpu and torch.get_num_threads() == 1:
        # Torch's BLAS is slower than NumPy's on AMD processors. With more threads, though, the two
        # libraries' pools would compete.
        np.matmul(left.numpy(), right.numpy(), out=out.numpy())
        return out
    return torch.bmm(left, right, out=out)


def stacked(models: Sequence[Network], device: torch.device) -> tuple[list[Tensor], list[Tensor]]:
    """Return the weights and the biases of `models`, layer by layer."""
    weights, biases = (
        [
            torch.from_numpy(np.array(layer, np.float32)).to(device)
            for layer in zip(*parts, strict=True)
        ]
        for parts in ([model.coefs_ for model in models], [model.intercepts_ for model in models])
    )
    return weights, biases


def forward(rows: Tensor, weights: list[Tensor], biases: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the hidden units and the scores."""
    hidden = _product(rows, weights[0]).add_(biases[0].unsqueeze(1)).relu_()
    return hidden, _product(hidden, weights[1]).squeeze(2) + biases[1]


class Stack:
    """The weights and Adam's state of networks that differ only in their seeds and data."""

    def __init__(self, models: Sequence[Network], device: torch.device) -> None:
        self.settings = models[0]
        self.weights, self.biases = map(_Adam, stacked(models, device))
        self.slope = torch.empty_like(self.weights.values[0])

    def step(self, rows: Tensor, signs: Tensor, sizes: Sequence[int]) -> Tensor:
        """Train each network on its batch of `rows`, and return its summed penalised loss.

        `signs` are the labels as -1 and 1, with 0 on the rows that pad a batch beyond its size.
        """
        weights, alpha, full = self.weights.values, self.settings.alpha, max(sizes)
        hidden, scores = forward(rows, weights, self.biases.values)
        margins, real = signs * scores, signs.abs()
        losses = functional.softplus(-margins).clamp_(max=-math.log(PROBABILITY_FLOOR)).mul_(real)
        norms = sum(_squared_norms(layer) for layer in weights)

        errors = torch.sigmoid(-margins.clamp_(max=40)).mul_(signs).div_(-real.sum(1, keepdim=True))
        output_slope = _product(hidden.mT, errors.unsqueeze(2))
        spread = hidden.sign_().mul_(errors.unsqueeze(2)).mul_(weights[1].mT)
        slopes = [_product(rows.mT, spread, out=self.slope), output_slope]
        for index, size in enumerate(sizes):
            if size < full:  # the penalty is per row, and Adam takes only one for all
                for slope, layer in zip(slopes, weights, strict=True):
                    slope[index].add_(layer[index], alpha=alpha / size - alpha / full)
        rate = self.settings.learning_rate_init
        self.weights.step(slopes, rate, penalty=alpha / full)
        self.biases.step([spread.sum(1), errors.sum(1, keepdim=True)], rate, penalty=0)
        return losses.sum(1) + alpha / 2 * norms

    def keep(self, indices: list[int]) -> None:
        """Drop all other networks."""
        self.slope = self.slope[: len(indices)]
        for part in self.weights, self.biases:
            for tensors in part.values, part.means, part.squares:
                tensors[:] = [tensor[indices] for tensor in tensors]


def _squared_norms(layer: Tensor) -> Tensor:
    if len(layer) == 1:  # as on a CPU, where a dot product is the quicker
        return torch.dot(layer.view(-1), layer.view(-1))
    return torch.square(torch.linalg.vector_norm(layer, dim=(1, 2)))


class _Adam:
    """Torch's fused Adam, with epsilon where scikit-learn puts it: before the bias correction."""

    def __init__(self, values: list[Tensor]) -> None:
        self.values, self.steps = values, 0
        self.means = [torch.zeros_like(value) for value in values]
        self.squares = [torch.zeros_like(value) for value in values]
        self.counters = [value.new_zeros(()) for value in values]

    def step(self, slopes: list[Tensor], rate: float, penalty: float) -> None:
        self.steps += 1
        adam(
            self.values,
            slopes,
            self.means,
            self.squares,
            [],
            self.counters,
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=BETA_1,
            beta2=BETA_2,
            lr=rate,
            weight_decay=penalty,
            eps=EPSILON / math.sqrt(1 - BETA_2**self.steps),
        )

    def erase_traces(self, index: int) -> None:
        """Zero what the penalty has worn away, before it turns into slow denormal numbers."""
        for value, mean, square in zip(self.values, self.means, self.squares, strict=True):
            value[index] = functional.hardshrink(value[index], 1e-12)
            mean[index] = functional.hardshrink(mean[index], 1e-18)
            square[index].clamp_(min=1e-30)
