"""The report's tables of what was run and measured."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from calibound.study.analysis.convergence import against_noise
from calibound.study.analysis.reference import experiment_title, panels_of
from calibound.study.report.layout import ReportTable, number, table
from calibound.study.results import Run
from calibound.study.tightness.bound_table import EPSILON, summarize

_BOUNDS = {
    "held_out": "One fixed predictor",
    "vc": "Linear class, by VC dimension",
    "margin": "Margin, from a fitted model",
    "printed": "Kernel and network formulas",
}
_METHODS = {"exact": "exact", "ratio": "ratio", "sharpened": "sharpened", "theorem1": "Theorem 1"}
_SERIES = {"measured": "measured", **_METHODS}
_DISTRIBUTIONS = {"gaussian": "Gaussian, one predictor", "thresholds": "Uniform, all thresholds"}


def in_order(run: Run) -> list[str]:
    """List the experiments with named figures by those names, then the others as configured."""
    selected = run.config.selected()
    return sorted(
        selected, key=lambda name: (not selected[name].figure, selected[name].figure or "")
    )


def experiments(run: Run) -> ReportTable:
    """Describe each experiment's data and splits."""
    rows = []
    for name in in_order(run):
        experiment, plotted = run.config.definitions.experiments[name], run.plotted(name)
        counts = run.dataset(name).counts[experiment.attribute]
        groups = ", ".join(f"{group} ({counts[group]:,})" for group in experiment.groups)
        others = experiment.others(run.dataset(name))
        sizes = " to ".join(f"{n:,}" for n in sorted({*plotted["train_size"].agg(["min", "max"])}))
        cells = len(plotted[["z1", "z2"]].drop_duplicates())
        fits = len(plotted) // 4
        rows.append((experiment_title(run, name), groups, f"{others:,}", sizes, cells, f"{fits:,}"))
    return table(
        "The experiments, and the cells and fits that their figures show.",
        "Experiment~|Groups (rows)~|Other rows#|Training rows#|Cells#|Fits#",
        rows,
    )


def panel_summaries(run: Run) -> pd.DataFrame:
    """Return a row per experiment and model, with its accuracy and dispersion."""
    return pd.DataFrame(_summaries(run))


def _summaries(run: Run) -> Iterator[dict[str, Any]]:
    for name in in_order(run):
        plotted = run.plotted(name)
        fits = run.fits.merge(plotted[["experiment", "z1", "z2"]].drop_duplicates())
        for model, panel in panels_of(run, name).items():
            fitted = fits[fits["model"] == model]
            raw, noise = against_noise(panel, "raw")
            yield {
                "experiment": experiment_title(run, name),
                "model": run.config.title_of(model),
                "accuracy": fitted["accuracy"].mean(),
                "positive": (panel.n[:, :, :, 1].sum(axis=2) / panel.n.sum(axis=(2, 3))).mean(),
                "empty": (panel.n == 0).mean(),
                "unconverged": fitted["converged"].astype(str).eq("False").mean(),
                "raw": raw,
                "detrended": against_noise(panel, "detrended")[0],
                "noise": noise,
                "excess": raw / noise,
            }


def classifiers(summaries: pd.DataFrame, caption: str) -> ReportTable:
    """Say how the fits behave."""
    shares = summaries[["accuracy", "positive", "empty", "unconverged"]].map("{:.1%}".format)
    return table(
        caption,
        "Experiment~|Model|Accuracy#|Predicted 1#|Empty categories#|Not converged#",
        _labelled(summaries, shares),
    )


def dispersion(summaries: pd.DataFrame) -> ReportTable:
    """Set dispersion beside sampling noise."""
    values = summaries[["raw", "detrended", "noise"]].map(number, digits=4)
    return table(
        "Dispersion and sampling noise, as geometric means over cells and categories.",
        "Experiment~|Model|Raw#|Detrended#|Noise alone#|Raw / noise#",
        _labelled(summaries, values.assign(excess=summaries["excess"].map(number, digits=1))),
    )


def _labelled(summaries: pd.DataFrame, values: pd.DataFrame) -> list[Sequence[object]]:
    """Put the experiment and model before each row, naming an experiment only once."""
    names = summaries["experiment"].mask(summaries["experiment"].duplicated(), "")
    return list(pd.concat([names, summaries["model"], values], axis=1).itertuples(index=False))


def bounds(promises: pd.DataFrame) -> ReportTable:
    """Reduce `tables/bounds.csv` to a row for each bound and method."""
    summary = summarize(promises)
    rows = [
        (
            _BOUNDS.get(row["bound"], row["bound"]),
            _METHODS.get(row["method"], row["method"]),
            row["kind"],
            f"{row['vacuous']} of {row['categories']}",
            number(row["epsilon"]),
            number(row["looseness"], 0),
            "no solution"
            if math.isinf(row["samples_needed"])
            else number(row["samples_needed"], 0),
        )
        for row in summary.sort_values(["bound", "samples_needed"], key=_rank).to_dict("records")
    ]
    return table(
        "What the bounds promise on the test sets: medians over the categories. Epsilon is "
        "divided by the dispersion only where the bound is not vacuous. "
        f"The rows needed are for epsilon {EPSILON}.",
        "Bound~|Method|Kind|Vacuous#|Epsilon#|Over dispersion#|Rows needed#",
        rows,
    )


def _rank(column: "pd.Series[Any]") -> "pd.Series[Any]":
    order = {name: place for place, name in enumerate(_BOUNDS)}
    return (
        column.map(lambda name: (order.get(name, len(order)), name))
        if column.name == "bound"
        else column
    )


def ground_truth(truth: pd.DataFrame) -> ReportTable:
    """Reduce `tables/ground_truth.csv` to a row for each distribution and series."""
    rows = []
    for (distribution, name), series in truth.groupby(["distribution", "series"], sort=False):
        slopes = series.groupby("sweep")["slope"].first()
        failures = f"{series['failures'].sum():,.0f} of {series['trials'].sum():,}"
        rows.append(
            (
                _DISTRIBUTIONS.get(str(distribution), distribution) if name == "measured" else "",
                _SERIES.get(str(name), name),
                *(number(slopes[sweep], 2) for sweep in ("samples", "gamma", "psi")),
                "" if name == "measured" else number(series["looseness"].median(), 0),
                "" if name == "measured" else failures,
            )
        )
    return table(
        "Bounds against the true error: slopes on log scales, the median ratio of a bound to the "
        "measured quantile, and the trials that exceeded the bound.",
        "Distribution~|Series|In samples#|In gamma#|In psi#|Looseness#|Exceeded#",
        rows,
    )
