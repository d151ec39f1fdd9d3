"""What the text of a cell or of a column's name means, however it is spelt."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.text import listed, quoted

# In a column of labels or numbers these mean "no value". A group may be called any of them.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "\\n", "?", "-", "--", "."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Spreadsheets save TRUE and FALSE in the language of their menus.
TRUTH = dict.fromkeys(["true", "wahr", "vrai", "verdadero", "vero", "waar"], True)
TRUTH |= dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar"], False)
PLAIN_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d{{1,2}}[-/.]|\d{{1,2}}[- ]{MONTH}[- ]|{MONTH} \d{{1,2}},? )"
    r"\d{1,4}([ t].*)?"
)

_YES = {"1", "t", "yes", "y", "positive", *(word for word in TRUTH if TRUTH[word])}
_NO = {"0", "-1", "f", "no", "n", "negative", *(word for word in TRUTH if not TRUTH[word])}
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u2060\ufeff"))
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,](00?|0{4,})")  # 1.000 may be a thousand
_SCIENTIFIC = re.compile(r"[-+]?\d\.\d+[eE][-+]\d\d")  # as np.savetxt writes every number
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,' ]*([eE][-+]?\d+|%)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{2}|\d{4})\b")
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier|ssn)|id .*|index|idx|key|row( ?(num(ber)?|no|names?))?"
    r"|unnamed:? ?\d*|(first |last |full |sur|user ?)?name|e ?mail|phone( number)?"
    r"|(case|record|account|customer|serial) (num(ber)?|no)"
)


def spell(value: Any) -> str:
    """Return a typed value as a text file would hold it, so that all formats agree."""
    if value is None or value != value:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{value:f}")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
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


def plain_label(value: str) -> str:
    """Return what all spellings of a label share, as in "Late." and "late", or "2,0" and "2"."""
    text = fold(value).replace("\N{MINUS SIGN}", "-")
    text = text.removesuffix(".") or text
    if not PLAIN_NUMBER.fullmatch(text) or (text.isdigit() and len(text) > 15):  # not for a float
        return text
    return f"{float(text.replace(',', '.')) + 0:.15g}"


def meaning(value: str) -> str:
    """Return "1" for any word for yes, "0" for any word for no, and else the plain label."""
    text = plain_label(value)
    return "1" if text in _YES else "0" if text in _NO else text


def is_yes_or_no(value: str) -> bool:
    """Tell whether a value is a label that needs no explaining, such as 1, no or TRUE."""
    return meaning(value) in ("0", "1")


def read_dates(texts: Sequence[str], name: str) -> NDArray[np.datetime64]:
    """Return the moments that a column's texts stand for, each by the clock that it names."""
    import pandas as pd

    folded = list(map(fold, texts))
    parts = [found for text in folded if (found := _YEAR_LAST.match(text))]
    day_first, month_first = (any(int(part[place]) > 12 for part in parts) for place in (1, 2))
    unclear = [part.string for part in parts if int(part[1]) != int(part[2])]
    if unclear and day_first == month_first:
        raise InputError(
            f"Column {quoted(name)} holds dates such as {quoted(unclear[0])}, which could have the "
            "day or the month first. Write them with the year first, as in 2024-01-31."
        )
    local = [re.sub(r"(:\d\d(\.\d+)?) ?(z|utc|[-+]\d\d:?\d\d)$", r"\1", text) for text in folded]
    if day_first:
        local = [_YEAR_LAST.sub(r"\2/\1/\3", t) if _YEAR_LAST.match(t) else t for t in local]
    moments = pd.to_datetime([text.upper() for text in local], format="mixed", errors="coerce")
    for text, plain, failed in zip(texts, folded, moments.isna(), strict=True):
        if failed or not DATE.fullmatch(plain):
            raise InputError(f"Column {quoted(name)} holds {quoted(text)}, which is not a date.")
    return np.asarray(moments, dtype="datetime64[us]")


def year_may_lead(texts: Sequence[str]) -> bool:
    """Tell whether dates like 24-12-31 lack the signs of a leading day: many, or a month's end."""
    parts = [found for text in texts if (found := _YEAR_LAST.match(fold(text)))]
    first, last = ([int(part[place]) for part in parts] for place in (1, 3))
    if not parts or max(first) <= 12 or not 1 <= min(last) <= max(last) <= 31:
        return False
    return bool(np.ptp(first) <= np.ptp(last) + 10 and min(first) < 28)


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
