"""The columns of an audit, taken from arrays, series or a data frame."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from calibound.errors import InputError
from calibound.tables.bands import Bands, cut
from calibound.tables.columns import (
    Column,
    Locate,
    Numbers,
    Observations,
    ambiguous_column,
    check_distinct,
    find_columns,
    is_number,
    locator,
    spell,
)
from calibound.tables.containers import as_array, as_series, declared_bits, is_tensor
from calibound.tables.groups import MAX_GROUPS, check_not_identifier
from calibound.tables.precision import DOUBLE
from calibound.text import listed, quoted

Named = tuple[str, Any]


class GroupLimit(Protocol):
    """Settings that refuse too many group columns."""

    def check_groups(self, names: Sequence[str]) -> None: ...


def observe(
    data: Any,
    label: Any,
    prediction: Any,
    score: Any,
    groups: Any,
    settings: GroupLimit,
    *,
    person: Any = None,
    bands: Bands | None = None,
) -> Observations:
    """Collect the columns, each of which is a name in `data` or the values themselves."""
    if data is not None and _names(data) is None:
        raise InputError(
            f"The first argument must be a data frame or a dict of columns, not a "
            f"{type(data).__name__}. Read a file first, and pass arrays by keyword."
        )
    output = ("score", score) if prediction is None else ("prediction", prediction)
    given = [_resolve(data, "label", label), _resolve(data, *output)]
    labels = as_series(*given[0])
    given += [] if groups is None else _groups(data, groups, len(labels))
    bands = bands or {}
    given += [_resolve(data, "bands", name) for name in bands if name not in dict(given[2:])]
    settings.check_groups([name for name, _ in given[2:]])
    check_distinct([name for name in (label, output[1]) if isinstance(name, str)])
    check_distinct([*([label] if isinstance(label, str) else []), *(n for n, _ in given[2:])])
    grouping = slice(2, len(given))
    given += [] if person is None else [_resolve(data, "person", person)]
    check_distinct([name for name in (label, person) if isinstance(name, str)])
    series = [(given[0][0], labels)]
    series += [(name, as_series(name, values, len(labels))) for name, values in given[1:]]
    locate = _check_rows(given, series)
    return Observations(
        label=_column(*series[0]),
        output=(
            _numbers(*series[1], given[1][1], locate) if prediction is None else _column(*series[1])
        ),
        groups=[
            cut(_numbers(name, values, values, locate), bands[name])
            if name in bands
            else _column(name, values, group=True)
            for name, values in series[grouping]
        ],
        locate=locate,
        person=None if person is None else _column(*series[-1]),
    )


class Frame:
    """Named columns of a table in memory, offered as `reader.Table` offers those of a file."""

    def __init__(self, data: Any, names: Sequence[str], extra: Sequence[Named] = ()) -> None:
        if _names(data) is None:
            if np.ndim(data) not in (1, 2):
                raise InputError(
                    "The data must be a data frame, a dict of columns or an array, not a "
                    f"{type(data).__name__}. If it is in a file, read that first."
                )
            data = pd.DataFrame(data)
        given = [*(_resolve(data, "column", name) for name in names), *extra]
        self._given = dict(given)
        self._series = {name: as_series(name, values) for name, values in given}
        self.locate = _check_rows(given, list(self._series.items()))
        self.notes: list[str] = []

    def check_distinct(self, names: Sequence[str]) -> None:
        """Refuse one column in two roles."""
        check_distinct(names)

    def column(self, name: str) -> Column:
        """Return a column as text."""
        return _column(name, self._series[name])

    def numbers(self, name: str) -> Numbers:
        """Return a column as numbers, or raise an `InputError` that points at one that is not."""
        return _numbers(name, self._series[name], self._given[name], self.locate)

    def holds_categories(self, name: str) -> bool:
        """Tell whether a column's type declares categories, or its text has no number at all."""
        series = self._series[name]
        if isinstance(series.dtype, pd.StringDtype):
            return not any(map(is_number, series.dropna().unique()))
        return isinstance(series.dtype, pd.CategoricalDtype) or series.dtype.kind == "b"


def _names(data: Any) -> list[Any] | None:
    """Return the columns of a mapping, or of a pandas, Arrow or Polars table."""
    if isinstance(data, Mapping):
        return list(data)
    names = getattr(data, "column_names", None) or getattr(data, "columns", None)
    return None if names is None or isinstance(data, pd.Series) else list(names)


def _resolve(data: Any, role: str, given: Any) -> Named:
    if not isinstance(given, str | int):
        name = getattr(given, "name", None)
        return str(name) if isinstance(name, str | int) and name != "" else role, given
    if data is None:
        raise InputError(
            f"{role} is the name {quoted(given)}, but there is no table to find it in. "
            "Pass a data frame first, or pass the values themselves."
        )
    names = _names(data) or []
    places = find_columns(str(given), [str(name) for name in names], "The data")
    if len(places) > 1:
        raise ambiguous_column(str(given), places, "The data")
    return str(given), data[names[places[0]]]


def _groups(data: Any, groups: Any, rows: int) -> list[Named]:
    if (names := _names(groups)) is not None:
        return [(str(name), _resolve(data, "group", groups[name])[1]) for name in names]
    groups = as_array("group", groups) if is_tensor(groups) else groups
    if isinstance(groups, np.ndarray) and groups.ndim == 2:
        groups = list(groups.T)
    if isinstance(groups, list | tuple | pd.Index) and (
        len(groups) == 0 or _are_columns(groups, rows) or _are_names(data, groups)
    ):
        return [_resolve(data, f"group{place + 1}", given) for place, given in enumerate(groups)]
    return [_resolve(data, "group", groups)]


def _are_columns(items: Any, rows: int) -> bool:
    """Tell a list of columns from the values or the batches of one column."""
    if np.ndim(items[0]) == 0:
        return False
    batches = all(is_tensor(item) or (isinstance(item, np.ndarray) and item.ndim) for item in items)
    return not (batches and len(items) > 1 and sum(map(len, items)) == rows)


def _are_names(data: Any, items: Any) -> bool:
    """Tell a list of column names from one column of values, which has repeats."""
    if data is None or not isinstance(items[0], str | int):
        return False
    names = _names(data) or []
    return not names or len(items) != len(data[names[0]]) or items[0] in names


def _check_rows(given: list[Named], series: list[Named]) -> Locate:
    if len({len(values) for _, values in series}) > 1:
        lengths = listed(f"{quoted(name)} has {len(values):,}" for name, values in series)
        raise InputError(f"The columns differ in their number of rows: {lengths}.")
    if not len(series[0][1]):
        raise InputError("There are no rows to audit or repair.")
    indexed = [(n, v.index) for n, v in given if isinstance(v, pd.Series | pd.DataFrame)]
    if not indexed:
        return locator("position", int)
    first, index = indexed[0]
    for name, other in indexed[1:]:
        if not other.equals(index):
            raise InputError(
                f"{quoted(first)} and {quoted(name)} have different indexes, so their rows may "
                "not correspond. Align them with .loc or .reindex, or pass .to_numpy() to pair "
                "them by position."
            )
    return locator("index label", lambda place: index[place])


def _column(name: str, values: "pd.Series[Any]", *, group: bool = False) -> Column:
    half = values.dtype == np.float16  # which pandas cannot index
    try:
        codes, found = pd.factorize(values.astype(np.float32) if half else values)
    except TypeError:
        raise InputError(f"{quoted(name)} must hold plain values, not lists or dicts.") from None
    if group and len(found) > MAX_GROUPS:
        check_not_identifier(name, len(found), len(codes))
    spellings = _spellings(np.asarray(found, dtype=np.float16) if half else found)
    if (missing := codes < 0).any():
        codes, spellings = np.where(missing, len(found), codes), [*spellings, ""]
    if isinstance(kind := values.dtype, pd.CategoricalDtype):
        return Column(name, codes, spellings, _spellings(kind.categories), bool(kind.ordered))
    return Column(name, codes, spellings)


def _spellings(values: Any) -> list[str]:
    plain = np.asarray(values)  # keeps a float32 0.1 from becoming 0.10000000149011612
    return list(map(spell, plain if plain.dtype.kind == "f" else values.astype(object)))


def _numbers(name: str, values: "pd.Series[Any]", given: Any, locate: Locate) -> Numbers:
    if values.dtype.kind in "mMc":
        raise InputError(f"{quoted(name)} must hold real numbers, not {values.dtype}.")
    numbers = values if values.dtype.kind == "f" else pd.to_numeric(values, errors="coerce")
    if (wrong := (numbers.isna() & values.notna()).to_numpy()).any():
        raise InputError(
            f"{quoted(name)} must hold numbers, but holds text such as "
            f"{quoted(values[wrong].iloc[0])} at {locate(wrong)}."
        )
    bits = declared_bits(given, values)
    narrow = bits < DOUBLE and values.dtype != object  # a list may mix precisions
    return Numbers(
        name, numbers.to_numpy(np.float32 if narrow else np.float64, na_value=np.nan), bits
    )
