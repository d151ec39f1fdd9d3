"""Dispersion against a category's frequency and size, beside that of sampling noise alone."""

import textwrap
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from calibound.plots.style import COLOURS, MARKERS, PAGE_WIDTH, drawing
from calibound.study.analysis.convergence import BAND, curve
from calibound.study.analysis.jackknife import MIN_REPEATS
from calibound.study.analysis.reference import experiment_title, panels_of
from calibound.study.results import Run
from calibound.text import counted

PANELS_ACROSS = 3
AXES = {"frequency": "Category frequency", "size": "Test rows in the category"}


def draw_convergence(run: Run, *paths: Path) -> None:
    """Draw a column per model and a line per experiment, and save the figure to every path."""
    if run.config.repeats == 1:
        with drawing(*paths, size=(PAGE_WIDTH, 0.6)) as figure:
            figure.text(0.5, 0.5, "One repeat shows no dispersion. Raise 'repeats'.", ha="center")
        return
    experiments = {name: panels_of(run, name) for name in run.config.selected()}
    models = [m for m in run.config.models if any(m in found for found in experiments.values())]
    looks = dict(zip(experiments, cycle(zip(COLOURS, MARKERS, strict=True)), strict=False))
    across, blocks = min(len(models), PANELS_ACROSS), -(-len(models) // PANELS_ACROSS)
    height = 4.5 * blocks + 0.6 + 0.17 * (len(experiments) // 3)
    with drawing(*paths, size=(PAGE_WIDTH, height)) as figure:
        grid = figure.subplots(2 * blocks, across, sharey=True, squeeze=False)
        for row, (along, label) in enumerate(AXES.items()):
            places = grid[row::2].ravel()
            for axes, model in zip(places, models, strict=False):
                for name, found in experiments.items():
                    if model in found:
                        _lines(axes, curve(found[model], along), along, *looks[name])
                axes.set(xlabel=label, title=run.config.title_of(model))
                _scales(axes)
            for axes in places[len(models) :]:
                axes.set_visible(False)
        for axes in grid[:, 0]:
            axes.set_ylabel("Dispersion of the error")
        handles = [Line2D([], [], color=c, marker=m, ms=3.5, lw=1.1) for c, m in looks.values()]
        handles.append(Line2D([], [], color="0.3", ls=(0, (3, 2)), lw=0.9))
        labels = [textwrap.fill(experiment_title(run, name), 36) for name in experiments]
        labels.append("Sampling noise alone")
        figure.legend(handles, labels, loc="outside lower center", ncols=3)
        repeats = counted(run.config.repeats, "repeat")
        bands = (
            f"{1 - BAND:.0%} bands" if run.config.repeats >= MIN_REPEATS else "too few for bands"
        )
        figure.suptitle(f"Convergence of the calibration error ({repeats}, {bands})")


def _lines(axes: Axes, points: pd.DataFrame, along: str, colour: str, marker: str) -> None:
    x = points[along]
    axes.plot(x, points["dispersion"], color=colour, marker=marker, ms=2.8, lw=1.1)
    # A lone point has no neighbour to draw a dashed line to.
    axes.plot(x, points["noise"], color=colour, ls=(0, (3, 2)), lw=0.9, marker="_", ms=3)
    if np.isfinite(points["low"]).any():
        axes.fill_between(x, points["low"], points["high"], color=colour, alpha=0.2, lw=0)


def _scales(axes: Axes) -> None:
    axes.set(xscale="log", yscale="log")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(_Decades())
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axis.set_minor_formatter(NullFormatter())


class _Decades(LogLocator):
    """Powers of ten, with more ticks between them on a short axis."""

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        steps = range(1, 10) if vmax < 4 * vmin else (1, 2, 5) if vmax < 60 * vmin else (1,)
        return list(LogLocator(subs=steps, numticks=12).tick_values(vmin, vmax))
