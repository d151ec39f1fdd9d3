"""Adult: 48,842 people from the 1994 US census (Becker and Kohavi, UCI, CC BY 4.0)."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from calibound.data.dataset import Dataset, column_names, encode

COLUMNS = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
NUMERIC = ["age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"]
CATEGORICAL = ["workclass", "marital-status", "occupation", "relationship", "native-country"]


def load(files: Mapping[str, Path]) -> Dataset:
    """Join the publisher's two files. Rows with "?" are kept, and "?" is a level."""
    table = pd.concat(
        # The first line of adult.test starts with a bar and is no row.
        pd.read_csv(files[name], names=COLUMNS.split(), skipinitialspace=True, comment="|")
        for name in ("adult.data", "adult.test")
    )
    return Dataset(
        features=encode((table[c] for c in NUMERIC), (table[c] for c in CATEGORICAL)),
        numeric=len(NUMERIC),
        targets={"income": np.asarray(table["income"].str.startswith(">50K"), np.int8)},
        attributes={name: np.asarray(table[name], np.str_) for name in ("sex", "race")},
        feature_names=column_names(NUMERIC, {c: table[c] for c in CATEGORICAL}),
    )
