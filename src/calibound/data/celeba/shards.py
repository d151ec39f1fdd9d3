"""Embedded images, kept in files that are named after everything that decides their contents.

A job that is stopped loses at most one shard. A run that reads the same images from another
layout, with other attributes or in jobs of another size, finds its shards already there.
"""

import hashlib
import json
import math
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibound.files import atomic, fingerprint

IMAGES_PER_SHARD = 100


@dataclass(frozen=True)
class EmbeddingShard:
    """The features of consecutive images, and the kind of device that computed them."""

    features: NDArray[np.float32]
    device: str


def job_rows(images: int, images_per_job: int) -> list[range]:
    """Divide the images among jobs, at the edges of shards."""
    size = math.ceil(images_per_job / IMAGES_PER_SHARD) * IMAGES_PER_SHARD
    return [range(start, min(start + size, images)) for start in range(0, images, size)]


def shard_name(recipe: Mapping[str, object], images: Sequence[bytes]) -> str:
    """Name the file that holds `images` as embedded by `recipe`."""
    digests = [hashlib.sha256(image).hexdigest() for image in images]
    return f"{fingerprint({'recipe': recipe, 'images': digests})}.npz"


def write_shard(path: Path, shard: EmbeddingShard) -> None:
    """Write a shard, whole or not at all."""
    with atomic(path) as temporary:
        np.savez(temporary, features=shard.features, device=shard.device)


def read_shard(path: Path) -> EmbeddingShard | None:
    """Return a shard, or None when it is absent or fails its checksum."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return EmbeddingShard(stored["features"], str(stored["device"]))
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        return None


def discard_receipts_of_lost_shards(receipts: Iterable[Path], shards: Path) -> None:
    """Remove the receipts that list a shard which is gone, so that their jobs run again."""
    for receipt in filter(Path.exists, receipts):
        listed = json.loads(receipt.read_bytes())["shards"]
        if not all((shards / shard["file"]).exists() for shard in listed):
            receipt.unlink()
