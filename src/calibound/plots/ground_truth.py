"""The true gap |c - c_hat| against the samples, gamma and psi, under the bounds."""

from pathlib import Path

import pandas as pd

from calibound.plots.bound_style import SERIES, finish, log_axis, shade_vacuous
from calibound.plots.style import PAGE_WIDTH, drawing

_SWEEPS = {"samples": "Samples", "gamma": "Smaller group (gamma)", "psi": "Covered share (psi)"}
_ROWS = {"gaussian": "Gaussian, one predictor", "thresholds": "Uniform, all thresholds"}


def draw_ground_truth(table: pd.DataFrame, *paths: Path) -> None:
    """Draw `tables/ground_truth.csv`. The number beside each series is its fitted slope."""
    with drawing(*paths, size=(PAGE_WIDTH, 4.9)) as figure:
        grid = figure.subplots(len(_ROWS), len(_SWEEPS), sharex="col", sharey="row")
        for (distribution, words), row in zip(_ROWS.items(), grid, strict=True):
            for (sweep, label), axes in zip(_SWEEPS.items(), row, strict=True):
                shown = table[(table["distribution"] == distribution) & (table["sweep"] == sweep)]
                log_axis(axes, "xy")
                ends = []
                for name, series in shown.groupby("series", sort=False):
                    title, colour, marker = SERIES[str(name)]
                    title = "Measured (95% quantile)" if name == "measured" else title
                    x, y = series[sweep], series["epsilon"]
                    axes.plot(x, y, color=colour, marker=marker, ms=3.5, lw=1, label=title)
                    ends.append((y.iloc[-1], series["slope"].iloc[0], colour))
                floor = 0.0
                for height, slope, colour in sorted(ends):
                    floor = max(height, 1.55 * floor)  # keeps the numbers apart
                    place = axes.get_yaxis_transform()
                    text = f"{slope:+.2f}"
                    axes.text(1, floor, text, color=colour, va="center", size=7, transform=place)
                values = sorted(set(shown[sweep]))
                axes.set_xticks(values, [_tick(sweep, value) for value in values])
                axes.set_xlabel(label if distribution == "thresholds" else "")
                held = [other for other in _SWEEPS if other != sweep and len(shown)]
                if distribution == "gaussian":
                    axes.set_title(", ".join(f"{k} {_tick(k, shown[k].iloc[0])}" for k in held))
            row[0].set_ylabel(f"{words}\nLargest |c - ĉ|")
            for axes in row:
                shade_vacuous(axes)
        finish(figure, "The number beside a line is its fitted log-log slope.", columns=5)


def _tick(name: str, value: float) -> str:
    if name == "samples":
        return f"{value / 1000:g}k"
    return f"1/{1 / value:.3g}" if name == "gamma" else f"{value:g}"
