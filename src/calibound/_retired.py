"""Released names that calibound itself no longer uses. `_moved` leads their former paths here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from calibound.data.download import transfer as transfer
from calibound.errors import InputError
from calibound.models.registry import MODELS

TIMEOUT_SECONDS, CHUNK = 60, 2**20
QUICK = tuple(path.split(".", 2)[2] for path, traits in MODELS.items() if traits.quick)
SECONDS_PER_VALUE = {p: t.seconds / 2_048_000 for p, t in MODELS.items() if "Dense" in t.name}
_FLAGS = (
    "bins|case-sensitive|decimal|delta|drop-missing|encoding|intersect|missing-group"
    "|positive-prediction|positive|prediction|score|sheet|threshold|tolerance"
)


def received(partial: Path) -> int:
    """Count the bytes that have arrived."""
    return partial.stat().st_size if partial.exists() else 0


def as_keywords(message: str) -> str:
    """Return `message` with each command-line option spelt as a keyword."""
    return re.sub(rf"--({_FLAGS})\b", lambda flag: f"`{flag[1].replace('-', '_')}`", message)


@contextmanager
def options_as_keywords() -> Iterator[None]:
    """Apply `as_keywords` to an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(as_keywords(str(error))) from None
