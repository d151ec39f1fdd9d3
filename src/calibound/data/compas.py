"""COMPAS: 7,214 defendants in Broward County, Florida (ProPublica).

The file holds real names. Only the columns below are read, so none can reach an output.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from calibound.data.dataset import Dataset, column_names, encode

NUMERIC = ["age", "juv_fel_count", "juv_misd_count", "priors_count"]
OTHER = ["c_charge_degree", "c_charge_desc", "days_b_screening_arrest", "race", "sex"]
TARGET = "two_year_recid"
RACES = {"African-American": "Black", "Caucasian": "White"}


def load(files: Mapping[str, Path]) -> Dataset:
    """Load every row, as the paper does for its experiment on sex."""
    return _dataset(_read(files))


def load_screened(files: Mapping[str, Path]) -> Dataset:
    """Load the rows screened within 30 days of arrest, which give the paper's counts by race."""
    table = _read(files)
    return _dataset(table[table["days_b_screening_arrest"].between(-30, 30)])


def _read(files: Mapping[str, Path]) -> pd.DataFrame:
    return pd.read_csv(files["compas-scores-two-years.csv"], usecols=[*NUMERIC, *OTHER, TARGET])


def _dataset(table: pd.DataFrame) -> Dataset:
    # This reproduces the charge_id of Dressel and Farid, which the paper uses.
    charge = table["c_charge_desc"].fillna("arrest case no charge").str.lower()
    levels = {"c_charge_degree": table["c_charge_degree"], "c_charge_desc": charge}
    return Dataset(
        features=encode((table[c] for c in NUMERIC), levels.values()),
        numeric=len(NUMERIC),
        targets={TARGET: table[TARGET].to_numpy(np.int8)},
        attributes={
            "sex": np.asarray(table["sex"], np.str_),
            "race": np.asarray(table["race"].replace(RACES), np.str_),
        },
        feature_names=column_names(NUMERIC, levels),
    )
