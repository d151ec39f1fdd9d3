"""`read_table`, which every command that takes a user's table goes through."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calibound.errors import InputError, naming
from calibound.tables.binary import Parquet, Workbook
from calibound.tables.columns import (
    Column,
    Locate,
    Mask,
    Numbers,
    ambiguous_column,
    check_distinct,
    find_columns,
    spell,
)
from calibound.tables.delimited import Delimited
from calibound.tables.fillers import Fillers
from calibound.tables.groups import MAX_GROUPS
from calibound.tables.numbers import as_numpy, parse_numbers
from calibound.tables.parts import ParquetParts
from calibound.tables.precision import DOUBLE, HALF, SINGLE
from calibound.tables.source import as_utf8, unpack
from calibound.text import listed, quoted

MAX_COLUMNS = 20_000
_Reader = Delimited | Parquet | ParquetParts | Workbook


@dataclass(frozen=True)
class Dialect:
    """What a file cannot always tell about itself."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(
                naming("`decimal` must be '.' or ',', not ") + f"{quoted(self.decimal)}."
            )


@dataclass
class Table:
    """The columns that were read, under the names by which they were asked for."""

    names: list[str]  # of all the file's columns
    places: dict[str, list[int]]
    locate: Locate
    notes: list[str]
    _classes: dict[str, Column]
    _cells: dict[str, list[Any]]
    _decimal: str | None
    _points_usual: bool
    whole: list[Any] = field(default_factory=list)  # if asked for, every column as Arrow holds it
    is_text: bool = False  # whether the file is CSV or the like, whose cells have no types

    def check_distinct(self, names: Sequence[str]) -> None:
        """Refuse one column in two roles, however it was spelt."""
        check_distinct([self.names[self.places[name][0]] for name in names])

    def holds_categories(self, name: str) -> bool:
        """Tell whether a column's type declares categories, even if they are numbers."""
        kind = self._cells[name][0].type
        return bool(pa.types.is_dictionary(kind) or pa.types.is_boolean(kind))

    def whole_as_text(self) -> list[list[str]]:
        """Return the cells of every column."""
        columns = zip(self.whole, self.names, strict=True)
        return [_as_text(column, name).to_pylist() for column, name in columns]

    def variety(self, name: str) -> int:
        """Count a column's different cells, without reading them into Python."""
        if name in self._classes:
            return len(self._classes[name].values)
        return len(pa.chunked_array([_as_text(c, name) for c in self._cells[name]]).unique())

    def column(self, name: str) -> Column:
        """Return a column as text."""
        if name in self._classes:
            return self._classes[name]
        coder = _Coder(name)
        for chunk in self._cells[name]:
            coder.add(chunk)
        return coder.column()

    def numbers(self, name: str) -> Numbers:
        """Return a column as numbers, or raise an `InputError` that points at one that is not."""
        chunks = self._cells[name]
        kind = chunks[0].type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            bits = {pa.float16(): HALF, pa.float32(): SINGLE}.get(kind, DOUBLE)
            kind = pa.float32() if bits < DOUBLE else pa.float64()
            return Numbers(name, pa.chunked_array(chunks).cast(kind, safe=False).to_numpy(), bits)
        texts = [_as_text(chunk, name) for chunk in chunks]
        values, notes = parse_numbers(
            texts, name, self.locate, self._decimal, points_usual=self._points_usual
        )
        self.notes += notes
        return Numbers(name, values)


def read_table(
    path: Path,
    classes: Sequence[str],
    others: Sequence[str] | None = (),
    dialect: Dialect | None = None,
    *,
    whole: bool = False,
) -> Table:
    """Read some columns of the table at `path`, or of standard input if that is "-".

    `classes` are columns of few values, such as labels and groups, and are held in about a byte a
    row. `others` may hold anything; None stands for all the remaining columns that have a name.
    With `whole`, every column is also kept as it is, for writing the table out again.
    """
    dialect = dialect or Dialect()
    source = "Standard input" if str(path) == "-" else quoted(path.name)
    with ExitStack() as stack:
        reader = _open(path, source, [*classes, *(others or ())], dialect, stack)
        if len(reader.names) > MAX_COLUMNS:
            raise InputError(
                f"{source} has {len(reader.names):,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Save the columns that you need as a table of their own."
            )
        places = _places(classes, reader.names, source)
        if others is None:
            taken = {place for found in places.values() for place in found}
            others = [n for place, n in enumerate(reader.names) if n and place not in taken]
        places |= _places(others, reader.names, source)
        coders = {name: _Coder(name) for name in classes}
        copied = range(len(reader.names) * whole)
        cells: dict[Any, list[Any]] = {key: [] for key in (*others, *copied)}
        fillers = Fillers(reader.names, typed=isinstance(reader, Parquet | ParquetParts))
        for batch in _batches(reader, {**places, **{p: [p] for p in copied}}, fillers, source):
            for name, coder in coders.items():
                coder.add(batch[name])
                coder.check_few()
            for name, chunks in cells.items():
                chunks.append(batch[name])
    if not fillers.data_rows:
        raise InputError(
            f"{source} has a header ({listed(map(quoted, reader.names))}) but no rows under it."
        )
    kept, locate, notes = fillers.finish()
    semicolons = isinstance(reader, Delimited) and reader.separator == ";"
    columns = {name: coder.column().select(kept) for name, coder in coders.items()}
    if not kept.all():
        start, count = int(kept.argmax()), int(kept.sum())
        cells = {name: pa.chunked_array(c).slice(start, count).chunks for name, c in cells.items()}
    notes = reader.notes + notes
    return Table(
        reader.names,
        places,
        locate,
        notes,
        columns,
        cells,
        dialect.decimal,
        not semicolons,
        whole=[pa.chunked_array(cells.pop(place)) for place in copied],
        is_text=isinstance(reader, Delimited),
    )


def _open(
    path: Path, source: str, wanted: Sequence[str], dialect: Dialect, stack: ExitStack
) -> _Reader:
    file, kind = (None, "parquet") if path.is_dir() else unpack(path, source, stack)
    if file and kind == "excel":
        return Workbook(file, source, wanted, dialect.sheet)
    if dialect.sheet is not None:
        raise InputError(
            naming("`sheet` applies to Excel workbooks, and ") + f"{source} is not one."
        )
    if file is None:
        return ParquetParts(path, source)
    if kind == "parquet":
        return Parquet(file, source)
    file, notes = as_utf8(file, source, dialect.encoding, stack)
    reader = Delimited(file, source, wanted)
    reader.notes += notes
    return reader


def _places(wanted: Sequence[str], names: list[str], source: str) -> dict[str, list[int]]:
    exact = defaultdict(list)  # spares a wide table the search
    for place, name in enumerate(names):
        exact[name].append(place)
    return {name: exact[name] or find_columns(name, names, source) for name in wanted}


def _batches(
    reader: _Reader,
    places: dict[Any, list[int]],
    fillers: Fillers,
    source: str,
) -> Iterator[dict[Any, Any]]:
    """Yield the wanted columns of the rows with data, and mark all other rows in `fillers`."""
    wanted = list(dict.fromkeys(place for found in places.values() for place in found))
    for columns in reader.batches(wanted):
        filler = fillers.mark(columns, wanted)
        if filler.all():
            continue
        if filler.any():
            kept = pa.Array.from_buffers(pa.bool_(), *_bits(~filler))
            columns = {place: columns[place].filter(kept) for place in wanted}
        # Joined tables often repeat a column, which is no trouble if the copies agree.
        for name, (first, *copies) in places.items():
            if not all(columns[first].equals(columns[copy]) for copy in copies):
                raise ambiguous_column(name, places[name], source)
        yield {name: columns[found[0]] for name, found in places.items()}


def _bits(rows: Mask) -> tuple[int, list[Any]]:
    return len(rows), [None, pa.py_buffer(np.packbits(rows, bitorder="little"))]


def _as_text(chunk: Any, name: str) -> Any:
    try:
        texts = chunk.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"Column {quoted(name)} holds {chunk.type}, not plain values.") from None
    return pc.fill_null(texts, "") if texts.null_count else texts


@dataclass
class _Coder:
    """Gives each distinct value of a column a code, chunk by chunk."""

    name: str
    values: dict[str, int] = field(default_factory=dict)
    chunks: list[Any] = field(default_factory=list)
    declared: dict[str, None] = field(default_factory=dict)
    ordered: bool = False

    def add(self, chunk: Any) -> None:
        if pa.types.is_dictionary(chunk.type):
            self.declared |= dict.fromkeys(_as_text(chunk.dictionary, self.name).to_pylist())
            self.ordered = chunk.type.ordered
        cells = _as_text(chunk, self.name).dictionary_encode()
        spellings = cells.dictionary.to_pylist()
        if pa.types.is_floating(chunk.type):
            spellings = [spell(float(text)) if text else "" for text in spellings]
        codes = [self.values.setdefault(text, len(self.values)) for text in spellings]
        known = np.array(codes, dtype=np.min_scalar_type(len(self.values)))
        self.chunks.append(known[as_numpy(cells.indices)])

    def check_few(self) -> None:
        if len(self.values) > MAX_GROUPS:
            raise InputError(
                f"Column {quoted(self.name)} has over {MAX_GROUPS:,} different values, the limit, "
                "so it looks like an ID or a measurement, not a label or a group. Choose another "
                + naming("column or cut this one into bands; a model's scores go in `score`.")
            )

    def column(self) -> Column:
        codes = np.concatenate(self.chunks)
        return Column(self.name, codes, list(self.values), list(self.declared), self.ordered)
