"""A user's own table as a dataset."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from calibound.code import code_digest
from calibound.data.dataset import Dataset, encode
from calibound.data.description import Description
from calibound.files import fingerprint, sha256


class OwnTable(BaseModel):
    """How to read a table."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    path: str = Field(description="The table's file.")
    label: str = Field(description="The column to predict.")
    positive: str = Field("1", description="The label that counts as 1.")
    attributes: list[str] = Field(description="Columns that define groups. No model sees them.")
    numeric: list[str] = Field([], description="Columns used as numbers.")
    categorical: list[str] = Field([], description="Columns that are one-hot encoded.")

    def describe(self) -> Description:
        """Read and check the table."""
        dataset, path = self.load(), Path(self.path)
        checksum = sha256(path)
        settings = self.model_dump(exclude={"path"})
        counts = {n: np.unique(a, return_counts=True) for n, a in dataset.attributes.items()}
        return Description(
            identity=fingerprint([checksum, settings, code_digest(__name__)]),
            title=path.stem,
            rows=dataset.features.shape[0],
            counts={
                n: dict(zip(g.tolist(), c.tolist(), strict=True)) for n, (g, c) in counts.items()
            },
            targets={self.label: (f"predicted not {self.positive}", f"predicted {self.positive}")},
            checksums={path.name: checksum},
        )

    def load(self) -> Dataset:
        """Read the table."""
        import pandas as pd

        table = pd.read_csv(self.path, dtype=str, keep_default_na=False)
        return Dataset(
            encode((table[c] for c in self.numeric), (table[c] for c in self.categorical)),
            len(self.numeric),
            {self.label: (table[self.label] == self.positive).to_numpy(np.int8)},
            {c: np.asarray(table[c], np.str_) for c in self.attributes},
        )
