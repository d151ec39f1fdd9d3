"""Group columns: one name for each group, and a word about every spelling that was merged."""

import re
from collections import Counter, defaultdict

import numpy as np

from calibound.calibration.columns import MISSING_WORDS, Column, Mask, fold, tidy
from calibound.errors import InputError
from calibound.text import counted, listed, quoted

MAX_GROUPS = 10_000  # in one column


def missing_groups(column: Column) -> Mask:
    """Mark the rows with no group. Only an empty cell is missing: NA may be North America."""
    return column.holds(lambda value: not tidy(value))


def fill_missing(column: Column, name: str) -> tuple[Column, list[str]]:
    """Put the rows with no group in the group `name`, and say how many they are."""
    if not tidy(name):
        raise InputError("--missing-group needs a name for the group, such as 'unknown'.")
    rows = int(missing_groups(column).sum())
    note = f"Column {quoted(column.name)}: {counted(rows, 'row')} with no value went to the group "
    values = [value if tidy(value) else name for value in column.values]
    return Column(column.name, column.codes, values), [f"{note}{quoted(name)}."] if rows else []


def name_groups(column: Column, *, keep_case: bool = False) -> tuple[Column, list[str]]:
    """Return the column with its groups in natural order, and notes on what was done to them."""
    check_not_identifier(column.name, len(column.values), len(column.codes))
    keys = [fold(value, keep_case=keep_case) for value in column.values]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, value, size in zip(keys, column.values, column.sizes(), strict=True):
        spellings[key][value] += size
    # The commonest spelling names the group; ties must not depend on the order of the rows.
    names = {
        key: tidy(max(sorted(found), key=found.__getitem__)) for key, found in spellings.items()
    }
    order = {key: code for code, key in enumerate(sorted(names, key=_natural))}
    codes = np.array([order[key] for key in keys], dtype=np.min_scalar_type(len(order)))
    named = Column(column.name, codes[column.codes], [names[key] for key in order])
    return named, _notes(named, [spellings[key] for key in order])


def looks_like_identifier(values: int, rows: int) -> bool:
    """Tell whether a column has so many values that most rows are alone in theirs."""
    return values == rows >= 10 or (values > 50 and values > rows / 2)


def check_not_identifier(name: str, values: int, rows: int) -> None:
    """Refuse a column that names rows rather than groups."""
    if values > MAX_GROUPS or looks_like_identifier(values, rows):
        raise InputError(
            f"Column {quoted(name)} has {values:,} different values in {rows:,} rows, so it looks "
            f"like an ID or a measurement, not a group. A group column may have {MAX_GROUPS:,} "
            "values at most, shared between rows. Choose another column, or cut this into bands."
        )


def _natural(key: str) -> tuple[float, list[str | int], str]:
    """Order numbers by value, and "band 2" before "band 10"."""
    number = float(key) if re.fullmatch(r"-?\d+(\.\d+)?", key) else np.inf
    parts = re.split(r"(\d{1,18})", key)
    return number, [int(part) if place % 2 else part for place, part in enumerate(parts)], key


def _notes(column: Column, spellings: list[Counter[str]]) -> list[str]:
    where = f"Column {quoted(column.name)}"
    notes = []
    for name, found in zip(column.values, spellings, strict=True):
        if len(found) > 1:
            merged = listed(f"{quoted(v)} ({counted(found[v], 'row')})" for v in sorted(found))
            by_case = len({fold(value, keep_case=True) for value in found}) > 1
            remedy = " --case-sensitive keeps them apart." if by_case else ""
            notes.append(f"{where}: {merged} are one group, {quoted(name)}.{remedy}")
    if words := [name for name in column.values if fold(name) in MISSING_WORDS]:
        notes.append(
            f"{where}: {listed(map(quoted, words))} counted as "
            f"{'a group' if len(words) == 1 else 'groups'}. Only an empty cell is missing."
        )
    return notes
