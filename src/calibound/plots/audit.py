"""A picture of an audit: every category's error with its interval."""

import math
import textwrap
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from calibound.auditing.findings import Category, Findings, Verdict
from calibound.auditing.wording import columns_of, confidence
from calibound.plots.lettering import legible
from calibound.plots.style import COLOURS, PAGE_WIDTH, check_plot_name, drawing
from calibound.text import quoted

__all__ = ["check_plot_name", "plot_audit"]

_MOST_LINES, _MOST_PANELS, _PANELS_ACROSS = 80, 32, 4
_BAND = "#E3F1EA"
_LOOKS: dict[Verdict | None, tuple[str, str]] = {
    None: (COLOURS[0], "o"),
    Verdict.WITHIN: (COLOURS[1], "o"),
    Verdict.OUTSIDE: (COLOURS[3], "D"),
    Verdict.UNDECIDED: ("0.45", "s"),
}

Group = Sequence[Category]


def plot_audit(audit: Findings, path: Path | str) -> None:
    """Draw `audit` to a PDF, PNG or SVG file."""
    groups = [list(run) for _, run in groupby(audit.categories, key=lambda c: c.group)]
    binned = audit.settings.bins is not None
    shown = _choose(groups, _MOST_PANELS if binned else _MOST_LINES)
    height = 1.5 * math.ceil(len(shown) / _PANELS_ACROSS) + 0.4 if binned else 0.2 * len(shown)
    caption = (
        f"{audit.rows:,} rows audited, {audit.rows_dropped:,} dropped. Label: in column "
        f"{quoted(audit.label.column)}, {audit.label}. Prediction: {audit.rule}. "
        f"Intervals: {confidence(audit).lower()}."
    )
    if len(shown) < len(groups):
        failed = audit.settings.tolerance is not None and audit.outside
        caption += (
            f" Only {len(shown)} of the {len(groups):,} groups are drawn, the largest first"
            f"{' among those outside the tolerance' if failed else ''}."
        )
    with drawing(Path(path), size=(PAGE_WIDTH, height + 1.7)) as figure:
        (_draw_bins if binned else _draw_labels)(figure, shown, audit.settings.tolerance)
        figure.suptitle(
            "Calibration error: prediction \N{MINUS SIGN} label",
            x=0.01,
            ha="left",
        )
        caption = textwrap.fill(legible(caption, 600), 135)
        figure.supxlabel(caption, x=0.01, ha="left", fontsize=7, color="0.3")
        if audit.settings.tolerance is not None:
            _add_legend(figure, audit.settings.tolerance)


def _choose(groups: Sequence[Group], most: int) -> list[Group]:
    def importance(place: int) -> tuple[bool, int]:
        outside = any(c.verdict is Verdict.OUTSIDE for c in groups[place])
        return outside, sum(c.n for c in groups[place])

    ranked = sorted(range(len(groups)), key=importance, reverse=True)
    return [groups[place] for place in sorted(ranked[:most])]


def _draw_labels(figure: Figure, groups: Sequence[Group], tolerance: float | None) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    titles = ("Predicted 0 (NPV \N{MINUS SIGN} 1)", "Predicted 1 (1 \N{MINUS SIGN} PPV)")
    for level, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        categories = [group[level] for group in groups]
        for line, c in enumerate(categories):
            if c.error is not None and c.low is not None and c.high is not None:
                colour, marker = _LOOKS[c.verdict]
                axes.hlines(line, c.low, c.high, colour, linewidth=1.2)
                axes.plot(c.error, line, marker, color=colour, markersize=3.5)
        for line, (above, below) in enumerate(pairwise(categories)):
            if columns_of(above) != columns_of(below):
                axes.axhline(line + 0.5, color="0.7", linewidth=0.6)
        if tolerance is not None:
            axes.axvspan(0, tolerance if level else -tolerance, color=_BAND, zorder=0)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set(title=title, xlabel="error", ylim=(len(groups) - 0.5, -0.5))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        sizes = axes.secondary_yaxis("right")
        sizes.set_ticks(range(len(groups)), [f"n = {c.n:,}" for c in categories])
        sizes.tick_params(length=0, labelsize=6.5, labelcolor="0.4")
        sizes.spines["right"].set_visible(False)
    panels[0].set_yticks(range(len(groups)), [_name(group[0], 44) for group in groups])


def _draw_bins(figure: Figure, groups: Sequence[Group], tolerance: float | None) -> None:
    across = min(len(groups), _PANELS_ACROSS)
    grid = figure.subplots(math.ceil(len(groups) / across), across, sharey=True, squeeze=False)
    panels: list[Axes] = list(grid.flat)
    for axes in panels[len(groups) :]:
        axes.remove()
    for axes, group in zip(panels, groups, strict=False):
        for verdict, (colour, marker) in _LOOKS.items():
            filled = [c for c in group if c.n and c.verdict is verdict]
            points = [(c.mean_score, c.error, c.low, c.high) for c in filled]
            if points:
                score, error, low, high = zip(*points, strict=True)
                axes.vlines(score, low, high, colour, linewidth=1)
                axes.plot(score, error, marker, color=colour, markersize=2.5)
        if tolerance is not None:
            axes.axhspan(-tolerance, tolerance, color=_BAND, zorder=0)
        axes.axhline(0, color="black", linewidth=0.6)
        name = textwrap.fill(_name(group[0], 56), 30)
        axes.set_title(f"{name}\nn = {sum(c.n for c in group):,}", fontsize=7)
        axes.set(xlim=(-0.03, 1.03), xticks=(0, 0.5, 1))
    for axes in panels[len(groups) - across : len(groups)]:
        axes.set_xlabel("mean score in the bin")
    for axes in grid[:, 0]:
        axes.set_ylabel("error")


def _add_legend(figure: Figure, tolerance: float) -> None:
    marks = [
        Line2D([], [], color=colour, marker=marker, markersize=3.5, label=verdict)
        for verdict, (colour, marker) in _LOOKS.items()
        if verdict
    ]
    band = Patch(color=_BAND, label=f"tolerance {tolerance:g}")
    figure.legend(handles=[band, *marks], loc="upper right", ncols=4, fontsize=6.5, handlelength=1)


def _name(category: Category, width: int) -> str:
    if len(category.group) > 1:
        each = max(8, width // len(category.group))
        return ", ".join(legible(value, each) for value in category.group.values())
    ((column, value),) = category.group.items()
    return f"{legible(column, width // 3)} = {legible(value, 2 * width // 3)}"
