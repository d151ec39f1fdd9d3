"""Figures 1 to 5: each fit's calibration error against the frequency of its category."""

import textwrap
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from calibound.plots.style import COLOURS, MARKERS, PAGE_WIDTH, drawing
from calibound.study.results import Run
from calibound.text import counted

PANELS_ACROSS = 3
# The two groups at one prediction often overlap, so neighbours here differ clearly in hue.
PALETTE = [COLOURS[index] for index in (0, 1, 2, 5, 4, 6, 3, 7)]
LAYERS = 8  # categories take turns, so that none lies wholly on top of another


@dataclass(frozen=True)
class _Category:
    key: tuple[str, int, str]  # target, predicted label, group
    words: str
    colour: str
    marker: str


def draw_experiment(run: Run, name: str, *paths: Path) -> None:
    """Draw an experiment with a panel per model, and save it to every path."""
    experiment, dataset = run.config.definitions.experiments[name], run.dataset(name)
    rows, models = run.plotted(name), run.config.models_of(name)
    targets = experiment.targets or list(dataset.targets)
    categories = [
        _Category(
            (target, predicted, group),
            f"{group}, {dataset.targets[target][predicted]}",
            PALETTE[index % len(PALETTE)],
            MARKERS[(index + index // len(PALETTE)) % len(MARKERS)],
        )
        for index, (target, predicted, group) in enumerate(
            product(targets, (0, 1), experiment.groups)
        )
    ]
    across, down = min(len(models), PANELS_ACROSS), -(-len(models) // PANELS_ACROSS)
    height = (2.6 if len(targets) == 1 else 3.4) * down + 0.7 + 0.35 * len(targets)
    with drawing(*paths, size=(PAGE_WIDTH, height)) as figure:
        parts = figure.add_gridspec(2, height_ratios=[height, 0.36])
        top, bottom = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
        panels = top.subplots(down, across, sharex=True, sharey=True, squeeze=False)
        for panel, model in zip(panels.flat, models, strict=False):
            _panel(panel, rows[rows["model"] == model], categories, outline=len(targets) > 1)
            panel.set_title(run.config.title_of(model))
            panel.set_xlabel("Category frequency in the test set")
            panel.tick_params(labelbottom=True)
        for panel in panels.flat[len(models) :]:
            panel.set_visible(False)
        for panel in panels[:, 0]:
            panel.set_ylabel("Calibration error\n(prediction minus mean label)")
        handles = [Line2D([], [], ls="", marker=c.marker, color=c.colour, ms=5) for c in categories]
        words = [textwrap.fill(category.words, 55) for category in categories]
        top.legend(handles, words, loc="outside lower center", ncols=2, borderpad=0.1)
        title = f"{dataset.title}, by {experiment.attribute}"
        title += ", standardized" * experiment.standardize
        caveat = textwrap.wrap(f"{run.caveat(name)} {_arithmetic(run, name)}".strip(), 112)
        top.suptitle("\n".join([title, *caveat]), size=8.5 if caveat else 10)
        note = _note(run, rows, models)
        bottom.text(0.5, 0.5, note, ha="center", va="center", size=7, color="0.3")


def _panel(panel: Axes, rows: pd.DataFrame, categories: list[_Category], outline: bool) -> None:
    panel.axhline(0, color="0.2", linewidth=0.7, zorder=1)
    measured = rows[rows["n"] > 0]
    clusters = dict(iter(measured.groupby(["target", "predicted", "group"])))
    crowd = max(1.0, len(measured) / len(categories) / 40)  # the more dots, the finer each is
    size, alpha = max(3.5, 12 / crowd**0.4), max(0.4, 0.85 / crowd**0.25)
    for category in categories:
        if category.key not in clusters:
            continue
        points = clusters[category.key][["frequency", "error"]].to_numpy()
        for layer in range(LAYERS):
            panel.scatter(
                points[layer::LAYERS, 0],
                points[layer::LAYERS, 1],
                s=size,
                alpha=alpha,
                color=category.colour,
                marker=category.marker,
                linewidths=0,
                zorder=2 + layer,
            )
        if outline:
            from scipy.spatial import ConvexHull, QhullError

            with suppress(QhullError):  # too few points to enclose anything
                hull = points[ConvexHull(points).vertices]
                panel.fill(*hull.T, fill=False, ec=category.colour, lw=0.8, zorder=2 + LAYERS)


def _arithmetic(run: Run, name: str) -> str:
    """Say which models were trained in less than float32."""
    words = {"bfloat16": "bfloat16", "fixed16": "16-bit fixed point"}
    return " ".join(
        f"{run.config.title_of(way['model'])}: {counted(way['fits'], 'fit')} "
        f"in {words[way['arithmetic']]}."
        for way in run.provenance.get("computed_on", [])
        if way["experiment"] == name and way["arithmetic"] in words
    )


def _note(run: Run, rows: pd.DataFrame, models: list[str]) -> str:
    cells, repeats = len(rows[["z1", "z2"]].drop_duplicates()), rows["repeat"].nunique()
    least, most = rows["train_size"].min(), rows["train_size"].max()
    sizes = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    empty = rows.loc[rows["n"] == 0, "model"].value_counts()
    by_model = ", ".join(f"{run.config.title_of(m)} {empty[m]:,}" for m in models if m in empty)
    return (
        f"One dot per fit and category: {counted(repeats, 'repeat')} of "
        f"{counted(cells, 'pair')} of group sizes, training on {sizes} rows.\n"
        f"Empty categories, not drawn: {empty.sum():,} of {len(rows):,}"
        + (f" ({by_model})." if by_model else ".")
    )
