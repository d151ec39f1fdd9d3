"""What earlier runs, and release 0.1.0, left of an embedding in the work folder."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from calibound.data.celeba.shards import EmbeddingShard
from calibound.data.dataset import DENSE_FEATURES


def begun(work: Path) -> Iterator[tuple[Path, dict[str, Any], list[Path]]]:
    """Yield the folder, the images' check and the receipts of each embedding that has begun."""
    for checked in sorted(work.glob("celeba/*/checked.json")):
        if receipts := sorted(checked.parent.glob("embedded/[0-9]*.json")):
            yield checked.parent, json.loads(checked.read_bytes()), receipts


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


def released_precisions(work: Path, backbone: str, weights: str) -> set[str]:
    """Name the precisions in which release 0.1.0, which recorded no `contents`, used `weights`."""
    records = [record for _, record in _datasets(work) if "contents" not in record]
    for _, checked, receipts in begun(work):
        for job in (json.loads(p.read_bytes()) for p in receipts if "contents" not in checked):
            records.append(job | job["recipe"] | {"precisions": [job["recipe"]["precision"]]})
    same = [r for r in records if (r["backbone"], r["weights"]) == (backbone, weights)]
    return {precision for record in same for precision in record["precisions"]}
