"""The study's own result tables on disk. A user's names stay text in them."""

import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from calibound.errors import InputError
from calibound.files import write_text
from calibound.text import shielded, unshielded

_NAMES = ("experiment", "model", "target", "group")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table as CSV."""
    write_text(path, _each_name(table, shielded).to_csv(index=False, lineterminator="\n"))


def read_table(path: Path) -> pd.DataFrame:
    """Read a result table, compressed or not."""
    try:
        # Only an empty field is missing: a group may be called NA.
        table = pd.read_csv(
            path, dtype=dict.fromkeys(_NAMES, "str"), keep_default_na=False, na_values=[""]
        )
    except FileNotFoundError:
        raise
    except (EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return _each_name(table, unshielded)


def _each_name(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.copy()
    for column in table.select_dtypes(["object", "str"]):
        names = [name for name in table[column].unique() if isinstance(name, str)]
        if changes := {name: change(name) for name in names if change(name) != name}:
            table[column] = table[column].replace(changes)
    return table
