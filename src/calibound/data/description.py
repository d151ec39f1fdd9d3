"""What is known of a dataset before any job has run."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Description:
    """Enough to check experiments, name files, word figures and record provenance."""

    identity: str  # a fingerprint of everything that decides the prepared dataset
    title: str
    kind: Literal["table", "embedding"] = "table"
    rows: int
    counts: dict[str, dict[str, int]]  # attribute -> group -> rows
    targets: dict[str, tuple[str, str]]  # target -> words for predicting 0 and 1
    checksums: dict[str, str]  # raw file's name -> SHA-256
    caveat: str = ""  # printed on figures when the data are a subset or a stand-in
