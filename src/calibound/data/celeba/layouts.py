"""Finding CelebA in the layouts that its distributors use, and joining images to attributes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from calibound.data.celeba import official
from calibound.data.celeba.attributes import read_attributes
from calibound.data.celeba.images import Images, named_as, open_images
from calibound.errors import InputError
from calibound.text import listed

ARCHIVE, TABLE = official.ARCHIVE.name, official.TABLE.name

_ROOTS = ("", "celeba", "CelebA")
# The archive comes first: it has checksums, and is one file where a folder is 202,599.
_JPEG, _PNG = "img_align_celeba", "img_align_celeba_png"
_IMAGES = (ARCHIVE, f"{_JPEG}/{_JPEG}", _JPEG, f"{_PNG}.zip", f"{_PNG}.7z/{_PNG}", _PNG)
_FORMATS = ("csv", "txt.gz", "csv.gz", "tsv", "parquet", "xlsx")
_TABLES = (TABLE, *(f"list_attr_celeba.{suffix}" for suffix in _FORMATS))


@dataclass(frozen=True)
class Layout:
    """Where one copy of CelebA keeps its images and its attributes."""

    images: Path
    table: Path

    @contextmanager
    def open(self) -> Iterator[tuple[Images, pd.DataFrame]]:
        """Yield the images and the table, which name the same files in the same order."""
        table = read_attributes(self.table)
        rows = set(table.index.tolist())
        with open_images(self.images) as files:
            images = named_as(files, rows)
            if missing := sorted(rows.difference(images.names)):
                raise InputError(
                    f"{self.images} lacks {len(missing):,} of the {len(rows):,} images that "
                    f"{self.table} lists: {listed(missing)}. Restore them, or remove their rows "
                    "to run on a subset."
                )
            if unlisted := [name for name in images.names if name not in rows]:
                raise InputError(
                    f"{self.table} has no row for {len(unlisted):,} of the images in "
                    f"{self.images}: {listed(unlisted)}. Use the table that belongs to these "
                    "images, or remove them to run on a subset."
                )
            yield images, table


def find_layout(folder: Path) -> Layout:
    """Find CelebA in `folder`. A path to the zip archive itself stands for the folder around it."""
    folder = folder.expanduser()
    if not folder.exists():
        raise InputError(
            f"`celeba` is {folder}, which does not exist. Name the folder that holds {ARCHIVE} and "
            f"{TABLE}, or set `celeba=download`."
        )
    if folder.is_file():
        if folder.suffix != ".zip":
            raise InputError(f"`celeba` is the file {folder}. Name the folder that holds CelebA.")
        around = folder.parent.parent if folder.parent.name == "Img" else folder.parent
        return Layout(folder, _first(around, "Anno", _TABLES))
    return Layout(_first(folder, "Img", _IMAGES), _first(folder, "Anno", _TABLES))


def _first(folder: Path, subfolder: str, names: tuple[str, ...]) -> Path:
    for parts in product(_ROOTS, ("", subfolder), names):
        if (path := folder.joinpath(*parts)).exists():
            return path
    raise InputError(
        f"Found none of {', '.join(names)} in {folder}, nor in its {subfolder}/ or celeba/. "
        "Name the folder that holds both the aligned images and the attribute table (unpack "
        "Kaggle's archive first), or set `celeba=download`."
    )
