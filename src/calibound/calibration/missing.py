"""Rows with a missing value are refused, or dropped on request and accounted for."""

from collections.abc import Iterable

import numpy as np

from calibound.calibration.columns import Locate, Mask
from calibound.errors import InputError
from calibound.text import counted, quoted


def complete_rows(
    missing: Iterable[tuple[str, Mask]], locate: Locate, *, drop: bool, groups: Iterable[str] = ()
) -> tuple[Mask, list[str]]:
    """Mark the rows that lack nothing, given each column's name and its missing rows.

    Also return a note for each column that cost rows. `groups` names the group columns.
    """
    masks = list(missing)
    faults = {
        name: f"Column {quoted(name)} has {counted(int(rows.sum()), 'missing value')}, "
        f"in {locate(rows)}."
        for name, rows in masks
        if rows.any()
    }
    if faults and not drop:
        keep = ", or make them a group by naming it with --missing-group"
        raise InputError(
            f"{' '.join(faults.values())} Fill them in, or leave those rows out with "
            f"--drop-missing{keep if faults.keys() & set(groups) else ''}."
        )
    complete: Mask = ~np.logical_or.reduce([rows for _, rows in masks])
    if not complete.any():
        raise InputError(" ".join(["No row is complete.", *faults.values()]))
    return complete, [f"{fault} Those rows were dropped." for fault in faults.values()]


def locate_among(kept: Mask, locate: Locate) -> Locate:
    """Return a `Locate` for the kept rows that still names them as the user knows them."""

    def locate_kept(rows: Mask) -> str:
        everywhere = np.zeros(len(kept), dtype=bool)
        everywhere[kept] = rows
        return locate(everywhere)

    return locate_kept
