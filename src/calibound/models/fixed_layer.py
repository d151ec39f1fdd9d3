"""A network's first layer on a CPU without bfloat16: float32 weights, 16-bit integer products."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from calibound.models import adam, fixed_kernel
from calibound.models.fixed_kernel import LENGTH, PANEL, ROWS, Floats


def _panels(matrix: Tensor, chosen: NDArray[np.intp]) -> Floats:
    return fixed_kernel.to_panels(matrix.contiguous().numpy(), chosen)


def _telling(errors: Tensor) -> NDArray[np.intp]:
    """List the rows, at least one, that would not round to zero beside the longest."""
    lengths = torch.linalg.vector_norm(errors, dim=1).numpy()
    return np.flatnonzero(~(lengths < lengths.max() / (2 * LENGTH)))  # NaN keeps them all


class FixedLayer:
    """Does what `dense_stack.Layer` does, for a stack of one network."""

    def __init__(self, weights: Tensor) -> None:
        _, self.inputs, self.outputs = weights.shape
        padded = functional.pad(weights[0], (0, 0, 0, -self.inputs % PANEL))
        self.trained, self.steps = (
            adam.begin(_panels(padded, np.arange(len(padded))), np.float32),
            0,
        )

    def apply(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the product of `rows` and the weights, and the weights' sum of squares."""
        count, weights = rows.shape[1], self.trained.weights
        extra = (0, -self.inputs % PANEL, 0, -count % ROWS)
        left = functional.pad(rows[0], extra) if any(extra) else rows[0].contiguous()
        out = torch.empty(len(left), len(weights) * PANEL)
        norm = fixed_kernel.multiply(left.numpy(), weights, out.numpy())
        return out[None, :count, : self.outputs], torch.tensor([norm])

    def descend(self, rows: Tensor, errors: Tensor, rate: float, penalties: list[float]) -> None:
        """Take an Adam step, given the slopes of the loss at the outputs for `rows`."""
        self.steps += 1
        rate, chosen = adam.corrected(rate, self.steps), _telling(errors[0])
        left, right = _panels(rows[0], chosen), _panels(errors[0], chosen)
        fixed_kernel.descend(left, right, self.trained, rate, *penalties)

    @property
    def weights(self) -> Tensor:
        """Return a copy of the weights, as [network, input, output]."""
        joined = np.concatenate(self.trained.weights, axis=1)
        return torch.from_numpy(joined[np.newaxis, : self.inputs, : self.outputs])
