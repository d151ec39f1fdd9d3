"""The rows under a header that hold no data, and the numbering that still counts them."""

from collections.abc import Sequence

import numpy as np

from calibound.tables.columns import Locate, Mask, fold_name, locator
from calibound.tables.delimited import Batch
from calibound.tables.header import Row
from calibound.tables.margins import count_totals, is_units
from calibound.tables.numbers import as_numpy, matches
from calibound.text import counted, listed, quoted

_BLANK_OR_RULE = r"^[\s\x{a0}]*([-=_:]{3,})?[\s\x{a0}]*$"
_END_ROWS = 50  # with which a row of units or totals is compared


class Fillers:
    """Marks such rows, batch by batch. A file whose columns are `typed` has none."""

    def __init__(self, names: Sequence[str], *, typed: bool) -> None:
        self._names, self._typed = names, typed
        self._marks: list[Mask] = []
        self._top: list[Row] = []
        self._last: list[tuple[Batch, Mask]] = []
        self.data_rows = 0

    def mark(self, columns: Batch, first: Sequence[int]) -> Mask:
        """Mark the rows in which every cell is blank, a rule or its column's name."""
        rows = np.full(len(columns[first[0]]), not self._typed)
        for place in dict.fromkeys([*first, *range(len(self._names))]):
            if not rows.any():
                break
            cells = columns[place].dictionary_encode()
            empty = matches(cells.dictionary, _BLANK_OR_RULE).copy()
            indices = as_numpy(cells.indices)
            name = fold_name(self._names[place])
            for code in np.flatnonzero(np.bincount(indices[rows], minlength=len(empty))):
                empty[code] |= fold_name(cells.dictionary[code].as_py()) == name
            rows &= empty[indices]
        self._marks.append(rows)
        self.data_rows += int((~rows).sum())
        if not (self._typed or rows.all()):
            self._top += _some(columns, rows, slice(_END_ROWS - len(self._top)))
            self._last = [*self._last[-1:], (columns, rows)]
        return rows

    def finish(self) -> tuple[Mask, Locate, list[str]]:
        """Return which unmarked rows are not units or totals, how to name those, and notes."""
        filler = np.concatenate(self._marks)
        by_position = locator("data row", lambda row: row + 1)
        notes = []
        if (inside := filler[: len(filler) - (~filler)[::-1].argmax()]).any():
            notes.append(
                f"Skipped {counted(int(inside.sum()), 'row')} with no data (blank, a comment or "
                f"the header again): {by_position(inside)}."
            )
        kept = np.ones(self.data_rows, dtype=bool)
        bottom = [row for batch in self._last for row in _some(*batch, slice(-_END_ROWS, None))]
        totals = count_totals(bottom)
        top = self._top[: self.data_rows - totals]
        if len(top) > 2 and is_units(top[0], top[1:]):
            kept[0] = False
            units = listed(quoted(cell) for cell in top[0] if cell.strip())
            notes.append(f"Skipped the first row, which holds units or descriptions: {units}.")
        if totals:
            kept[-totals:] = False
            start = quoted(" ".join(bottom[-totals]).strip())
            notes.append(f"Skipped {counted(totals, 'row')} of totals at the end, from {start}.")
        filler[~filler] = ~kept
        skipped = np.flatnonzero(filler)
        before = skipped - np.arange(len(skipped))
        locate = locator("data row", lambda row: row + 1 + np.searchsorted(before, row, "right"))
        return kept, locate, notes


def _some(columns: Batch, filler: Mask, which: slice) -> list[Row]:
    rows = np.flatnonzero(~filler)[which].tolist()
    return [[column[row].as_py() for column in columns.values()] for row in rows]
