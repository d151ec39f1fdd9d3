"""Text for people to read, in which a user's own values stay plain text."""

import csv
import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from rich.cells import cell_len

# Control codes move a terminal's cursor, and these marks reorder the text around them.
_HIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_DIRECTION_MARKS = {*range(0x202A, 0x202F), *range(0x2066, 0x206A)}
# A spreadsheet runs a cell that matches FORMULA and is no NUMBER. After a sign it takes a name or
# an operator, which leaves a phone number alone. Both patterns ignore case, and serve Arrow too.
FORMULA = r"^\s*([=@]|[-+][-+\s]*[^-+\s\d.,(]|[-+].*([+*^&=|!<>]|[a-z]\(|[-/(]\s*[a-z$]))"
NUMBER = r"^[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf)$"
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def printable(value: object, width: int | None = None) -> str:
    """Return `value` on one line, with control codes spelt out, cut in the middle to `width`."""
    text = str(value)
    if not text.isprintable():
        text = "".join(ascii(letter)[1:-1] if _is_hidden(letter) else letter for letter in text)
    if width is not None and len(text) > width:
        tail = (width - 3) // 3
        text = f"{text[: width - 3 - tail]}...{text[len(text) - tail :]}"
    return text


def _is_hidden(letter: str) -> bool:
    return unicodedata.category(letter) in _HIDDEN_CATEGORIES or ord(letter) in _DIRECTION_MARKS


def shielded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    runs = re.match(FORMULA, text, re.I) and not re.match(NUMBER, text, re.I)
    return f"'{text}" if runs or unshielded(text) != text else text


def unshielded(text: str) -> str:
    """Undo `shielded`, under which text that already had an apostrophe gets it back."""
    return text[1:] if re.match(r"'+\s*[-+=@]", text) else text


def quoted(value: object) -> str:
    """Return a user's value in quotes, fit for a message."""
    return f"'{printable(value, 60)}'"


def spoken(key: str) -> str:
    """Turn a key such as "marital_status" into words."""
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", key)


def signed(estimate: float, low: float = math.nan, high: float = math.nan) -> str:
    """Write a slope or a ratio to two decimals, with its interval if it has one."""
    ends = f" ({low:z.2f} to {high:z.2f})" if math.isfinite(low) else ""
    return f"{estimate:z.2f}{ends}".replace("-", "\N{MINUS SIGN}")


def down(limit: float, places: int = 4) -> float:
    """Round a lower limit so that it still holds."""
    return math.floor(limit * 10.0**places) / 10.0**places


def up(limit: float, places: int = 4) -> float:
    """Round an upper limit so that it still holds."""
    return math.ceil(limit * 10.0**places) / 10.0**places


def outwards(low: float | None, high: float | None) -> list[str]:
    """Write an error's limits with a sign and three decimals, so that they still hold."""
    if low is None or high is None:
        return ["", ""]
    return [f"{end:+.3f}" if end else "0.000" for end in (down(low, 3), up(high, 3))]


def and_more(left: int, how: str = "") -> list[str]:
    """Return the line that ends a list, if any items were `left` out."""
    return [f"And {left:,} more{how}."] if left > 0 else []


def listed(items: Iterable[str], most: int = 6, total: int | None = None) -> str:
    """Join items as in "a, b and c". Past `most` of them, count the rest of `total`."""
    words = list(items)
    shown = words[:most]
    if rest := (len(words) if total is None else total) - len(shown):
        shown.append(f"{rest:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 row" or "2,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    """Wrap `text` for a terminal, to the same width wherever it is shown."""
    return textwrap.fill(
        text,
        width=96,
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def aligned(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> str:
    """Lay out a plain table. The columns named in `right` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])

    def pad(cell: str, name: str, width: int) -> str:
        spaces = " " * (width - cell_len(cell))
        return spaces + cell if name in right else cell + spaces

    return "\n".join("  ".join(map(pad, row, header, widths)).rstrip() for row in cells)


def csv_text(
    columns: Iterable[object],
    rows: Iterable[Iterable[object]],
) -> str:
    """Return CSV with Unix line ends, in which None is an empty cell and text stays text."""
    buffer = io.StringIO()
    safe = (
        [shielded(c) if isinstance(c, str) else c for c in row] for row in chain([columns], rows)
    )
    csv.writer(buffer, lineterminator="\n").writerows(safe)
    return buffer.getvalue()


def duration(seconds: float) -> str:
    """Word a length of time, no more exactly than an estimate deserves."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
