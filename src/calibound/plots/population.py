"""A population experiment: the gap against size and balance, and the bounds above it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from calibound.plots.bound_style import SERIES, Series, finish, log_axis
from calibound.plots.lettering import legible
from calibound.plots.style import COLOURS, MARKERS, PAGE_WIDTH, drawing
from calibound.study.analysis.jackknife import Interval
from calibound.study.analysis.population.gaps import BAND, Gaps, drawn_share, gaps_of
from calibound.study.analysis.population.tables import bounds_on
from calibound.study.results import Run
from calibound.text import counted

ACROSS = 3  # panels of bounds in one row
_GAP = "Largest |true error \N{MINUS SIGN} empirical error|"
_DASHES = {"certificate": "-", "estimate": "--", "as printed": ":"}
Painter = Callable[[Axes], None]


def draw_population(run: Run, name: str, *paths: Path) -> None:
    """Draw a block of panels for each target and attribute of the experiment."""
    experiment, dataset = run.config.definitions.experiments[name], run.dataset(name)
    blocks: dict[tuple[str, str], list[Gaps]] = {}
    for gaps in gaps_of(run, name):
        blocks.setdefault((gaps.target, gaps.attribute), []).append(gaps)
    rows: list[list[Painter]] = []
    for (target, attribute), found in blocks.items():
        title = legible(f"{dataset.title}: {target}, by {attribute}", 90)
        if len(experiment.sizes) > 1 or not experiment.shares:
            rows.append([partial(_by_size, run, found, title)])
        if experiment.shares:
            rows.append([partial(_by_share, run, found, title)])
        panels: list[Painter] = [partial(_bounded, run, g) for g in found if bounds_on(run, g)]
        rows += [panels[start : start + ACROSS] for start in range(0, len(panels), ACROSS)]
    with drawing(*paths, size=(PAGE_WIDTH, 0.7 + 2.6 * len(rows))) as figure:
        for strip, row in zip(figure.subfigures(len(rows), squeeze=False).flat, rows, strict=True):
            for place, paint in enumerate(row, 1):
                paint(strip.add_subplot(1, len(row), place))
        note = (
            f"Each point is the mean over {counted(run.config.repeats, 'draw')} of a fit's largest "
            f"gap. Bars and slopes have pointwise {1 - BAND:.0%} intervals, from five draws on. "
            f"The population is the table, and the largest draw is {drawn_share(run, name):.0%} of "
            f"{'a group' if experiment.shares else 'its rows'}."
        )
        finish(figure, *filter(None, [note, run.caveat(name)]), columns=0)


def _points(axes: Axes, x: Sequence[Any], found: Sequence[Interval], **style: Any) -> Any:
    mean, low, high = np.array(found).T
    return axes.errorbar(x, mean, (mean - low, high - mean), ms=4, lw=1, capsize=2, **style)


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _title(run: Run, gaps: Gaps) -> str:
    return legible(run.config.title_of(gaps.model), 45)


def _frame(axes: Axes, title: str, x: str, found: Sequence[Gaps]) -> None:
    if not any(np.isfinite(gaps.logs[..., 0]).any() for gaps in found):
        axes.set_ylim(0.01, 1)  # every gap is zero or missing
    log_axis(axes, "y")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set(title=title, xlabel=x, ylabel=_GAP)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7.5, labelspacing=0.9)


def _by_size(run: Run, found: Sequence[Gaps], title: str, axes: Axes) -> None:
    lines = [(gaps, *share) for gaps in found for share in enumerate(gaps.shares)]
    for index, (gaps, j, share) in enumerate(lines):
        slope, label = gaps.slope(j).interval(BAND), _title(run, gaps)
        label += "" if share is None else f", share {share:g}"
        if math.isfinite(slope.estimate):
            ends = f" ({slope.low:.2f} to {slope.high:.2f})" if math.isfinite(slope.low) else ""
            label += f"\nslope {slope.estimate:.2f}{ends}".replace("-", "\N{MINUS SIGN}")
            x = np.log(gaps.sizes)
            line = np.exp(gaps.logs[:, j, 0].mean() + slope.estimate * (x - x.mean()))
            axes.plot(gaps.sizes, line, color=_style(index)["color"], lw=0.8, alpha=0.7)
        means = [gaps.mean(i, j) for i in range(len(gaps.sizes))]
        _points(axes, gaps.sizes, means, ls="", label=label, **_style(index))
    log_axis(axes, "x")
    axes.set_xticks(found[0].sizes, [f"{size:,}" for size in found[0].sizes])
    _frame(axes, title, "Rows drawn", found)


def _by_share(run: Run, found: Sequence[Gaps], title: str, axes: Axes) -> None:
    lines = [(gaps, *size) for gaps in found for size in enumerate(gaps.sizes)]
    for index, (gaps, i, size) in enumerate(lines):
        means = [gaps.mean(i, j) for j in range(len(gaps.shares))]
        _points(
            axes, gaps.shares, means, label=f"{_title(run, gaps)}, {size:,} rows", **_style(index)
        )
    experiment = run.config.definitions.experiments[found[0].experiment]
    first, second = (legible(group, 30) for group in experiment.groups)
    axes.set(xlim=(-0.02, 1.02), xticks=experiment.shares)
    _frame(axes, title, f"Share of {second} in the draw; the rest is {first}", found)


def _bounded(run: Run, gaps: Gaps, axes: Axes) -> None:
    """Draw the measured gap, and the radius that each bound promises at each number of rows."""

    def curve(row: dict[str, Any]) -> tuple[str, str, str]:
        return row["bound"], row["method"], row["kind"]

    means = [gaps.mean(i, 0) for i in range(len(gaps.sizes))]
    _points(axes, gaps.sizes, means, color="black", marker=".")
    rows = [row for row in bounds_on(run, gaps) if math.isfinite(row["samples_needed"])]
    for (bound, method, kind), some in groupby(sorted(rows, key=curve), curve):
        x, y = zip(*((row["samples_needed"], row["epsilon"]) for row in some), strict=True)
        colour = SERIES.get(method, Series(method, COLOURS[5], "")).colour
        label = legible(f"{bound}, {method}", 30)
        axes.plot(x, y, _DASHES.get(kind, "-."), color=colour, lw=1.1, label=label)
    log_axis(axes, "xy")
    axes.xaxis.set_major_locator(LogLocator(numticks=5))
    axes.set(title=_title(run, gaps), xlabel="Rows", ylabel="Gap (black) and its bounds")
    axes.set_ylim(top=1)
    if rows:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.3), fontsize=6.5, labelspacing=0.2)
