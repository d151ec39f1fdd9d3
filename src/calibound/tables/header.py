"""Finding the header among the first rows of a sheet, below any title."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from calibound.tables.columns import fold_name, is_number, tidy
from calibound.text import counted, quoted

SAMPLE_ROWS = 200
Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """Which row is the header, and how many of the wanted names it holds."""

    place: int
    cells: Row
    matches: int
    notes: list[str]

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [tidy(cell) for cell in self.cells]


def _only_words(row: Row) -> bool:
    return not any(map(is_number, row))


def _tops_row_names(rows: Sequence[Row]) -> bool:
    """Tell whether the first row has two cells, and no number, over numbered rows of three."""
    first, *body = (row for row in rows if any(row))
    two = sum(map(bool, first)) == 2 and _only_words(first)
    return two and all(row[0].isdecimal() for row in body)


def find_header(rows: Sequence[Row], wanted: Collection[str]) -> Header | None:
    """Choose the row that names the most wanted columns, or else the first that is full enough."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    names = set(map(fold_name, wanted))
    matches = [len(names & set(map(fold_name, row))) if names else 0 for row in rows]
    place = matches.index(max(matches))
    # One name alone may be a value in the data, as when a group is given in place of its column.
    if matches[place] < 2:
        sizes = Counter(size for size in filled if size)
        usual = max(sizes, key=lambda size: (sizes[size], size))
        # A table of row names leaves one cell of its header empty.
        enough = usual - 1 if usual > 3 or _tops_row_names(rows) else usual
        place = next(place for place, size in enumerate(filled) if size >= enough)
        gaps = filled[place] < usual and not all(rows[place][1:usual])
        if gaps and filled[place + 1 : place + 2] == [usual] and _only_words(rows[place + 1]):
            place += 1  # the row above gives a heading to several columns
    above = [" ".join(row).strip() for row, size in zip(rows[:place], filled, strict=False) if size]
    notes = [
        f"Skipped {counted(len(above), 'row')} above the header, starting with {quoted(first)}."
        for first in above[:1]
    ]
    return Header(place, rows[place], matches[place], notes)
