"""Rows of one person are not independent, so one row stands for each person."""

import numpy as np

from calibound.tables.columns import MISSING_WORDS, Column, Mask, fold
from calibound.text import counted, quoted


def missing_persons(person: Column) -> Mask:
    """Mark the rows that name nobody. Taking NA for a name would make them all one person."""
    return person.holds(lambda value: value.strip().lower() in MISSING_WORDS)


def one_row_each(person: Column, notes: list[str], *, first: bool = False) -> Mask:
    """Mark a row of each person: one drawn with a fixed seed, or else the `first`.

    The first row stays the same as the table grows, but may reflect how the table was sorted.
    """
    known: dict[str, int] = {}
    merged = [known.setdefault(fold(name, keep_case=True), len(known)) for name in person.values]
    rows = len(person.codes)
    order = np.arange(rows) if first else np.random.default_rng(0).permutation(rows)
    _, places = np.unique(np.array(merged)[person.codes[order]], return_index=True)
    chosen = np.zeros(rows, dtype=bool)
    chosen[order[places]] = True
    notes.append(
        f"Column {quoted(person.name)} names {counted(len(places), 'person')}. Each counts once, "
        f"by {'their first row' if first else 'a row drawn at random with a fixed seed'}, and "
        f"{counted(rows - len(places), 'further row was', 'further rows were')} dropped."
    )
    return chosen
