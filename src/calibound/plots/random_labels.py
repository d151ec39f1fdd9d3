"""Random-label complexity against the number of rows, with a panel for each dataset."""

import math
from itertools import cycle
from pathlib import Path

import pandas as pd

from calibound.plots.bound_style import caveats, finish, log_axis
from calibound.plots.style import COLOURS, MARKERS, PAGE_WIDTH, drawing

_COLUMNS = 3
_REFERENCES = {
    "massart": ("Limit for linear classifiers (Massart)", "--"),
    "printed": ("Theorem 8 for RBF, as printed", ":"),
}


def draw_random_labels(table: pd.DataFrame, *paths: Path) -> None:
    """Draw `tables/random_labels.csv`."""
    panels = [panel for _, panel in table.groupby(["dataset", "dataset_title"], sort=False)]
    lines = max(1, math.ceil(len(panels) / _COLUMNS))
    looks = dict(zip(table["model"].unique(), cycle(zip(COLOURS, MARKERS, strict=True))))
    with drawing(*paths, size=(PAGE_WIDTH, 0.9 + 2.2 * lines)) as figure:
        if not panels:
            figure.text(0.5, 0.5, "Random labels are fitted on tables only.", ha="center")
            return
        for place, panel in enumerate(panels):
            axes = figure.add_subplot(lines, min(len(panels), _COLUMNS), place + 1)
            for model, series in panel.groupby("model", sort=False):
                colour, marker = looks[model]
                title = str(series["model_title"].iloc[0])
                x, y, error = series["rows"], series["complexity"], series["standard_error"]
                axes.plot(x, y, color=colour, marker=marker, markersize=3.5, lw=1, label=title)
                axes.vlines(x, y - error, y + error, color=colour, linewidth=0.8)
            sizes = panel.drop_duplicates("rows").sort_values("rows")
            for column, (label, dashes) in _REFERENCES.items():
                axes.plot(sizes["rows"], sizes[column], dashes, color="0.4", lw=1, label=label)
            log_axis(axes, "x")
            axes.set_xticks(sizes["rows"])
            axes.set(title=panel["dataset_title"].iloc[0], xlabel="Rows")
            axes.set_ylim(min(0, table["complexity"].min()) - 0.03, 1.03)
            if place % _COLUMNS == 0:
                axes.set_ylabel("1 - 2 · error on random labels")
        note = (
            f"Labelings per point: {table['draws'].max()}. Bars are one standard error. "
            "The learners do not minimise mistakes, so these are underestimates."
        )
        finish(figure, note, *caveats(table), columns=3)
