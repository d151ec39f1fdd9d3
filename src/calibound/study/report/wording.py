"""How the report writes numbers and names."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from calibound.text import RAISED, printable, signed


def number(value: float, digits: int = 3) -> str:
    """Round to `digits` decimals, with a true minus sign. What is undefined is a dash."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    text = f"{value:.1e}" if abs(value) >= 1e6 else f"{value:z,.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def roughly(count: float) -> str:
    """Round a count to two digits, with a power of ten from a million on."""
    if not math.isfinite(count):
        return number(count)
    digits, exponent = f"{count:.1e}".split("e")
    if int(exponent) < 6:
        return f"{float(f'{count:.2g}'):,.0f}"
    power = str(int(exponent)).translate(RAISED)
    return f"{digits}\N{MULTIPLICATION SIGN}10{power}"


def if_any(rows: float) -> str:
    """Round a count likewise, and leave a missing one blank."""
    return "" if math.isnan(rows) else roughly(rows)


def rows_needed(row: Mapping[Any, Any]) -> str:
    """Write the rows at which a measured gap fell below a level, with any interval."""
    if row["reading"] in ("at most", "more than"):
        return f"{'over' if row['reading'] == 'more than' else 'at most'} {row['rows']:,.0f}"
    ends = "" if math.isnan(row["low"]) else f" ({roughly(row['low'])} to {roughly(row['high'])})"
    return roughly(row["rows"]) + ends


def percent(share: float) -> str:
    """Write a share as a percentage. What is undefined is left blank."""
    return f"{share:.1%}" if math.isfinite(share) else ""


def in_prose(model: str) -> str:
    """Put a model's title into a sentence."""
    return "the " + printable("linear SVM" if model == "Linear SVM" else model)


def once(rows: Iterable[Sequence[object]], columns: int = 1) -> list[Sequence[object]]:
    """Blank each of the first `columns` cells that repeats the row above, up to that cell."""
    listed = [tuple(row) for row in rows]
    return [
        tuple(
            "" if i < columns and row[: i + 1] == above[: i + 1] else cell
            for i, cell in enumerate(row)
        )
        for above, row in zip([(), *listed], listed, strict=False)
    ]


def span(low: float, high: float, digits: int = 3) -> str:
    """Write an interval as "low to high"."""
    if math.isnan(low):
        return number(low)
    return f"{number(low, digits)} to {number(high, digits)}"


def estimate(row: Mapping[Any, Any]) -> str:
    """Write a row's slope or ratio with its interval. What is undefined is a dash."""
    value = row["estimate"]
    return signed(value, row["low"], row["high"]) if math.isfinite(value) else number(value)
