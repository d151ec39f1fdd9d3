"""One job of the embedding: a run of consecutive images, shard by shard."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.transforms.functional import normalize, to_tensor

from calibound.code import code_digest
from calibound.data.celeba.checkpoint import Checkpoint, open_checkpoint
from calibound.data.celeba.images import open_images
from calibound.data.celeba.network import Embedder
from calibound.data.celeba.shards import (
    IMAGES_PER_SHARD,
    EmbeddingShard,
    read_shard,
    shard_name,
    write_shard,
)
from calibound.devices import PRECISIONS, choose_device, choose_precision
from calibound.errors import InputError
from calibound.files import write_text
from calibound.progress import Progress, say

# Far below what rounding explains in either precision, so only a fault falls short of it.
LEAST_COSINE = 0.98


def embed_images(
    images_path: Path,
    weights: Path,
    rows: range,
    *,
    shards: Path,
    receipt: Path,
    device: str = "auto",
    precision: str = "auto",
) -> None:
    """Embed those of `rows` that `shards` lacks, and list all their shards in `receipt`."""
    hardware = choose_device(device)
    precision = choose_precision(precision, hardware)
    checkpoint = open_checkpoint(weights)
    embed = Embedder(checkpoint.resnet, checkpoint.preprocessing, hardware, PRECISIONS[precision])
    recipe = describe_recipe(checkpoint, precision)
    label = f"Embedding {rows.start + 1:,}-{rows.stop:,}"
    say(f"{label}: {checkpoint.backbone} in {precision} on {_device_name(hardware)}")
    progress, listed, compared = Progress(label, len(rows)), [], False
    with open_images(images_path) as images:
        if not 0 <= rows.start < rows.stop <= len(images.names):
            raise InputError(
                f"Cannot embed images {rows.start} to {rows.stop} of the {len(images.names)} in "
                f"{images_path}."
            )
        for start in rows[::IMAGES_PER_SHARD]:
            names = images.names[start : min(start + IMAGES_PER_SHARD, rows.stop)]
            contents = [images.read(name) for name in names]
            path = shards / shard_name(recipe, contents)
            reused = read_shard(path) is not None
            if not reused:
                features = embed(contents)
                if not np.isfinite(features).all():
                    raise InputError(
                        f"The weights {checkpoint.weights} give NaN or infinity for images "
                        f"{names[0]} to {names[-1]}. Use trained weights."
                    )
                if not compared:
                    _compare(checkpoint, contents[0], features[0], f"{precision} on {hardware}")
                    compared = True
                write_shard(path, EmbeddingShard(features, _device_name(hardware)))
            listed.append({"file": path.name, "images": names})
            progress.advance(len(names), reused=reused)
    record = {"weights": checkpoint.weights, "recipe": recipe, "shards": listed}
    write_text(receipt, json.dumps(record))


def describe_recipe(checkpoint: Checkpoint, precision: str) -> dict[str, object]:
    """Return everything but the image that decides a row of features."""
    return {
        "backbone": checkpoint.backbone,
        "weights_sha256": checkpoint.sha256,
        "preprocessing": asdict(checkpoint.preprocessing),
        "precision": precision,
        "code": code_digest(Embedder.__module__),
    }


def _device_name(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def _compare(checkpoint: Checkpoint, image: bytes, found: NDArray[np.float32], how: str) -> None:
    """Hold the fast path, on this hardware and this torch, against torchvision's own model."""
    steps = checkpoint.preprocessing
    pixels = normalize(to_tensor(steps.pixels(image).copy()), steps.mean, steps.std)
    with torch.inference_mode():
        expected = checkpoint.resnet(pixels.unsqueeze(0))[0]
    cosine = float(torch.cosine_similarity(expected, torch.from_numpy(found), dim=0))
    if not cosine >= LEAST_COSINE:
        raise InputError(
            f"In {how}, an image's features have cosine {cosine:.4f} to those of torchvision's "
            "plain model. Set `embedding.precision` to float32, or `device` to cpu."
        )
