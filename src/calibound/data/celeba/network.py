"""Images to features: a torchvision ResNet, rearranged for inference."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from calibound.data.celeba.preprocessing import Preprocessing

# Few enough that a layer's activations stay in a processor's cache. A GPU takes a whole shard.
CPU_BATCH = 4


class _Convolution:
    """A convolution with its batch norm folded in, and optionally a shortcut and a ReLU.

    On a CPU with oneDNN the weights are packed once, and the three operations are one kernel,
    which overwrites the shortcut.
    """

    def __init__(self, conv: Any, norm: Any, device: torch.device, dtype: torch.dtype) -> None:
        weight, bias = fuse_conv_bn_weights(
            conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        self.weight = weight.detach().to(device, dtype, memory_format=torch.channels_last)
        self.bias = bias.detach().to(device, dtype)
        self.stride, self.padding = conv.stride, conv.padding
        self.fused = _has_onednn(device, dtype)
        self.packed: Tensor | None = None

    def __call__(self, x: Tensor, *, shortcut: Tensor | None = None, relu: bool = True) -> Tensor:
        if not self.fused:
            x = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding)
            if shortcut is not None:
                x += shortcut
            return x.relu_() if relu else x
        onednn = torch.ops.mkldnn
        geometry = (self.padding, self.stride, (1, 1), 1)
        if self.packed is None:
            self.packed = onednn._reorder_convolution_weight(self.weight, *geometry, x.shape)
        layer = (x, self.packed, self.bias, *geometry)
        last: tuple[object, ...] = ("relu" if relu else "none", [], None)
        if shortcut is None:
            return cast(Tensor, onednn._convolution_pointwise(*layer, *last))
        onednn._convolution_pointwise_.binary(shortcut, *layer, "add", None, *last)
        return shortcut


def _has_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    mkldnn: Any = torch.backends.mkldnn
    if device.type != "cpu" or not (mkldnn.is_available() and mkldnn.enabled):
        return False
    return dtype == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


class _Block:
    """A residual block, of two convolutions or three."""

    def __init__(self, block: Any, device: torch.device, dtype: torch.dtype) -> None:
        *self.inner, self.last = (
            _Convolution(getattr(block, f"conv{i}"), getattr(block, f"bn{i}"), device, dtype)
            for i in (1, 2, 3)
            if hasattr(block, f"conv{i}")
        )
        down = block.downsample
        self.project = None if down is None else _Convolution(down[0], down[1], device, dtype)

    def __call__(self, x: Tensor) -> Tensor:
        y = x
        for convolution in self.inner:
            y = convolution(y)
        return self.last(y, shortcut=x if self.project is None else self.project(x, relu=False))


class Embedder:
    """Turns encoded images into the pooled outputs of `resnet`, a torchvision model."""

    def __init__(
        self, resnet: Any, preprocessing: Preprocessing, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.preprocessing, self.device, self.dtype = preprocessing, device, dtype
        self.mean = torch.tensor(preprocessing.mean, device=device).view(3, 1, 1)
        self.std = torch.tensor(preprocessing.std, device=device).view(3, 1, 1)
        self.stem = _Convolution(resnet.conv1, resnet.bn1, device, dtype)
        layers = (resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4)
        self.blocks = [_Block(block, device, dtype) for layer in layers for block in layer]

    def __call__(self, images: Sequence[bytes]) -> NDArray[np.float32]:
        """Return a row of features for each image."""
        # Pillow releases the interpreter lock, so threads keep a GPU supplied.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            pixels = torch.from_numpy(np.stack(list(pool.map(self.preprocessing.pixels, images))))
        batches = torch.split(pixels, CPU_BATCH if self.device.type == "cpu" else len(pixels))
        # Left alone, cuDNN rounds float32 to TF32 and may choose kernels that do not repeat.
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with torch.inference_mode(), exact:
            return torch.cat([self._forward(batch) for batch in batches]).cpu().numpy()

    def _forward(self, pixels: Tensor) -> Tensor:
        x = pixels.to(self.device).permute(0, 3, 1, 2).float()
        x = x.div_(255).sub_(self.mean).div_(self.std).to(self.dtype)
        x = functional.max_pool2d(self.stem(x), kernel_size=3, stride=2, padding=1)
        for block in self.blocks:
            x = block(x)
        return x.float().mean(dim=(2, 3))
