"""What earlier runs, and release 0.1.0, left of an embedding in the work folder."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from calibound.data.celeba import official
from calibound.data.celeba.attributes import table_digest
from calibound.data.celeba.layouts import find_layout
from calibound.data.celeba.settings import EmbeddingSettings
from calibound.data.celeba.shards import EmbeddingShard
from calibound.data.celeba.weights import locate_weights, weights_identity
from calibound.data.dataset import DENSE_FEATURES
from calibound.files import fingerprint

# The digests of code that went into a dataset's identity in release 0.1.0.
_RELEASED_CODE = [
    "64adfec33d1560e0",
    "897ad2922211af3d0d4d24dd4990072daa4c0d72a46ca83ba195a456ad3a5949",
]


def _datasets(work: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in sorted(work.glob("datasets/celeba-*/embedding.json")):
        if (features := path.with_name(DENSE_FEATURES)).exists():
            yield features, json.loads(path.read_bytes())


def assembled(work: Path, recipe: Mapping[str, object], checked: Path) -> EmbeddingShard | None:
    """Return the features of all images, if a dataset holds them as `recipe` would give them."""
    images = json.loads(checked.read_bytes())["images_sha256"]
    wanted = json.loads(json.dumps({**recipe, "images_sha256": images}))
    wanted["precisions"] = [wanted.pop("precision")]
    for features, record in _datasets(work):
        if all(record[key] == value for key, value in wanted.items()):
            return EmbeddingShard(np.load(features, mmap_mode="r"), ", ".join(record["devices"]))
    return None


def released_in_bfloat16(work: Path, celeba: str, settings: EmbeddingSettings) -> bool:
    """Say whether release 0.1.0 began this very dataset under `auto`, and wholly in bfloat16."""
    used = defaultdict(set)
    for features, record in _datasets(work):
        used[features.parent.name.removeprefix("celeba-")].update(record["precisions"])
    for receipt in work.glob("celeba/*/embedded/[0-9]*.json"):
        used[receipt.parents[1].name].add(json.loads(receipt.read_bytes())["recipe"]["precision"])
    if {"bfloat16"} not in used.values():
        return False
    data = [official.ARCHIVE.sha256, official.TABLE_DIGEST]
    if celeba != "download":
        with find_layout(Path(celeba)).open() as (images, table):
            data = [images.digest(), table_digest(table)]
    weights = weights_identity(
        settings.backbone, locate_weights(settings.backbone, settings.weights)
    )
    return used[fingerprint([*data, weights, "auto", _RELEASED_CODE])] == {"bfloat16"}
