"""A user's columns as they arrive, from a file or from arrays, before any value is interpreted."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.tables.precision import DOUBLE
from calibound.text import listed, quoted

Mask = NDArray[np.bool_]
# Says where the marked rows are in the user's own terms, such as "data rows 3 and 6".
Locate = Callable[[Mask], str]

# In a column of labels or numbers these mean "no value". A group may be called any of them.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n", "?", "-", "--", "."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u2060\ufeff"))
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,](00?|0{4,})")  # 1.000 may be a thousand
_SCIENTIFIC = re.compile(r"[-+]?\d\.\d+[eE][-+]\d\d")  # as np.savetxt writes every number
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,' ]*([eE][-+]?\d+|%)?")
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier|ssn)|id .*|index|idx|key|row( ?(num(ber)?|no|names?))?"
    r"|unnamed:? ?\d*|(first |last |full |sur|user ?)?name|e ?mail|phone( number)?"
    r"|(case|record|account|customer|serial) (num(ber)?|no)"
)


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`. An empty value is a missing one.

    `declared` are the categories of a categorical type, whether or not any row holds them.
    """

    name: str
    codes: NDArray[np.integer]
    values: Sequence[str]
    declared: Sequence[str] = ()
    ordered: bool = False

    def holds(self, test: Callable[[str], bool]) -> Mask:
        """Mark the rows whose value passes `test`."""
        passing = np.array([test(value) for value in self.values], dtype=bool)
        return np.asarray(passing[self.codes], dtype=bool)

    def sizes(self) -> list[int]:
        """Count the rows that hold each value."""
        sizes = np.zeros(len(self.values), dtype=np.int64)
        np.add.at(sizes, self.codes, 1)
        return [int(size) for size in sizes]

    def select(self, rows: Mask) -> "Column":
        """Keep the marked rows, and only the values that they hold."""
        if rows.all():
            return self
        kept = Column(self.name, self.codes[rows], self.values)
        used = np.flatnonzero(kept.sizes())
        renumbered = np.zeros(len(self.values), dtype=self.codes.dtype)
        renumbered[used] = np.arange(len(used))
        values = [self.values[code] for code in used.tolist()]
        return replace(self, codes=renumbered[kept.codes], values=values)


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, in which NaN is a missing one. Each has at most `bits` of precision."""

    name: str
    values: NDArray[np.floating]
    bits: int = DOUBLE

    def select(self, rows: Mask) -> "Numbers":
        """Keep the marked rows."""
        return self if rows.all() else replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Observations:
    """What an audit reads. `output` is the model's: predicted labels, or scores."""

    label: Column
    output: Column | Numbers
    groups: Sequence[Column]
    locate: Locate
    notes: Sequence[str] = field(default_factory=tuple)
    person: Column | None = None


def spell(value: Any) -> str:
    """Return a typed value as a text file would hold it, so that all formats agree."""
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def tidy(value: str) -> str:
    """Remove the differences that nobody can see: stray spaces and the encoding of accents."""
    if not value.isascii():
        from ftfy import fix_encoding  # slow to import

        value = fix_encoding(value)  # files that were joined may mix UTF-8 with Windows-1252
    return " ".join(unicodedata.normalize("NFC", value).translate(_INVISIBLE).split())


def unpadded(text: str) -> str:
    """Shorten a number such as 1.500000000000000000e+00, and leave other text as it is."""
    return spell(float(text)) if _SCIENTIFIC.fullmatch(text) else text


def is_number(text: str) -> bool:
    """Tell whether text looks like a number, with any decimal mark."""
    return bool(_NUMBER.fullmatch(text.strip()))


def fold(value: str, *, keep_case: bool = False) -> str:
    """Return what all spellings of a value share, as in "Yes " and "YES", or "1" and "1.0"."""
    text = unpadded(tidy(value))
    text = whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text
    return text if keep_case else unicodedata.normalize("NFKC", text).casefold()


def fold_name(name: str) -> str:
    """Return what all spellings of a column's name share, as in "Age group" and "age_group"."""
    return re.sub(r"[ _-]+", " ", fold(name))


def words_of(name: str) -> str:
    """Return a column's name as lower-case words, also if it is written like "zipCode"."""
    return fold_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def names_an_id(name: str) -> bool:
    """Tell whether a column's name suggests that it identifies rows."""
    return bool(_ID_NAME.fullmatch(words_of(name)))


def find_columns(name: str, names: Sequence[str], source: str) -> list[int]:
    """Return the positions of the columns called `name`. Exact matches win over loose ones."""
    for form in (str, tidy, fold, fold_name):
        if found := [place for place, other in enumerate(names) if form(other) == form(name)]:
            return found
    folded = {fold_name(other): other for other in names}
    close = get_close_matches(fold_name(name), folded, n=1)
    guess = f" Did you mean {quoted(folded[close[0]])}?" if close else ""
    numbers = any(map(is_number, names))
    raise InputError(
        f"{source} has no column {quoted(name)}.{guess} "
        f"Its columns are {listed(map(quoted, names), most=100)}."
        f"{' If those are values, add a header row.' if numbers else ''}"
    )


def ambiguous_column(name: str, places: Sequence[int], source: str) -> InputError:
    """Return the error for a name that several columns answer to."""
    return InputError(
        f"{source} has {len(places)} different columns called {quoted(name)} (columns "
        f"{listed(str(place + 1) for place in places)}). Rename all but one of them."
    )


def check_distinct(names: Sequence[str]) -> None:
    """Refuse one column in two roles, such as label and prediction."""
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(
                f"Column {quoted(name)} is given twice. Give each role its own column."
            )


def stray_row(faulty: Mask) -> str:
    """Return a further remedy if the only faulty row is the first or the last."""
    if faulty.sum() != 1 or not (faulty[0] or faulty[-1]):
        return ""
    return f" If that row holds {'units' if faulty[0] else 'totals or a footnote'}, delete it."


def locator(noun: str, name_of: Callable[[int], object]) -> Locate:
    """Return a `Locate` that calls the row at a position `noun name_of(position)`."""

    def locate(rows: Mask) -> str:
        places = np.flatnonzero(rows)
        names = listed((str(name_of(int(place))) for place in places[:6]), total=len(places))
        return f"{noun}{'s' if len(places) > 1 else ''} {names}"

    return locate
