"""The `--format` option, and results as a table, JSON or CSV."""

import io
import json
import math
import os
import sys
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from calibound.files import write_text
from calibound.text import csv_text, printable


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
]


def as_json(data: object) -> str:
    """Return strict JSON: NaN and the infinities become null, and NumPy's values plain ones."""
    return json.dumps(_plain(data), indent=2, allow_nan=False)


def as_csv(rows: Iterable[Mapping[str, object]]) -> str:
    """Return CSV with a column for every key. An undefined value is an empty cell."""
    records = list(rows)
    names = list(dict.fromkeys(name for record in records for name in record))
    cells = ([_cell(record.get(name)) for name in names] for record in records)
    return csv_text(map(_cell, names), cells).removesuffix("\n")


def show(form: Format, *, table: str, data: object, rows: Iterable[Mapping[str, object]]) -> None:
    """Print a result: the text `table`, `data` as JSON, or `rows` as CSV."""
    if form is Format.TABLE:
        emit(table)
    else:
        emit(as_json(data) if form is Format.JSON else as_csv(rows))


def fail_if(reason: str | None) -> None:
    """If a check that the user asked for has failed, say why and exit 1."""
    if reason:
        print(reason, file=sys.stderr)
        raise typer.Exit(1)


def emit(text: str, path: Path | None = None) -> None:
    """Write `text` and a line end to `path`, or else to standard output."""
    if path is not None:
        write_text(path, f"{text}\n")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Files and pipes get UTF-8 in any locale. A terminal gets what it can show.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # A reader such as `head` has seen enough. The command's files and exit code still count.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist())


def _cell(value: object) -> object:
    value = _plain(value)
    if isinstance(value, bool):
        return str(value).lower()
    return printable(value) if isinstance(value, str) else value
