"""What surrounds a table's data and could pass for it: row names, units and totals."""

import re
from collections import Counter
from collections.abc import Sequence

from calibound.errors import InputError
from calibound.tables.columns import MISSING_WORDS, fold, is_number, names_an_id
from calibound.tables.header import Row
from calibound.tables.labels import is_yes_or_no
from calibound.text import quoted

ROW_NAMES = (
    "If each row starts with its name, as R's write.table puts it, save with row.names=FALSE."
)
SKIPPED_ROW_NAMES = "Skipped the first cell of each row, which is a row name as R writes them."
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*"
    r"|average|mean)( ?\(.*\))?:?"
)
_MOST_TOTALS = 3


def has_row_names(names: Row, body: Sequence[Row], source: str, *, in_quotes: bool = False) -> bool:
    """Tell whether each row starts with a name of its own, for which the header has no cell.

    `in_quotes` says that the first cells are quoted, and numbers are not, which is how R writes.
    """
    named = max(place for place, name in enumerate(names, 1) if name)
    rows = [row for row in body if any(row[1:])]
    usual = [width for width, _ in Counter(map(len, rows)).most_common(1)]
    if not names[0] or usual != [named + 1]:
        return False
    rows = [row for row in rows if len(row) == named + 1]
    firsts, filled = [row[0] for row in rows], [bool(row[-1].strip()) for row in rows]
    if len(set(firsts)) < len(firsts):
        return False
    whole = all(first.isdecimal() for first in firsts)
    numbered = whole and len(rows) > 2 and not names_an_id(names[0])
    short = len(names) == named
    if short and ((in_quotes and (whole or any(filled))) or (numbered and any(filled))):
        return True
    if numbered and (short or all(filled)):
        raise InputError(
            f"The rows of {source} have one more cell than its header has names, so their first "
            f"cells may be row names, or the column {quoted(names[0])}. {ROW_NAMES} Otherwise name "
            "the last column, or delete it."
        )
    return False


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Tell whether a row has words over columns of numbers, and no cell that could be data."""
    if set(map(fold, row)) <= {"", "-"}:  # as when no column has a unit
        return True
    over_numbers = False
    for cell, *others in zip(*(map(fold, each) for each in (row, *below)), strict=True):
        if cell in MISSING_WORDS:
            continue
        if cell in others or is_number(cell) or is_yes_or_no(cell):
            return False
        present = set(others) - MISSING_WORDS
        over_numbers |= bool(present) and all(map(is_number, present))
    return over_numbers


def count_totals(rows: Sequence[Row]) -> int:
    """Count the last rows that start with a word such as Total, and cannot be data."""
    count = 0
    while count < min(_MOST_TOTALS, len(rows) - 2) and _TOTAL.fullmatch(_title(rows[-count - 1])):
        count += 1
    if not count:
        return 0
    # The first row may hold units.
    above = [set(map(fold, column)) for column in zip(*rows[1:-count], strict=True)]

    def breaks_a_column(row: Row) -> bool:
        """Tell whether a column of two classes has a third value here, or none."""
        cells = zip(map(fold, row), above, strict=True)
        return any(len(seen) <= 2 and cell not in {*seen, _title(row)} for cell, seen in cells)

    return count if all(map(breaks_a_column, rows[-count:])) else 0


def _title(row: Row) -> str:
    return next(filter(None, map(fold, row)), "")
