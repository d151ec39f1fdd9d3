"""Joining the shards and the attributes into the dataset that the training jobs share."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calibound.data.celeba.attributes import SEX, read_attributes
from calibound.data.celeba.shards import read_shard
from calibound.data.celeba.weights import ARCHITECTURES
from calibound.data.dataset import DENSE_FEATURES, save_labels
from calibound.errors import InputError
from calibound.files import atomic, write_text

RECORD = "embedding.json"  # what only the run itself can know, for the provenance


def assemble(
    table_path: Path, checked: Path, receipts: Sequence[Path], shards: Path, folder: Path
) -> None:
    """Write the dataset into `folder`, holding one shard in memory at a time."""
    table = read_attributes(table_path)
    jobs = {path: json.loads(path.read_bytes()) for path in receipts}
    listed = [(path, shard) for path, job in jobs.items() for shard in job["shards"]]
    embedded = [Path(name).stem for _, shard in listed for name in shard["images"]]
    if embedded != [Path(name).stem for name in table.index]:  # PNG files are listed as JPEG
        raise InputError(f"The embedded images are not those that {table_path} lists. Run again.")
    recipes = [job["recipe"] for job in jobs.values()]
    precisions = sorted({recipe.pop("precision") for recipe in recipes})
    if any(recipe != recipes[0] for recipe in recipes):
        raise InputError(
            f"The jobs listed in {receipts[0].parent} used different weights or code. Delete that "
            "folder and run again."
        )
    if len(precisions) > 1:
        raise InputError(
            f"The jobs listed in {receipts[0].parent} mix {' and '.join(precisions)}. Delete that "
            "folder and run again with one `embedding.precision`; its shards are kept."
        )

    width, devices = ARCHITECTURES[recipes[0]["backbone"]].width, set()
    with atomic(folder / DENSE_FEATURES) as temporary, temporary.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(table), width)}
        np.lib.format.write_array_header_1_0(file, header)
        for receipt, entry in listed:
            if (shard := read_shard(shards / entry["file"])) is None:
                receipt.unlink()
                raise InputError(
                    f"{shards / entry['file']} is missing or damaged. Run again to embed it anew."
                )
            file.write(shard.features.astype("<f4").tobytes())
            devices.add(shard.device)
    record = {
        "weights": jobs[receipts[0]]["weights"],
        **recipes[0],
        "precisions": precisions,
        "devices": sorted(devices),
        "images": len(table),
        **json.loads(checked.read_bytes()),
    }
    write_text(folder / RECORD, json.dumps(record, indent=2) + "\n")
    targets = {str(name): column for name, column in table.items() if name != SEX}
    save_labels(folder, width, targets, {"sex": np.where(table[SEX] == 1, "Male", "Female")})
