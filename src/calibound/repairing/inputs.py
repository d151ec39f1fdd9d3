"""A user's columns, as a repair reads them to be fitted and to be applied."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from calibound.auditing.scores import as_probabilities, checked_scores
from calibound.errors import InputError, naming
from calibound.repairing.model import UNSEEN, Categories, Floats, Measure, Model
from calibound.tables.bands import cut
from calibound.tables.columns import Column, Locate, Numbers, fold, is_number, stray_row
from calibound.text import counted, listed, quoted

_FEW_VALUES = 12  # a column with no more may be codes such as 1, 2 and "3 or more"


class Source(Protocol):
    """The named columns of a file or a data frame."""

    notes: list[str]

    @property
    def locate(self) -> Locate: ...
    def check_distinct(self, names: Sequence[str]) -> None: ...
    def column(self, name: str) -> Column: ...
    def numbers(self, name: str) -> Numbers: ...
    def holds_categories(self, name: str) -> bool: ...


def probabilities(score: Numbers, locate: Locate, notes: list[str]) -> Numbers:
    """Check that scores are probabilities."""
    return as_probabilities(checked_scores(score, locate), locate, notes, "A repair")


def feature(source: Source, name: str) -> Column | Numbers:
    """Read a column as numbers if it holds them, and else as categories."""
    if source.holds_categories(name):
        return source.column(name)
    try:
        numbers = source.numbers(name)
    except InputError:
        column = source.column(name)
        # Numbers with a stray word among them are a mistake, and not hundreds of categories.
        if sum(map(is_number, column.values)) > max(0.8 * len(column.values), _FEW_VALUES):
            raise
        return column
    return _finite(numbers, source.locate)


def _finite(numbers: Numbers, locate: Locate) -> Numbers:
    if (infinite := np.isinf(numbers.values)).any():
        raise InputError(
            f"Column {quoted(numbers.name)} is infinite in {locate(infinite)}. Give finite "
            "numbers, or empty those cells."
        )
    return numbers


def needed_columns(model: Model) -> list[str]:
    """Return the names of the columns that a repair reads."""
    return list(dict.fromkeys([model.score, *(column.name for column in model.columns)]))


def apply_model(model: Model, source: Source, *, allow_missing: bool = False) -> Floats:
    """Repair the scores of a table, and add to its notes what fell back."""
    score = source.numbers(model.score)
    if (missing := np.isnan(score.values)).any():
        fault = (
            f"Column {quoted(model.score)} has {counted(int(missing.sum()), 'missing value')}, "
            f"in {source.locate(missing)}."
        )
        if not allow_missing:
            remedy = " Fill in the scores, or leave their repaired ones empty with `allow_missing`."
            raise InputError(fault + naming(remedy) + stray_row(missing))
        source.notes.append(f"{fault} Their repaired scores are empty.")
    score = Numbers(score.name, np.where(missing, 0.5, score.values), score.bits)
    score = probabilities(score, source.locate, source.notes)
    columns: list[Column | Numbers] = []
    for known in model.columns:
        if isinstance(known, Measure):
            columns.append(_finite(source.numbers(known.name), source.locate))
        elif known.cuts:
            columns.append(cut(source.numbers(known.name), known.cuts))
        else:
            columns.append(source.column(known.name))
    repaired = model.predict(score.values, encode(model, columns, source.notes))
    return np.where(missing, np.nan, repaired)


def encode(
    model: Model, columns: Sequence[Column | Numbers], notes: list[str]
) -> list[NDArray[Any]]:
    """Return the inputs of `Model.predict`, and note the values that the fit never saw."""
    inputs: list[NDArray[Any]] = []
    for known, column in zip(model.columns, columns, strict=True):
        if isinstance(column, Column):
            assert isinstance(known, Categories)
            codes = _codes(model, known, column.values)
            inputs.append(codes[column.codes])
            unseen = inputs[-1] == UNSEEN
            values = [v for v, code in zip(column.values, codes, strict=True) if code == UNSEEN]
        else:
            assert isinstance(known, Measure)
            inputs.append(column.values.astype(np.float64))
            unseen, values = np.isnan(column.values) & (known.missing is None), [""]
        if rows := int(unseen.sum()):
            names = listed(quoted(value) if value.strip() else "an empty cell" for value in values)
            notes.append(
                f"Column {quoted(known.name)}: the repair never saw {names}, so "
                f"{counted(rows, 'row was', 'rows were')} repaired without that column."
            )
    return inputs


def _codes(model: Model, known: Categories, values: Sequence[str]) -> NDArray[np.intp]:
    def key(value: str) -> str:
        return fold(value, keep_case=model.case_sensitive)

    codes = {key(value): code for code, value in enumerate(known.values)}
    codes.setdefault("", codes.get(key(model.missing_group or ""), UNSEEN))
    return np.array([codes.get(key(value), UNSEEN) for value in values], dtype=np.intp)
