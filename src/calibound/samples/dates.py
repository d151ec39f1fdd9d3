"""A column of dates, as numbers that keep their order, or as the periods that they fall in."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibound.errors import InputError, naming
from calibound.tables.columns import Mask, Numbers
from calibound.tables.table import Table
from calibound.tables.words import (
    DATE,
    MISSING_WORDS,
    MONTH,
    fold,
    read_dates,
    spell,
    year_may_lead,
)
from calibound.text import quoted

UNITS = "day", "week", "month", "quarter", "year"
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_YEAR, _NUMBER = r"(?P<y>(19|20)\d\d)", r"(?P<m>0?[1-9]|1[0-2])"
# Forms that only a column known to hold times is read in, each with the span that it names.
_SHORT_FORMS = {
    rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)": "day",
    rf"{_YEAR}([-/m]|(?=\d\d$)){_NUMBER}": "month",
    rf"{_NUMBER}[-/]{_YEAR}": "month",
    rf"(?P<m>{MONTH})[-,/ ]*{_YEAR}": "month",
    rf"{_YEAR}[-/ ]*(?P<m>{MONTH})": "month",
    rf"{_YEAR}[-/ ]?q(?P<q>[1-4])": "quarter",
    rf"q(?P<q>[1-4])[-/ ]?{_YEAR}": "quarter",
    _YEAR: "year",
}
_UNCLEAR = {
    r"\d{5}([.,]\d+)?": "a count of days, which programs start from different dates",
    r"\d{9,}(\.\d+)?": "a count of seconds or of their fractions",
    rf"{MONTH}[- ]\d\d|\d\d?[- ]{MONTH}": "a month with either a day or a year",
    r"\d{4}\.\d\d?": "a number, in which month 10 and month 1 look alike",
    r"\d\d?([-/]\d\d)?": "a period without its full year",
}


class Dates(Numbers):
    """Days since 1970, with fractions for the time of day."""


@dataclass(frozen=True)
class Periods(Numbers):
    """The first day of each row's period, in days since 1970."""

    unit: str = "month"

    def coded(self) -> tuple[list[str], NDArray[np.intp]]:
        """Return the names of the periods that have rows, in order, and each row's place there."""
        days = self.values.astype(np.intp) - (first := int(self.values.min()))
        used = np.bincount(days) > 0
        starts = (np.flatnonzero(used) + first).astype("datetime64[D]").tolist()
        forms = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
        names = [d.strftime(forms.get(self.unit, f"%Y-Q{(d.month + 2) // 3}")) for d in starts]
        return names, (used.cumsum() - 1)[days]


def as_periods(table: Table, name: str, unit: str | None) -> Periods:
    """Read dates, months, quarters or years. The default `unit` is a month, if they tell it."""
    codes, texts, known = _distinct(table, name)
    first, finest = fold(texts[0].as_py()) if len(texts) else "", "day"
    if first and not DATE.fullmatch(first):
        dates, spans = zip(*(_first_day(text, name) for text in texts.to_pylist()), strict=True)
        texts, finest = pa.array(dates), max(spans, key=UNITS.index)
    if not first[:4].isdigit() and year_may_lead(texts.to_pylist()):
        raise InputError(
            f"Column {quoted(name)} holds dates such as {quoted(first)}, which could have the day "
            "or the year first. Write the year in full, as in 2024-01-31."
        )
    unit = unit or max("month", finest, key=UNITS.index)
    if UNITS.index(unit) < UNITS.index(finest):
        raise InputError(
            f"Column {quoted(name)} names {finest}s, which cannot be split into {unit}s. "
            + naming("Give a longer `period`.")
        )
    days = np.floor(_days(texts, known, name))
    if unit in _MONTHS:
        months = days[known].astype("datetime64[D]").astype("datetime64[M]")
        months -= months.astype(np.intp) % _MONTHS[unit]
        days[known] = months.astype("datetime64[D]").astype(np.intp)
    elif unit == "week":
        days -= (days + 3) % 7  # 1970 began on a Thursday
    return Periods(name, days[codes], unit=unit)


def _first_day(text: str, name: str) -> tuple[str, str]:
    """Spell out the day on which a short form such as "2024-03" starts, and name its span."""
    plain = fold(text)
    for form, span in _SHORT_FORMS.items():
        if found := re.fullmatch(form, plain):
            parts = found.groupdict()
            month = parts.get("m") or str(3 * int(parts.get("q", 1)) - 2)
            if not month.isdigit():
                month = str(datetime.strptime(month[:3], "%b").month)
            return f"{parts['y']}-{month:0>2}-{parts.get('d', '01')}", span
    if DATE.fullmatch(plain):
        return text, "day"
    what = next((what for form, what in _UNCLEAR.items() if re.fullmatch(form, plain)), None)
    raise InputError(
        f"Column {quoted(name)} holds {quoted(text)}, which "
        f"{f'looks like {what}' if what else 'is not a date'}. Write dates such as 2024-03-31, or "
        "months such as 2024-03."
    )


def as_dates(table: Table, name: str) -> Dates:
    """Return a column as dates, or raise an `InputError` that shows a cell which is none."""
    codes, texts, known = _distinct(table, name)
    if len(texts) and not DATE.fullmatch(fold(first := texts[0].as_py())):
        raise InputError(f"Column {quoted(name)} holds {quoted(first)}, which is not a date.")
    return Dates(name, _days(texts, known, name)[codes])


def _distinct(table: Table, name: str) -> tuple[NDArray[np.integer], Any, Mask]:
    """Return each row's code, the texts that are not missing, and which codes stand for those."""
    codes, texts = table.repeats(name)
    plain = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    known = pc.invert(pc.is_in(plain, pa.array(MISSING_WORDS)))
    return codes, texts.filter(known), np.asarray(known)


def _days(texts: Any, known: Mask, name: str) -> NDArray[np.float64]:
    days = np.full(len(known), np.nan)
    try:  # ISO 8601 alone, but fast enough for millions of different moments
        moments = texts.cast(pa.timestamp("us")).to_numpy()
    except pa.ArrowInvalid:
        moments = read_dates(texts.to_pylist(), name)
    days[known] = (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return days


def date_of(days: float) -> str:
    """Return "2024-01-31", with the time of day if there is one."""
    return spell(datetime(1970, 1, 1) + timedelta(milliseconds=round(days * 86_400_000)))
