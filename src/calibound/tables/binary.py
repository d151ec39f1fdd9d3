"""Parquet files and Excel workbooks."""

import math
import re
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
from calibound.tables.margins import SKIPPED_ROW_NAMES, has_row_names
from calibound.tables.source import File, damaged
from calibound.text import counted, listed, quoted

_COVER_ROWS = 20  # fewer than any study needs
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


class Parquet:
    """A Parquet file, whose columns keep their types."""

    def __init__(self, file: File, name: str) -> None:
        from pyarrow.parquet import ParquetFile

        self._name = name
        with reading(name):
            self._file = ParquetFile(file, pre_buffer=False)
        self.names: list[str] = self._file.schema_arrow.names
        self.notes: list[str] = []

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """Yield the wanted columns."""
        names = [self.names[place] for place in wanted]
        with reading(self._name):
            for batch in self._file.iter_batches(1 << 18, columns=names, use_threads=False):
                yield {place: batch[self.names[place]] for place in wanted}


class Workbook:
    """One sheet of an Excel workbook: the one named, or the only one with the wanted columns."""

    def __init__(self, file: File, name: str, wanted: Collection[str], sheet: str | None) -> None:
        from openpyxl import load_workbook

        self._name = name
        with reading(name):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        titles = listed((quoted(each.title) for each in sheets), most=30)
        chosen = [each for each in sheets if sheet is None or fold(each.title) == fold(sheet)]
        if not chosen:
            raise InputError(f"{name} has no sheet {quoted(sheet)}. Its sheets are {titles}.")
        with reading(name):
            self._merged = {each.title: _merged_ranges(each) for each in chosen}
        found = [
            (each, header)
            for each in chosen
            if (header := find_header(list(islice(self._rows(each), SAMPLE_ROWS)), wanted))
        ]
        if not found:
            raise InputError(f"{name} is empty. Give a sheet with a header and rows.")
        most = max(header.matches for _, header in found)
        best = [(each, header) for each, header in found if header.matches == most]
        if not most:  # no column was named, so only a sheet's size tells a table from a cover
            best = [(each, header) for each, header in best if self._is_table(each)] or best
        if len(best) > 1:
            fault = "has these columns on several sheets" if most else "has several sheets"
            raise InputError(f"{name} {fault}. Choose among {titles} " + naming("with `sheet`."))
        self._sheet, header = best[0]
        self._first = header.place + 1
        self.names = header.names
        self.notes = [f"Read the sheet {quoted(self._sheet.title)}."] * (len(found) > 1)
        self.notes += header.notes
        body = list(islice(self._rows(self._sheet), self._first, SAMPLE_ROWS))
        if has_row_names(self.names, body, name):
            self.names = ["", *self.names]
            self.notes.append(SKIPPED_ROW_NAMES)
        if merged := sum(top > self._first for _, top, _, _ in self._merged[self._sheet.title]):
            self.notes.append(
                f"Gave every cell of {counted(merged, 'merged range')} the range's value."
            )

    def batches(self, wanted: Sequence[int]) -> Iterator[Batch]:
        """Yield all columns of every row below the header, blank rows too, as text."""
        rows = self._rows(self._sheet, self._first)
        return text_batches(islice(rows, self._first, None), len(self.names))

    def _is_table(self, sheet: Any) -> bool:
        rows = islice(self._stored_rows(sheet), SAMPLE_ROWS)
        return sum(sum(map(bool, row)) > 2 for row in rows) > _COVER_ROWS

    def _rows(self, sheet: Any, body: float = math.inf) -> Iterator[Row]:
        """Fill merged cells downwards, and past row `body` sideways: a title is no header."""
        waiting = sorted(self._merged[sheet.title], key=lambda cells: -cells[1])
        current: list[tuple[int, int, int, str]] = []
        for number, row in enumerate(self._stored_rows(sheet), 1):
            current = [cells for cells in current if cells[2] >= number]
            while waiting and waiting[-1][1] <= number:
                left, top, right, bottom = waiting.pop()
                value = row[left - 1] if left <= len(row) else ""
                current.append((left - 1, right if top > body else left, bottom, value))
            for start, stop, _, value in current:
                row += [""] * (stop - len(row))
                row[start:stop] = [value] * (stop - start)
            yield row

    def _stored_rows(self, sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs record a size that would cut the sheet short
        rows = sheet.iter_rows(values_only=True)
        while True:
            with reading(self._name):
                some = [list(map(_text, row)) for row in islice(rows, SAMPLE_ROWS)]
            if not some:
                return
            yield from some


def _merged_ranges(sheet: Any) -> set[tuple[int, int, int, int]]:
    """Return (left, top, right, bottom), which openpyxl tells only of a sheet held in memory."""
    from openpyxl.utils import range_boundaries

    found: set[bytes] = set()
    text = b""
    with sheet._get_source() as xml:
        while block := xml.read(1 << 20):
            text = text[-100:] + block
            found.update(_MERGED.findall(text) if b"mergeCell" in text else ())
    return {range_boundaries(cells.decode()) for cells in found}


def _text(value: object) -> str:
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else spell(value)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Report a library's failure as a damaged file. They raise errors of many kinds."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            yield
    except Exception as error:
        raise damaged(name, error) from None
