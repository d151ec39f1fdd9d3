"""A dataset as the training jobs read it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from calibound.files import atomic, write_text

INDEX = "dataset.json"  # written last, so a folder that has it is complete
DENSE_FEATURES = "features.npy"


@dataclass(frozen=True)
class Dataset:
    """Rows with their labels and groups.

    `features` is a SciPy CSR array for a table and a memory-mapped float32 array for embeddings.
    Its first `numeric` columns are numbers, which an experiment may standardize; the rest are
    one-hot. `targets` hold 0 and 1, and `attributes` the name of each row's group.
    """

    features: Any
    numeric: int
    targets: dict[str, NDArray[np.int8]]
    attributes: dict[str, NDArray[np.str_]]


def encode(numbers: Iterable[ArrayLike], categories: Iterable[ArrayLike]) -> Any:
    """Join numeric columns, unscaled, with a one-hot column for each level of the others."""
    blocks = [sparse.csr_array(np.asarray(column, np.float64)[:, None]) for column in numbers]
    for column in categories:
        levels, codes = np.unique(np.asarray(column, np.str_), return_inverse=True)
        blocks.append(sparse.eye_array(len(levels), format="csr")[codes])
    return sparse.hstack(blocks, format="csr")


def save_dataset(dataset: Dataset, folder: Path) -> None:
    """Write a dataset into a folder of its own."""
    if sparse.issparse(dataset.features):
        with atomic(folder / "features.npz") as temporary:
            sparse.save_npz(temporary, dataset.features, compressed=False)
    else:
        with atomic(folder / DENSE_FEATURES) as temporary:
            np.save(temporary, dataset.features)
    save_labels(folder, dataset.numeric, dataset.targets, dataset.attributes)


def save_labels(
    folder: Path,
    numeric: int,
    targets: Mapping[str, ArrayLike],
    attributes: Mapping[str, ArrayLike],
) -> None:
    """Complete a dataset whose features are already in `folder`."""
    with atomic(folder / "labels.npz") as temporary:
        np.savez(
            temporary,
            targets=np.array(list(targets.values()), np.int8),
            attributes=np.array([np.asarray(column, np.str_) for column in attributes.values()]),
        )
    index = {"numeric": numeric, "targets": list(targets), "attributes": list(attributes)}
    write_text(folder / INDEX, json.dumps(index))


def open_dataset(path: Path) -> Dataset:
    """Open a saved dataset, given its folder or the index file in it."""
    folder = path.parent if path.name == INDEX else path
    index = json.loads((folder / INDEX).read_bytes())
    if (folder / DENSE_FEATURES).exists():
        features = np.load(folder / DENSE_FEATURES, mmap_mode="r")
    else:
        features = sparse.load_npz(folder / "features.npz")
    with np.load(folder / "labels.npz") as labels:
        targets, attributes = (
            dict(zip(index[kind], labels[kind], strict=True)) for kind in ("targets", "attributes")
        )
    return Dataset(features, index["numeric"], targets, attributes)
