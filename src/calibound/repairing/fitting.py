"""From clean columns to a fitted repair."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibound.repairing.curves import Curves, choose_knots, fit_curves, quantiles
from calibound.repairing.loss import convincing_gain
from calibound.repairing.model import Categories, Floats, Measure, Model, log_odds, steps
from calibound.repairing.trees import fit_trees
from calibound.tables.columns import Column, Numbers

_SCORE_KNOTS, _GROUP_KNOTS, _FEATURE_KNOTS = 24, 6, 48
_LEAST_FURTHER_GAIN = 2  # in summed loss, for trees to join curves that already found a fault


def fit_model(
    label: NDArray[Any],
    score: Numbers,
    columns: Sequence[Column | Numbers],
    random: np.random.Generator,
    *,
    bands: Mapping[str, Sequence[float]],
    case_sensitive: bool,
    missing_group: str | None,
) -> Model:
    """Fit a repair to rows of both labels. The keywords are stored, for reading later tables."""
    odds, y = log_odds(score.values), label.astype(np.float64)
    # Both labels place as many knots, since the loss of a rare label lies where it is found.
    balanced = np.concatenate([quantiles(np.sort(odds[y == side]), 500) for side in (0, 1)])
    knots, group_knots = choose_knots(balanced, _SCORE_KNOTS), choose_knots(balanced, _GROUP_KNOTS)
    terms = [
        _GroupTerm(column, odds, group_knots, bands.get(column.name))
        if isinstance(column, Column)
        else _NumberTerm(column)
        for column in columns
    ]
    curve, new = fit_curves(odds, y, knots, [term.curves for term in terms])
    codes = [steps(odds, knots), *(term.codes for term in terms)]
    least_gain = convincing_gain(len(y)) if (curve == knots).all() else _LEAST_FURTHER_GAIN
    trees, loss = fit_trees(codes, new, y, random, least_gain)
    if trees:
        # A fault that lies in an overlap of columns is smeared by each column's curve, and the
        # trees then have to undo that. They may do better from the common curve alone.
        plain_curve, new = fit_curves(odds, y, knots, [])
        plain_trees, plain_loss = fit_trees(codes, new, y, random, least_gain)
        if plain_loss < loss + sum(term.curves.freedom for term in terms):
            curve, trees = plain_curve, plain_trees
            for term in terms:
                term.curves.values = term.curves.unchanged
    return Model(
        score=score.name,
        case_sensitive=case_sensitive,
        missing_group=missing_group,
        knots=knots.tolist(),
        curve=curve.tolist(),
        group_knots=group_knots.tolist(),
        columns=[term.stored() for term in terms],
        trees=trees,
    )


class _GroupTerm:
    def __init__(
        self, column: Column, odds: Floats, knots: Floats, cuts: Sequence[float] | None
    ) -> None:
        # In the order of their mean scores, a tree can part the values with one threshold.
        order = np.argsort(np.bincount(column.codes, odds) / column.sizes(), kind="stable")
        self._name, self._cuts = column.name, None if cuts is None else list(cuts)
        self._values = [column.values[code] for code in order]
        self.codes = np.argsort(order)[column.codes]
        self.curves = Curves(odds, knots, self.codes, len(order))

    def stored(self) -> Categories:
        shifts = self.curves.values.tolist()
        return Categories(name=self._name, cuts=self._cuts, values=self._values, shifts=shifts)


class _NumberTerm:
    def __init__(self, column: Numbers) -> None:
        x = column.values.astype(np.float64)
        missing = np.isnan(x)
        self._name = column.name
        self._knots = choose_knots(np.zeros(1) if missing.all() else x[~missing], _FEATURE_KNOTS)
        self.codes = steps(x, self._knots)
        # Rows that lack the number have a second curve, of which they use one point.
        self._middle = len(self._knots) // 2
        filled = np.where(missing, self._knots[self._middle], x)
        self.curves = Curves(filled, self._knots, missing.astype(np.intp), 1 + int(missing.any()))

    def stored(self) -> Measure:
        shifts, *lacking = self.curves.values.tolist()
        missing = lacking[0][self._middle] if lacking else None
        return Measure(name=self._name, knots=self._knots.tolist(), shifts=shifts, missing=missing)
