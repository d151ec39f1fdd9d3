"""CelebA's table of attributes, as CUHK or Kaggle gives it or as another tool saved it."""

import hashlib
import io
import re
from contextlib import ExitStack
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from calibound.data.celeba import official
from calibound.errors import InputError
from calibound.files import fingerprint
from calibound.tables.source import as_utf8, unpack
from calibound.text import listed

SEX = "Male"
_REMEDY = "Mend the table, or fetch it again."
_IMAGE = re.compile(r".+\.(jpe?g|png)", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|index|X")


def read_attributes(path: Path) -> pd.DataFrame:
    """Return a column of 0 and 1 for each attribute, and a row for each image, sorted by name."""
    with path.open("rb") as file:
        if file.read(1000).lstrip()[:1] == b"<":
            raise InputError(
                f"{path} is a web page, which Google Drive sends in place of a file when its quota "
                "is spent. Fetch the table again."
            )
    try:
        table, announced = _parse(_text(path))
    except (ValueError, BadZipFile) as error:
        reason = str(error).strip().split(". ")[0]  # without a remedy meant for other tables
        raise InputError(
            f"{path} is not a table of CelebA's attributes ({reason}). {_REMEDY}"
        ) from error
    if announced not in (None, len(table)):
        raise InputError(
            f"{path} announces {announced:,} images on its first line, but lists {len(table):,}. "
            "Fetch it again if it was cut short, or correct the first line if you removed rows."
        )
    _check(path, table)
    return table.eq(1).astype(np.int8).sort_index().sort_index(axis="columns")


def _text(path: Path) -> str:
    with ExitStack() as stack:
        file, kind = unpack(path, "it", stack)
        if kind == "parquet":
            return pd.read_parquet(file).to_csv()
        if kind == "excel":
            return pd.read_excel(file, header=None).to_csv(header=False, index=False)
        return as_utf8(file, "it", None, stack)[0].read().decode()


def _parse(text: str) -> tuple[pd.DataFrame, int | None]:
    """Return the table under its images' names, and the number of them that it announces."""
    lines = io.StringIO(text.lstrip("\r\n"), newline=None)
    first = lines.readline()
    count = re.fullmatch(r"\s*(\d+)[\s,;]*", first)
    first = lines.readline() if count else first
    separator = next((mark for mark in ",;\t" if mark in first), r"\s+")
    header = [name.strip(' "') for name in re.split(separator, first.rstrip(",; \t\n").lstrip(" "))]
    table = pd.read_csv(lines, sep=separator, header=None, skipinitialspace=True, low_memory=False)
    table = table.dropna(how="all").dropna(how="all", axis="columns")
    found = [
        place
        for place, cell in enumerate(table.iloc[:1].to_numpy().flat)
        if _IMAGE.fullmatch(str(cell).strip())
    ]
    if not found:
        raise ValueError("its first row names no image, such as 000001.jpg")
    # CUHK and R give the first column no name.
    names = ["", *header] if len(header) < table.shape[1] else header
    if len(names) != table.shape[1] or names[found[0]] in official.ATTRIBUTES.split():
        named = sum(name not in ("", "image_id") for name in header)
        raise ValueError(f"it names {named} attributes, but its first row has {table.shape[1] - 1}")
    images = pd.Index(table.iloc[:, found[0]].str.strip(), name="image_id")
    kept = [p != found[0] and not _ROW_NUMBERS.fullmatch(name) for p, name in enumerate(names)]
    table = table.set_axis(names, axis="columns").set_axis(images).loc[:, kept]
    return table, count and int(count[1])


def _check(path: Path, table: pd.DataFrame) -> None:
    if SEX not in table:
        raise InputError(f"{path} has no column {SEX}, from which the groups come. {_REMEDY}")
    if table.empty or table.index.hasnans:
        raise InputError(f"{path} has no rows, or a row that names no image. {_REMEDY}")
    for labels in (table.index, table.columns):
        if repeated := list(labels[labels.duplicated()].unique()):
            raise InputError(f"{path} lists {listed(repeated)} more than once. {_REMEDY}")
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    no = 0 if numbers.eq(0).sum().sum() > numbers.eq(-1).sum().sum() else -1
    for attribute, values in table.items():
        if len(wrong := values[~numbers[attribute].isin([1, no])]):
            value = "nothing" if pd.isna(wrong.iloc[0]) else wrong.iloc[0]
            raise InputError(
                f"{path} has {value} for {attribute} of {wrong.index[0]}, where 1 or {no} belongs. "
                f"{_REMEDY}"
            )


def table_digest(table: pd.DataFrame) -> str:
    """Identify what `read_attributes` returned, whichever format it came from."""
    values = hashlib.sha256(table.to_numpy().tobytes()).hexdigest()
    return fingerprint([table.index.tolist(), table.columns.tolist(), values])
