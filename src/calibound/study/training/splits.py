"""Training and test rows. A split's randomness comes from its identity and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calibound.errors import InputError
from calibound.files import fingerprint

OTHER = -1


@dataclass(frozen=True)
class Split:
    """Sorted row numbers, and the seed of the models that train on them."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]
    model_seed: int


def group_codes(attribute: NDArray[np.str_], groups: Sequence[str]) -> NDArray[np.intp]:
    """Code rows 0 in group 1, 1 in group 2 and `OTHER` in neither."""
    return np.select([attribute == group for group in groups], range(len(groups)), OTHER)


def seeded(*identity: object) -> np.random.RandomState:
    """Return the random stream that belongs to these JSON values."""
    digits = fingerprint(identity)
    # NumPy promises that RandomState, unlike Generator, gives the same stream in every version.
    return np.random.RandomState([int(digits[:8], 16), int(digits[8:], 16)])


def draw_split(
    codes: NDArray[np.intp],
    *,
    seed: int,
    dataset: str,
    groups: Sequence[str],
    cell: tuple[int, int],
    repeat: int,
) -> Split:
    """Train on `cell[i]` random rows of each group and on all rows in neither; test on the rest."""
    random = seeded(seed, dataset, list(groups), *cell, repeat)
    trains = codes == OTHER
    for code, size in enumerate(cell):
        members = np.flatnonzero(codes == code)
        if size > len(members):
            raise InputError(f"Cannot draw {size} rows from the {len(members)} of {groups[code]}.")
        trains[random.permutation(members)[:size]] = True
    return Split(np.flatnonzero(trains), np.flatnonzero(~trains), int(random.randint(2**31 - 1)))
