"""Parquet files and Excel workbooks."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from typing import Any

from calibound.errors import InputError, naming
from calibound.tables.columns import fold, spell
from calibound.tables.delimited import Batch, text_batches
from calibound.tables.header import SAMPLE_ROWS, Row, find_header
from calibound.tables.source import File, damaged
from calibound.text import listed, quoted


class Parquet:
    """A Parquet file, whose columns keep their types."""

    def __init__(self, file: File, name: str) -> None:
        from pyarrow.parquet import ParquetFile

        self._name = name
        with _reading(name):
            self._file = ParquetFile(file, pre_buffer=False)
        self.names: list[str] = self._file.schema_arrow.names
        self.notes: list[str] = []

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """Yield the wanted columns."""
        names = [self.names[place] for place in wanted]
        with _reading(self._name):
            for batch in self._file.iter_batches(1 << 18, columns=names, use_threads=False):
                yield {place: batch[self.names[place]] for place in wanted}


class Workbook:
    """One sheet of an Excel workbook: the one named, or the only one with the wanted columns."""

    def __init__(self, file: File, name: str, wanted: Collection[str], sheet: str | None) -> None:
        from openpyxl import load_workbook

        self._name = name
        with _reading(name):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        titles = listed((quoted(each.title) for each in sheets), most=30)
        chosen = [each for each in sheets if sheet is None or fold(each.title) == fold(sheet)]
        if not chosen:
            raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {titles}.")
        found = [
            (each, header)
            for each in chosen
            if (header := find_header(list(islice(self._rows(each), SAMPLE_ROWS)), wanted))
        ]
        if not found:
            raise InputError(f"{name} is empty. Give a sheet with a header and rows.")
        most = max(header.matches for _, header in found)
        best = [(each, header) for each, header in found if header.matches == most]
        if len(best) > 1:
            fault = "has these columns on several sheets" if most else "has several sheets"
            raise InputError(f"{name} {fault}. Choose among {titles} " + naming("with `sheet`."))
        self._sheet, header = best[0]
        self._first = header.place + 1
        self.names = header.names
        self.notes = [f"Read the sheet {quoted(self._sheet.title)}."] * (len(found) > 1)
        self.notes += header.notes

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """Yield all columns of every row below the header, blank rows too, as text."""
        return text_batches(islice(self._rows(self._sheet), self._first, None), len(self.names))

    def _rows(self, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs record a size that would cut the sheet short
        rows = sheet.iter_rows(values_only=True)
        while True:
            with _reading(self._name):
                some = [list(map(_text, row)) for row in islice(rows, SAMPLE_ROWS)]
            if not some:
                return
            yield from some


def _text(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else spell(value)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Report a library's failure as a damaged file. They raise errors of many kinds."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            yield
    except Exception as error:
        raise damaged(name, error) from None
