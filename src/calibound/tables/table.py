"""`Table`: the columns of a file or a data frame, as text or as numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.tables.columns import DOUBLE, HALF, SINGLE, Column, Locate, Numbers, check_distinct
from calibound.tables.numbers import Decimals, as_numpy
from calibound.tables.words import DATE, MISSING_WORDS, TRUTH, fold, read_dates, spell
from calibound.text import quoted

# A leading zero makes a code of a number.
_QUANTITY = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?(e[-+]\d{1,3}|e-\d)?")


@dataclass(frozen=True)
class Origin:
    """A file's name, and the SHA-256 of its bytes as they were given."""

    name: str
    sha256: str


@dataclass
class Table:
    """The columns that were read, under the names by which they were asked for.

    A column is a list of Arrow arrays, or is already coded if it has few values.
    """

    names: list[str]  # of all the source's columns
    places: dict[str, int]
    cells: dict[str, list[Any] | Column]
    locate: Locate
    notes: list[str] = field(default_factory=list)
    decimals: Decimals = field(default_factory=Decimals)
    bits: dict[str, int] = field(default_factory=dict)  # where a type is narrower than Arrow's
    origin: Origin | None = None

    def check_distinct(self, names: Sequence[str | None]) -> None:
        """Refuse one column in two roles, however it was spelt."""
        check_distinct([self.names[self.places[name]] for name in names if name is not None])

    def holds_categories(self, name: str) -> bool:
        """Tell whether a column's type declares categories, even if they are numbers."""
        kind = self._chunks(name)[0].type
        return bool(pa.types.is_dictionary(kind) or pa.types.is_boolean(kind))

    def counts_rows(self, name: str) -> bool:
        """Tell whether a column holds whole numbers that all differ, far faster than `repeats`."""
        with suppress(pa.ArrowException):
            if isinstance(cells := self.cells[name], list) and not any(c.null_count for c in cells):
                numbers = np.concatenate([as_numpy(chunk.cast(pa.int64())) for chunk in cells])
                return bool(np.diff(np.sort(numbers)).all())
        return False

    def repeats(self, name: str) -> tuple[NDArray[np.integer], Any]:
        """Return a code for each row, and an Arrow array of the texts that the codes stand for."""
        if isinstance(column := self.cells[name], Column):
            return column.codes, pa.array(column.values, pa.string())
        coded = pa.concat_arrays([as_text(chunk, name) for chunk in column]).dictionary_encode()
        return as_numpy(coded.indices), coded.dictionary

    def column(self, name: str) -> Column:
        """Return a column as text, just as it is written."""
        if isinstance(column := self.cells[name], Column):
            return column
        coder = Coder(name)
        for chunk in column:
            coder.add(chunk)
        return coder.column()

    def plain(self, column: Column) -> Column:
        """Name a column's numbers, truth values or dates as they would be named in any format."""
        names = plain_names([*column.values, *column.declared], self.decimals)
        values = len(column.values)
        return replace(column, values=names[:values], declared=names[values:])

    def numbers(self, name: str) -> Numbers:
        """Return a column as numbers, or raise an `InputError` that points at one that is not."""
        chunks = self._chunks(name)
        if pa.types.is_dictionary(chunks[0].type):
            chunks = [chunk.dictionary_decode() for chunk in chunks]
        kind = chunks[0].type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            bits = {pa.float16(): HALF, pa.float32(): SINGLE}.get(kind, DOUBLE)
            kind = pa.float32() if bits < DOUBLE else pa.float64()
            values = pa.chunked_array(chunks).cast(kind, safe=False).to_numpy()
            return Numbers(name, values, self.bits.get(name, bits))
        decimals = Decimals(".") if pa.types.is_decimal(kind) else self.decimals
        values, notes = decimals.read([as_text(c, name) for c in chunks], name, self.locate)
        self.notes += [note for note in notes if note not in self.notes]
        return Numbers(name, values)

    def value(self, name: str, row: int) -> bool | int | float | str:
        """Return one cell, as a number or a truth value if that is its type, and else as text."""
        cell = pa.chunked_array(self._chunks(name))[row].as_py()
        return cell if isinstance(cell, bool | int | float) else spell(cell)

    def _chunks(self, name: str) -> list[Any]:
        column = self.cells[name]
        assert not isinstance(column, Column), "a column that may hold numbers is not coded"
        return column


def plain_names(values: Sequence[str], decimals: Decimals) -> list[str]:
    """Spell values that are all truth values, all dates or all numbers in the one usual way.

    They stay as they are if that would merge two of them, such as the codes 1.1 and 1.10.
    """
    first = next((text for text in map(fold, values) if text not in MISSING_WORDS), "")
    if not (first in TRUTH or DATE.fullmatch(first) or _QUANTITY.fullmatch(first)):
        return list(values)
    folded = list(map(fold, values))
    texts = list(dict.fromkeys(text for text in folded if text not in MISSING_WORDS))
    names = texts
    with suppress(InputError):  # an ambiguous date or number is just a name
        if all(text in TRUTH for text in texts):
            names = [str(TRUTH[text]) for text in texts]
        elif all(map(DATE.fullmatch, texts)):
            names = list(map(spell, read_dates(texts, "").tolist()))
        elif all(map(_QUANTITY.fullmatch, texts)):
            names = _numbers(texts, decimals)
    if names is texts or len(set(names)) < len(texts):
        return list(values)
    plain = dict(zip(texts, names, strict=True))
    return [plain.get(text, value) for text, value in zip(folded, values, strict=True)]


def _numbers(texts: list[str], decimals: Decimals) -> list[str]:
    if all(text.lstrip("-").isdigit() for text in texts):
        return list(texts)
    values, _ = decimals.read([pa.array(texts, pa.string())], "", lambda rows: "")
    return [spell(Decimal(repr(value))) for value in values.tolist()]


def is_text(cells: Any) -> bool:
    """Tell whether an Arrow array holds text."""
    return cells.type in (pa.string(), pa.large_string(), pa.string_view())


def as_text(cells: Any, name: str) -> Any:
    """Return an Arrow array of any plain type as text, in which a missing value is empty."""
    kind, types = cells.type, pa.types
    if types.is_nested(kind):
        raise InputError(f"Column {quoted(name)} holds {kind}, not plain values.")
    if types.is_dictionary(kind):
        texts = as_text(cells.dictionary, name).take(cells.indices)
    elif is_text(cells) or types.is_integer(kind) or kind in (pa.float32(), pa.float64()):
        texts = cells.cast(pa.string())
    elif types.is_timestamp(kind):
        coded = cells.dictionary_encode()  # days repeat, and are slow to spell
        texts = coded.dictionary.cast(pa.string())
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "").take(coded.indices)
    elif types.is_float16(kind):  # as a Python float, 0.1 would be 0.0999755859375
        texts = pa.array(map(spell, cells.to_numpy(zero_copy_only=False)), pa.string())
    else:
        from_pandas = getattr(kind, "extension_name", "").startswith("pandas")
        values = cells.to_pandas() if from_pandas else cells.to_pylist()
        texts = pa.array(map(spell, values), pa.string())
    return pc.fill_null(texts, "") if texts.null_count else texts


@dataclass
class Coder:
    """Gives each distinct value of a column a code, chunk by chunk."""

    name: str
    values: dict[str, int] = field(default_factory=dict)
    chunks: list[Any] = field(default_factory=list)
    declared: dict[str, None] = field(default_factory=dict)
    ordered: bool = False

    def add(self, chunk: Any) -> None:
        """Code the cells of an Arrow array."""
        if pa.types.is_dictionary(chunk.type):
            self.declared |= dict.fromkeys(self._spellings(chunk.dictionary))
            self.ordered = chunk.type.ordered
            cells = chunk.indices.dictionary_encode(null_encoding="encode")
            spellings = self._spellings(chunk.dictionary.take(cells.dictionary))
        else:
            hashable = pa.types.is_primitive(chunk.type) and not pa.types.is_float16(chunk.type)
            cells = (chunk if hashable else as_text(chunk, self.name)).dictionary_encode("encode")
            spellings = self._spellings(cells.dictionary)
        codes = [self.values.setdefault(text, len(self.values)) for text in spellings]
        known = np.array(codes, dtype=np.min_scalar_type(len(self.values)))
        self.chunks.append(known[as_numpy(cells.indices)])

    def column(self) -> Column:
        """Return the cells that were added."""
        codes = np.concatenate(self.chunks)
        return Column(self.name, codes, list(self.values), list(self.declared), self.ordered)

    def _spellings(self, values: Any) -> list[str]:
        texts: list[str] = as_text(values, self.name).to_pylist()
        floats = pa.types.is_floating(values.type)
        return [spell(float(text)) if floats and text else text for text in texts]
