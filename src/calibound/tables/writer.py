"""A user's table, written out again with one more column."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.files import atomic
from calibound.tables.reader import Table
from calibound.text import csv_text, quoted

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def check_table_name(path: Path) -> None:
    """Refuse a file name that says no format."""
    if not path.name.lower().endswith(_SUFFIXES):
        raise InputError(f"Cannot write {quoted(path)}: end its name with {', '.join(_SUFFIXES)}.")


def table_text(table: Table, name: str, values: NDArray[np.float64], separator: str = ",") -> str:
    """Return a table that was read `whole` as CSV, with a last column in which NaN is empty.

    Cells that came from a text file are copied as they are. Text from a file with types is
    shielded, so that it does not turn into a formula.
    """
    added = [None if value != value else value for value in values.tolist()]
    rows = zip(*table.whole_as_text(), added, strict=True)
    return csv_text([*table.names, name], rows, separator=separator, verbatim=table.is_text)


def write_table(path: Path, table: Table, name: str, values: NDArray[np.float64]) -> None:
    """Write a table that was read `whole`, with a last column, in the format that `path` names."""
    ending = path.name.lower()
    with atomic(path) as temporary:
        if ending.endswith(".parquet"):
            from pyarrow import parquet

            columns = [*table.whole, pa.array(values, mask=np.isnan(values))]
            parquet.write_table(pa.table(columns, [*table.names, name]), temporary)
            return
        tabs = ending.removesuffix(".gz").endswith(".tsv")
        text = table_text(table, name, values, "\t" if tabs else ",").encode()
        temporary.write_bytes(gzip.compress(text, 6, mtime=0) if ending.endswith(".gz") else text)
