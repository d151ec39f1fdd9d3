"""Dispersion along a category's frequency or size, beside what sampling alone would give."""

import numpy as np
import pandas as pd

from calibound.study.analysis.dispersion import Panel
from calibound.study.analysis.jackknife import Estimate

BAND = 0.05  # the probability that a band misses at any one point
BINS_PER_DECADE = 2


def curve(panel: Panel, along: str) -> pd.DataFrame:
    """Bin the cells' categories `along` "frequency" or "size", and take geometric means.

    The columns are `along`, dispersion (raw), low, high and noise. One repeat gives no rows.
    """
    logs = panel.log_dispersion["raw"]
    usable = np.isfinite(logs[..., 0])
    place = np.log({"frequency": panel.mean_frequency, "size": panel.mean_size}[along][usable])
    logs, noise = logs[usable], np.log(panel.sampling_noise[usable])
    bins = np.floor(place / np.log(10) * BINS_PER_DECADE)
    rows = [
        (
            place[inside].mean(),
            *Estimate.of(logs[inside].mean(0)).interval(BAND),
            noise[inside].mean(),
        )
        for inside in (bins == chosen for chosen in np.unique(bins))
    ]
    columns = [along, "dispersion", "low", "high", "noise"]
    return pd.DataFrame(np.exp(np.reshape(rows, (-1, len(columns)))), columns=columns)


def against_noise(panel: Panel, reading: str) -> tuple[float, float]:
    """Return the geometric means of dispersion and of sampling noise over cells and categories."""
    logs = panel.log_dispersion[reading][..., 0]
    if not (usable := np.isfinite(logs)).any():
        return np.nan, np.nan
    return np.exp(logs[usable].mean()), np.exp(np.log(panel.sampling_noise[usable]).mean())
