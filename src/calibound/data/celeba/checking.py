"""Decoding every image once, which takes minutes, before embedding them, which takes hours."""

import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from calibound.data.celeba.identity import data_contents
from calibound.data.celeba.images import Images
from calibound.data.celeba.layouts import Layout
from calibound.errors import InputError
from calibound.files import write_text
from calibound.progress import Progress, say
from calibound.text import listed

ALIGNED_SIZE = (178, 218)
BLOCK = 1000


def check_images(layout: Layout, output: Path, threads: int = 1) -> None:
    """Name every image that cannot be decoded. If there is none, record their joint checksum."""
    checksum, broken, resized = hashlib.sha256(), [], []
    with layout.open() as (images, table), ThreadPoolExecutor(threads) as pool:
        contents = data_contents(images, table)
        progress = Progress("Checking CelebA", len(images.names))
        for start in range(0, len(images.names), BLOCK):
            names = images.names[start : start + BLOCK]
            files = [_read(images, name) for name in names]
            for name, encoded, size in zip(names, files, pool.map(_size, files), strict=True):
                checksum.update(f"{hashlib.sha256(encoded).hexdigest()}  {name}\n".encode())
                if size is None:
                    broken.append(name)
                elif size != ALIGNED_SIZE:
                    resized.append(name)
            progress.advance(len(names))
    if broken:
        raise InputError(
            f"{len(broken):,} of the images in {layout.images} cannot be decoded: "
            f"{listed(broken, most=100)}. Replace them, or fetch CelebA again."
        )
    if resized:
        say(f"Warning: unlike CelebA's aligned images, {listed(resized)} are not 178 x 218 pixels.")
    record = {"images_sha256": checksum.hexdigest(), "images_of_another_size": len(resized)}
    write_text(output, json.dumps(record | {"contents": contents}))


def _read(images: Images, name: str) -> bytes:
    try:
        return images.read(name)
    except InputError:
        return b""  # reported with the rest


def _size(encoded: bytes) -> tuple[int, int] | None:
    try:
        return Image.open(io.BytesIO(encoded)).convert("RGB").size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
