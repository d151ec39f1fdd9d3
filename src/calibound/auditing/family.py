"""The subgroups of one or two conditions, and the sums over each one's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.samples.dates import Dates, date_of
from calibound.stats.cumulative import Floats
from calibound.stats.knots import FEWEST, choose_knots
from calibound.stats.subgroups import Sums
from calibound.stats.totals import lines, summands
from calibound.tables.columns import Column, Mask, Numbers
from calibound.text import counted, listed, printable, quoted

MAX_CONDITIONS = 600
MOST_VALUES = 50  # of a column of categories; the others are pooled
_CUTS, _SEEN = 7, 3
_CELLS, _CELLS_EACH, _MOST_CELLS = 50, 5, 10**7  # at least; for a large subgroup; over all of them
_CHUNK = 1 << 18
Codes = NDArray[np.integer]


class TooManyConditions(InputError):
    """The columns make more subgroups than can be searched."""


@dataclass(frozen=True)
class Condition:
    """Such as age <= 40. None is an empty cell, and "not in" lists the values that are common."""

    column: str
    op: str
    value: float | str | tuple[str | None, ...] | None

    def __str__(self) -> str:
        column, value = printable(self.column, 40), self.value
        if value is None:
            return f"{column} is {'not ' * (self.op == '!=')}empty"
        if isinstance(value, tuple):
            return f"{column} is none of its {counted(len(value), 'commonest value')}"
        text = printable(value, 60) if isinstance(value, str) else f"{value:.15g}"
        return f"{column} {self.op} {text}"

    def record(self) -> dict[str, Any]:
        """Return its JSON."""
        return vars(self) | ({"value": list(self.value)} if isinstance(self.value, tuple) else {})


@dataclass(frozen=True)
class _Axis:
    """A column as a code for each row. `meets` is indexed by [condition, code]."""

    codes: Codes
    conditions: list[Condition]
    meets: Mask

    def alone(self) -> dict[tuple[Condition, ...], Mask]:
        """Return the subgroups of this column alone, such as 30 < age <= 40, and their codes."""
        singles = list(zip(self.conditions, self.meets, strict=True))
        found: dict[tuple[Condition, ...], Mask] = {(one,): codes for one, codes in singles}
        seen = {codes.tobytes() for codes in self.meets}
        for (one, first), (other, second) in combinations(singles, 2):
            if (both := first & second).any() and both.tobytes() not in seen:
                found[one, other] = both
        return found


def _cuts(ordered: Floats, private: bool) -> Floats:
    if len(values := np.unique(ordered)) <= (0 if private else _CUTS + 1):
        return values[:-1]
    cuts = choose_knots(ordered, _CUTS + 2)
    if not private and (values % 1 == 0).all():
        cuts = np.unique(np.floor(cuts))
    below = np.searchsorted(ordered, cuts, side="right")
    return np.asarray(cuts[(below >= FEWEST) & (below < len(ordered))])


def _number_axis(column: Numbers, design: Numbers, private: bool) -> _Axis:
    known = np.sort(design.values[~np.isnan(design.values)]).astype(np.float64)
    cuts = _cuts(known, private)
    empty, code = len(cuts) + 1, np.arange(len(cuts) + 2)
    tests: list[tuple[str, Any, Mask]] = []
    for place, cut in enumerate(cuts.tolist()):
        value = date_of(cut) if isinstance(column, Dates) else cut
        tests += [("<=", value, code <= place), (">", value, (code > place) & (code != empty))]
    tests += [("=", None, code == empty), ("!=", None, code != empty)]
    codes = np.isnan(column.values) * np.uint8(empty)
    for cut in cuts:  # for so few, this beats a binary search
        codes += column.values > cut
    return _axis(column.name, codes, tests[: None if len(known) < len(design.values) else -1])


def _category_axis(column: Column, design: Column, private: bool) -> _Axis:
    sizes = np.array(design.sizes())
    common = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
    common = common[sizes[common] >= (FEWEST if private else _SEEN)]
    values, code = [column.values[each] or None for each in common], np.arange(len(common) + 1)
    renumbered = np.full(len(sizes), len(common))
    renumbered[common] = code[:-1]
    tests: list[tuple[str, Any, Mask]] = []
    for place, value in enumerate(values):
        tests += [("=", value, code == place), ("!=", value, code != place)]
    tests.append(("not in", tuple(values), code == len(common)))
    return _axis(column.name, renumbered[column.codes], tests)


def _edges(scores: Floats, cells: int) -> Floats:
    """Cut scores into cells of equal mass. Cut a wide one again, as a rare subgroup may fill it."""
    knots = choose_knots(scores, cells + 1)[1:] if len(scores) else scores
    knots = knots[(knots > 0) & (knots <= 1)]
    even = np.unique(np.floor(scores * 20) / 20)[1:]
    far = np.abs(even[:, None] - np.r_[knots, 1]).min(axis=1) > 1 / 25
    return np.concatenate([[0], np.union1d(knots, even[far]), [1]])


def _axis(name: str, codes: Codes, tests: list[tuple[str, Any, Mask]]) -> _Axis:
    conditions = [Condition(name, op, value) for op, value, _ in tests]
    return _Axis(codes.astype(np.uint8), conditions, np.array([meets for *_, meets in tests]))


@dataclass(frozen=True)
class Family:
    """The searched rows, coded by cuts that other rows chose. Its first subgroup is everyone."""

    axes: list[_Axis]
    subgroups: list[tuple[Condition, ...]]
    edges: Floats  # of the cells of scores
    score: Floats
    label: Codes
    weight: Floats | None

    @classmethod
    def of(
        cls,
        columns: Sequence[Column | Numbers],
        score: Floats,
        label: Codes,
        design: Sequence[Column | Numbers],
        design_score: Floats,
        *,
        private: bool,
        weight: Floats | None = None,
        share: float | None = None,
    ) -> Self:
        """Cut as the `design` rows suggest. If `private`, no condition tells of few of them.

        Errors cancel within a cell of scores, so a subgroup with this `share` must span several.
        """
        axes = []
        for column, known in zip(columns, design, strict=True):
            if isinstance(column, Column) and isinstance(known, Column):
                axes.append(_category_axis(column, known, private))
            elif isinstance(column, Numbers) and isinstance(known, Numbers):
                axes.append(_number_axis(column, known, private))
        _check_size(axes)
        subgroups = [(), *(each for axis in axes for each in axis.alone())]
        for first, second in combinations(axes, 2):
            subgroups += product(first.conditions, second.conditions)
        cells = max(_CELLS, min(round(_CELLS_EACH / (share or 1)), _MOST_CELLS // len(subgroups)))
        return cls(axes, subgroups, _edges(design_score, cells), score, label, weight)

    def cells(self, rows: Mask) -> Codes:
        """Return the cell of each marked row's score."""
        return np.searchsorted(self.edges[1:-1], self.score[rows], side="right")

    def members(self, subgroup: int) -> Mask:
        """Mark the rows of one subgroup."""
        rows = np.ones(len(self.score), dtype=bool)
        for axis, condition in product(self.axes, self.subgroups[subgroup]):
            if condition in axis.conditions:
                rows &= axis.meets[axis.conditions.index(condition)][axis.codes]
        return rows

    def sums(self, rows: Mask) -> Sums:
        """Add up the marked rows in every subgroup, from a histogram for each pair of columns."""
        cells, x = len(self.edges) - 1, self.score[rows] - self.label[rows]
        slots = 2 * self.cells(rows) + self.label[rows]
        weights = summands(x, None if self.weight is None else self.weight[rows])
        coded = [(axis.codes[rows], axis.meets.shape[1]) for axis in self.axes]

        def histogram(*columns: tuple[Codes, int]) -> Floats:
            """Return the lines of `Sums`, indexed by a code of each column."""
            shape = (*(size for _, size in columns), cells, 2)
            sums = np.zeros((len(weights), np.prod(shape)))
            for start in range(0, len(x), _CHUNK):
                part = slice(start, start + _CHUNK)
                joint: Codes = np.zeros(1, dtype=np.uint16)
                for codes, size in columns:
                    joint = joint * size + codes[part]
                places = slots[part] + np.intp(2 * cells) * joint
                for total, w in zip(sums, weights, strict=True):
                    total += np.bincount(places, None if w is None else w[part], len(total))
            return lines(sums.reshape(-1, *shape))

        table = [histogram()[None]]
        for axis, column in zip(self.axes, coded, strict=True):
            table.append(np.array(list(axis.alone().values())) @ histogram(column))
        for (first, one), (second, other) in combinations(zip(self.axes, coded, strict=True), 2):
            both = second.meets @ np.tensordot(first.meets, histogram(one, other), 1)
            table.append(both.reshape(-1, both.shape[-1]))
        return Sums(np.concatenate(table), self.weight is not None)

    def mean(self, values: NDArray[Any], rows: Mask) -> float:
        """Average over the marked rows, with any weights."""
        weights = None if self.weight is None else self.weight[rows]
        return float(np.average(values[rows], weights=weights))


def _check_size(axes: Sequence[_Axis]) -> None:
    if (total := sum(len(axis.conditions) for axis in axes)) > MAX_CONDITIONS:
        largest = sorted((axis.conditions for axis in axes), key=len, reverse=True)
        sizes = listed(f"{len(each)} on {quoted(each[0].column)}" for each in largest)
        raise TooManyConditions(
            f"The columns make {total:,} conditions ({sizes}), and the limit of a search for "
            f"subgroups is {MAX_CONDITIONS}. Use fewer columns."
        )
