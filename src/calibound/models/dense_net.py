"""The ReLU network on wide, dense rows: torch, on a CPU or a GPU."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from calibound.devices import PRECISIONS, choose_device, choose_precision
from calibound.models.base import Matrix, Vector
from calibound.models.dense import DenseClassifier
from calibound.models.network import BETA_1, BETA_2, EPSILON, PROBABILITY_FLOOR, Network

PREDICTION_BLOCK = 2048


@dataclass(kw_only=True, eq=False)
class DenseReluNet(DenseClassifier, Network):
    """`MLPClassifier((1000,))` for embeddings.

    `device` is auto, cpu, cuda or mps. `precision` is that of the two large products of a training
    step: `auto` is bfloat16 on a CPU that has it, and otherwise float32, since on a GPU products
    this small are not what a step waits for. Weights, Adam and predictions are always float32.
    """

    device: str = "auto"
    precision: str = "auto"

    def _share(self, X: Matrix) -> Tensor:
        device = choose_device(self.device)
        precision = choose_precision(self.precision, device)
        if self.precision == "auto" and device.type != "cpu":
            precision = "float32"
        return _view(X).to(device, PRECISIONS[precision])

    def _fit_shared(self, shared: Tensor, positive: NDArray[np.bool_]) -> None:
        random = self._start(shared.shape[1])
        training = _Training(self, shared, positive)
        converged = self._train(len(shared), random, training.epoch)
        self.coefs_ = [weights.cpu().numpy() for weights in training.weights]
        self.intercepts_ = [biases.cpu().numpy() for biases in training.biases]
        self.converged_ = converged

    def _scores(self, X: Matrix) -> Vector:
        device = choose_device(self.device)
        weights, biases = _tensors(self.coefs_, device), _tensors(self.intercepts_, device)
        blocks = torch.split(_view(X), PREDICTION_BLOCK)
        scores = [_forward(block.to(device), weights, biases)[1] for block in blocks]
        return torch.cat(scores).cpu().numpy().astype(np.float64)


def _view(X: Matrix) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")  # nor written
        return torch.from_numpy(X)


def _tensors(arrays: list[Vector], device: torch.device) -> list[Tensor]:
    return [torch.as_tensor(array, dtype=torch.float32, device=device) for array in arrays]


def _product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """Multiply in the precision of `left`, and return float32."""
    out = left.new_empty(len(left), right.shape[1], dtype=torch.float32) if out is None else out
    if left.dtype != torch.float32:
        return out.copy_(left @ right.to(left.dtype))
    if left.is_cpu and torch.get_num_threads() == 1:
        # Torch's BLAS is slower than NumPy's on AMD processors. With more threads, though, the two
        # libraries' pools would compete.
        np.matmul(left.numpy(), right.numpy(), out=out.numpy())
        return out
    return torch.mm(left, right, out=out)


def _forward(rows: Tensor, weights: list[Tensor], biases: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the hidden units and the scores."""
    hidden = _product(rows, weights[0]).add_(biases[0]).relu_()
    return hidden, hidden @ weights[1][:, 0] + biases[1]


class _Training:
    """One fit's state on the device. Nothing waits for a GPU until an epoch's loss is read."""

    def __init__(self, model: DenseReluNet, rows: Tensor, positive: NDArray[np.bool_]) -> None:
        self.model, self.rows = model, rows
        self.signs = torch.from_numpy(np.where(positive, 1, -1)).float().to(rows.device)
        self.weights = _tensors(model.coefs_, rows.device)
        self.biases = _tensors(model.intercepts_, rows.device)
        self.slope = torch.empty_like(self.weights[0])
        self.weights_adam, self.biases_adam = _Adam(self.weights), _Adam(self.biases)

    def epoch(self, order: NDArray[np.intp]) -> float:
        """Train on the rows in `order`, and return their mean penalised loss."""
        batches = torch.split(torch.from_numpy(order).to(self.rows.device), self.model.batch_size)
        losses = torch.stack([self._step(batch) for batch in batches])
        self.weights_adam.erase_traces()
        return float(losses.sum()) / len(order)

    def _step(self, batch: Tensor) -> Tensor:
        rows, signs = self.rows.index_select(0, batch), self.signs[batch]
        hidden, scores = _forward(rows, self.weights, self.biases)
        margins = signs * scores
        loss = functional.softplus(-margins).clamp_(max=-math.log(PROBABILITY_FLOOR)).sum()
        norm = sum(torch.dot(weights.view(-1), weights.view(-1)) for weights in self.weights)

        errors = torch.sigmoid(-margins.clamp_(max=40)).mul_(signs).div_(-len(batch))
        output_slope = torch.mv(hidden.T, errors).unsqueeze(1)
        spread = hidden.sign_().mul_(errors.unsqueeze(1)).mul_(self.weights[1].T)
        slopes = [_product(rows.T, spread, out=self.slope), output_slope]
        rate, alpha = self.model.learning_rate_init, self.model.alpha
        self.weights_adam.step(slopes, rate, penalty=alpha / len(batch))
        self.biases_adam.step([spread.sum(0), errors.sum(0, keepdim=True)], rate, penalty=0)
        return loss + alpha / 2 * norm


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

    def erase_traces(self) -> None:
        """Zero what the penalty has worn away, before it turns into slow denormal numbers."""
        for value, mean, square in zip(self.values, self.means, self.squares, strict=True):
            value.copy_(functional.hardshrink(value, 1e-12))
            mean.copy_(functional.hardshrink(mean, 1e-18))
            square.clamp_(min=1e-30)
