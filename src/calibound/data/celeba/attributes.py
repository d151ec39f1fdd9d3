"""CelebA's table of attributes, in CUHK's text format or Kaggle's CSV."""

import gzip
import hashlib
import io
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from calibound.errors import InputError
from calibound.files import fingerprint
from calibound.text import listed

SEX = "Male"
_REMEDY = "Mend the table, or fetch it again."


def read_attributes(path: Path) -> pd.DataFrame:
    """Return a column of 0 and 1 for each attribute, and a row for each image, sorted by name."""
    try:
        raw = path.read_bytes()
        raw = gzip.decompress(raw) if path.suffix == ".gz" else raw
        if raw.lstrip()[:1] == b"<":
            raise InputError(
                f"{path} is a web page, which Google Drive sends in place of a file when its quota "
                "is spent. Fetch the table again."
            )
        table = _parse(path, io.BytesIO(raw))
    except InputError:
        raise
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a table of CelebA's attributes ({str(error).strip()}). {_REMEDY}"
        ) from error
    _check(path, table)
    return table.eq(1).astype(np.int8).sort_index().sort_index(axis="columns")


def _parse(path: Path, file: io.BytesIO) -> pd.DataFrame:
    if path.suffix == ".csv":
        table = pd.read_csv(file, dtype={"image_id": str}, low_memory=False)
        if "image_id" not in table:
            raise ValueError("it has no column image_id")
        return table.set_index("image_id")
    count = file.readline().decode("utf-8-sig").strip()
    if not count.isdigit():
        raise ValueError("its first line is not the number of images")
    header = ["image_id", *file.readline().decode().split()]
    table = pd.read_csv(file, sep=r"\s+", header=None, dtype={0: str}, low_memory=False)
    if table.shape[1] != len(header):
        raise ValueError(
            f"it names {len(header) - 1} attributes, but its first row has {table.shape[1] - 1}"
        )
    if len(table) != int(count):
        raise InputError(
            f"{path} announces {int(count):,} images on its first line, but lists {len(table):,}. "
            "Fetch it again if it was cut short, or correct the first line if you removed rows."
        )
    return table.set_axis(header, axis="columns").set_index("image_id")


def _check(path: Path, table: pd.DataFrame) -> None:
    if SEX not in table:
        raise InputError(f"{path} has no column {SEX}, from which the groups come. {_REMEDY}")
    if table.empty or table.index.hasnans:
        raise InputError(f"{path} has no rows, or a row that names no image. {_REMEDY}")
    for labels in (table.index, table.columns):
        if repeated := list(labels[labels.duplicated()].unique()):
            raise InputError(f"{path} lists {listed(repeated)} more than once. {_REMEDY}")
    for attribute, values in table.items():
        if len(wrong := values[pd.to_numeric(values, errors="coerce").abs() != 1]):
            value = "nothing" if pd.isna(wrong.iloc[0]) else wrong.iloc[0]
            raise InputError(
                f"{path} has {value} for {attribute} of {wrong.index[0]}, where 1 or -1 belongs. "
                f"{_REMEDY}"
            )


def table_digest(table: pd.DataFrame) -> str:
    """Identify what `read_attributes` returned, whichever format it came from."""
    values = hashlib.sha256(table.to_numpy().tobytes()).hexdigest()
    return fingerprint([table.index.tolist(), table.columns.tolist(), values])
