"""Columns of numbers as people write them: 0.5, 0,5, 1 234,5 or 50%."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from calibound.errors import InputError, naming
from calibound.tables.columns import MISSING_WORDS, Locate, Mask
from calibound.text import quoted

_MISSING = f"^({'|'.join(map(re.escape, sorted(MISSING_WORDS)))})$"
# A whole number with one separator of thousands, or else a number with three decimals.
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_ACCOUNTING = r"^\((\d[^()]*)\)$|^(\d[^-]*)-$"  # (12) and 12- are -12
_MARKS = {".": "point", ",": "comma"}


def as_numpy(array: Any) -> NDArray[Any]:
    """View an Arrow array without nulls. Arrow's own `to_numpy` would import pandas."""
    if pa.types.is_boolean(array.type):
        return np.from_dlpack(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def matches(texts: Any, pattern: str) -> Mask:
    """Mark the texts that match `pattern`, in any letter case."""
    return as_numpy(pc.match_substring_regex(texts, pattern, ignore_case=True))


def parse_numbers(
    chunks: Sequence[Any], name: str, locate: Locate, decimal: str | None, *, points_usual: bool
) -> tuple[NDArray[np.float64], list[str]]:
    """Return the numbers, with NaN for missing ones, and notes on how they were read.

    One decimal mark holds for the whole column. Where both would fit, as in 1,234, it must be
    given, unless it is a point and points are usual in this kind of file.
    """
    if decimal == "." or (decimal is None and points_usual):
        try:
            return np.concatenate([as_numpy(chunk.cast(pa.float64())) for chunk in chunks]), []
        except pa.ArrowInvalid:
            pass
    texts = [_plain(chunk) for chunk in chunks]
    missing = _marked(texts, _MISSING)
    percent = _marked(texts, "%$")
    if percent.any() and (bare := ~(percent | missing | _marked(texts, "^0$"))).any():
        raise InputError(
            f"Column {quoted(name)} mixes percentages, such as {_example(texts, percent)}, with "
            f"plain numbers, such as {_example(texts, bare)} in {locate(bare)}. Write all alike."
        )
    mark = _decimal_mark(texts, missing, name, locate, decimal, points_usual)
    notes = [f"Column {quoted(name)} was read as percentages: 50% is 0.5."] * bool(percent.any())
    return np.concatenate(list(_values(texts, mark))), notes


def _plain(chunk: Any) -> Any:
    """Remove spaces, and write signs and digits in plain ASCII."""
    if not pc.all(pc.string_is_ascii(chunk)).as_py():
        texts = (unicodedata.normalize("NFKC", text) for text in chunk.to_pylist())
        signs = {0x2212: "-", 0x2013: "-", 0x2014: "-", 0x2019: "'"}
        chunk = pa.array([text.translate(signs) for text in texts], pa.string())
    trimmed = pc.ascii_trim_whitespace(chunk)
    if any(pc.any(pc.ends_with(trimmed, end)).as_py() for end in ")-"):
        trimmed = pc.replace_substring_regex(trimmed, _ACCOUNTING, r"-\1\2")
    return chunk if trimmed.equals(chunk) else trimmed


def _pattern(mark: str) -> str:
    other = "," if mark == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)"
    return rf"^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+| ?%)?|inf|infinity)$"


def _marked(texts: Sequence[Any], pattern: str) -> Mask:
    return np.concatenate([matches(chunk, pattern) for chunk in texts])


def _example(texts: Sequence[Any], rows: Mask) -> str:
    return quoted(pa.chunked_array(texts)[int(rows.argmax())].as_py())


def _decimal_mark(
    texts: Sequence[Any],
    missing: Mask,
    name: str,
    locate: Locate,
    decimal: str | None,
    points_usual: bool,
) -> str:
    wrong = {mark: ~(missing | _marked(texts, _pattern(mark))) for mark in decimal or _MARKS}
    fitting = [mark for mark, rows in wrong.items() if not rows.any()]
    if not fitting:
        mark = min(wrong, key=lambda mark: wrong[mark].sum())
        raise InputError(
            f"Column {quoted(name)} must hold numbers (here with a decimal {_MARKS[mark]}), but "
            f"holds other text, such as {_example(texts, wrong[mark])}, in {locate(wrong[mark])}. "
            "Correct those cells, or empty them if the value is missing."
        )
    if len(fitting) > 1:
        unclear = _marked(texts, _AMBIGUOUS) & _marked(texts, "," if points_usual else "[.,]")
        if unclear.any():
            raise InputError(
                f"Column {quoted(name)} holds {_example(texts, unclear)} in {locate(unclear)}, "
                "where the mark could separate decimals or thousands. Name the decimal mark, "
                + naming("'.' or ',', with `decimal`.")
            )
    return fitting[0]


def _values(texts: Sequence[Any], mark: str) -> Iterator[NDArray[np.float64]]:
    for chunk in texts:
        chunk = pc.replace_substring_regex(chunk, f"(?i){_MISSING}", "nan")
        for old, new in (("," if mark == "." else ".", ""), (" ", ""), ("'", ""), (",", ".")):
            chunk = pc.replace_substring(chunk, old, new)
        # As an exponent, 7% is exactly the number that 0.07 is, which 7 / 100 need not be.
        yield as_numpy(pc.replace_substring(chunk, "%", "e-2").cast(pa.float64()))
