"""From an image file to the square of pixels that a backbone was trained on."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image


@dataclass(frozen=True)
class Preprocessing:
    """Resize the shorter side, crop the centre, normalise. The defaults are `IMAGENET1K_V1`'s."""

    resize: int = 256
    crop: int = 224
    interpolation: str = "bilinear"
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    def pixels(self, encoded: bytes) -> NDArray[np.uint8]:
        """Return the crop as rows x columns x RGB, rounding as torchvision's transforms do."""
        image = Image.open(io.BytesIO(encoded)).convert("RGB")
        width, height = (int(self.resize * side / min(image.size)) for side in image.size)
        image = image.resize((width, height), Image.Resampling[self.interpolation.upper()])
        left, top = round((width - self.crop) / 2), round((height - self.crop) / 2)
        return np.asarray(image.crop((left, top, left + self.crop, top + self.crop)))
