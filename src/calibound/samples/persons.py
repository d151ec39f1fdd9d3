"""Rows of one person are not independent, so one row stands for each person."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression

from calibound.errors import InputError, naming
from calibound.tables.columns import Column, Mask
from calibound.tables.numbers import MISSING, matches
from calibound.tables.table import Table
from calibound.tables.words import MISSING_WORDS, fold, words_of
from calibound.text import counted, quoted

_WHO = (
    "person|patient|pat|pt|subject|subj|participant|individual|respondent|member|user|customer|cust"
    "|client|borrower|applicant|account|acct|loan|policy|student|pupil|employee|worker|defendant"
    "|household|family|visitor|player|driver|donor|case|stay|admission|chart"
)
_ID = "id|uuid|guid|uid|identifier"
_PERSON = re.compile(
    rf"(.* )?({_WHO}) ?({_ID}|no|nr|nbr|num|number|key|code|ref|name|hash)\.?|{_WHO}"
    rf"|(.* )?({_ID}|ssn|mrn|pid|usubjid|nhs number)|({_ID}) .*|(full )?name|e ?mail( address)?"
)
# The ID of a place or a kind makes groups. That their rows are alike is what an audit looks for.
_KIND = re.compile(
    r"\b(site|hospital|clinic|cent(er|re)|ward|unit|school|store|shop|branch|region|area|zone|state"
    r"|county|country|city|district|zip|location|group|segment|class|category|type|product|item"
    r"|channel|campaign|source|model|version|run|batch|fold|split|label|target|race|sex|gender)\b"
)
# What a spreadsheet leaves of a long ID: six digits and an exponent, or fifteen digits and zeros.
_ROUNDED = re.compile(r"\d{7,}0{5}|\d{15,}0")
_CLEAR, _CERTAIN = 3.5, 30  # standard deviations, by the normal law and by Chebyshev's inequality
_LEAST_COPIES, _LEAST_MIXED, _FEW_COPIES = 100, 30, 20
_STIR = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


def names_persons(name: str) -> bool:
    """Tell whether a column's name suggests the ID of a person, or of something a person has."""
    words = words_of(name)
    named = re.search(rf"\b({_WHO})", words) or not _KIND.search(words)
    return bool(_PERSON.fullmatch(words) and named)


def missing_persons(person: Column) -> Mask:
    """Mark the rows that name nobody. Taking NA for a name would make them all one person."""
    return person.holds(lambda value: value.strip().lower() in MISSING_WORDS)


def check_independent(table: Table, name: str, kept: Mask, residuals: NDArray[np.float64]) -> None:
    """Refuse a column of IDs whose repeated values share their outcomes beyond chance."""
    try:
        codes, values = table.repeats(name)
    except InputError:  # nested values, which are no ID
        return
    if len(values) == len(codes):
        return
    codes = codes[kept]
    named = ~matches(values, MISSING)[codes]
    codes, residuals = codes[named], residuals[named]
    sizes = np.bincount(codes).astype(np.float64)
    if (sizes > 1).sum() < 2:
        return
    # Each ID's sum of products over its pairs of rows. Independent rows make it zero on average.
    products = np.bincount(codes, residuals) ** 2 - np.bincount(codes, residuals**2)
    by_chance = math.sqrt(2 * sizes @ (sizes - 1)) * float(residuals.var())
    spread = max(by_chance, math.sqrt(products @ products))
    if products.sum() > min(_CLEAR * spread, _CERTAIN * by_chance) > 0:
        raise InputError(
            f"Column {quoted(name)} looks like a person's ID, with {np.count_nonzero(sizes):,} "
            f"values in {len(codes):,} rows, and rows with the same value agree beyond chance. "
            "Such rows are not independent, so no limit would hold. "
            + naming(
                "Name that column as `person` to count each person once, or give `independent` if "
                "the rows really are independent."
            )
        )


def one_row_each(person: Column, residuals: NDArray[np.float64] | None = None) -> tuple[Mask, str]:
    """Mark a row of each person, drawn with a fixed seed, and say so.

    Given the rows' `residuals`, it takes the first row, which stays the same as the table grows.
    """
    known: dict[str, int] = {}
    merged = [known.setdefault(fold(name, keep_case=True), len(known)) for name in person.values]
    codes, first = np.array(merged)[person.codes], residuals is not None
    if len(known) < len(codes) and 2 * sum(bool(_ROUNDED.fullmatch(n)) for n in known) > len(known):
        raise InputError(
            f"The IDs in column {quoted(person.name)} look rounded, as {quoted(person.values[0])} "
            "does, so different persons would count as one. A spreadsheet drops the last digits of "
            "a long number. Export the IDs again as text."
        )
    order = np.arange(len(codes)) if first else np.random.default_rng(0).permutation(len(codes))
    rows = order[np.unique(codes[order], return_index=True)[1]]
    if residuals is not None:
        _check_unsorted(person.name, codes, residuals, rows)
    chosen = np.zeros(len(codes), dtype=bool)
    chosen[rows] = True
    return chosen, (
        f"Column {quoted(person.name)} names {counted(len(rows), 'person')}. Each counts once, "
        f"by {'their first row' if first else 'a row drawn at random with a fixed seed'}, and "
        f"{counted(len(codes) - len(rows), 'further row was', 'further rows were')} dropped."
    )


def _check_unsorted(
    name: str, codes: NDArray[Any], residuals: NDArray[np.float64], firsts: NDArray[np.intp]
) -> None:
    leads = residuals[firsts] - np.bincount(codes, residuals) / np.bincount(codes)
    if abs(leads.sum()) > _CLEAR * math.sqrt(leads @ leads) + 1e-9:
        raise InputError(
            naming("With `anytime`, a person's first row stands for them. But the first rows of ")
            + f"column {quoted(name)} differ from their later ones beyond chance, as when a table "
            "is sorted by label. Keep the rows in the order of their arrival, or "
            + naming("leave out `anytime`, so that a random row is taken.")
        )


def originals(columns: Sequence[NDArray[Any]], score: NDArray[Any], label: NDArray[Any]) -> Mask:
    """Mark one row of each set of copies, or all rows if those that are alike are so by chance.

    Rows that match in `columns` by chance often differ in their labels, as rows with their `score`
    do. Copies never do. The score may be NaN.
    """
    everything = np.ones(len(score), dtype=bool)
    keys = np.zeros(len(score), dtype=np.uint64)
    for values in columns:
        keys = (keys ^ values.astype(np.float64).view(np.uint64)) * _STIR
        keys ^= keys >> np.uint64(32)
    if np.count_nonzero(np.diff(np.sort(keys)) == 0) < _LEAST_COPIES:
        return everything
    _, firsts, codes, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    rates = np.bincount(codes, label) / sizes
    known = ~np.isnan(score[firsts])
    sizes, rates = sizes[known], rates[known]
    # The score itself may be far from the chance of a label, so only its order is trusted.
    _, ranks, counts = np.unique(score[firsts][known], return_inverse=True, return_counts=True)
    means = np.bincount(ranks, rates) / counts
    chance = isotonic_regression(means, weights=counts).x[ranks].clip(0, 1)
    # Given one row's label, how many sets would hold the other too? Many, if rare rows are copied.
    expected = (1 - np.where(rates > 0.5, chance, 1 - chance) ** (sizes - 1)).sum()
    if expected < _LEAST_MIXED or ((rates > 0) & (rates < 1)).sum() > expected / 100:
        return everything
    # A stratum that never has an event is alike too. But copies do not spare the rarer label, and
    # are either a few of each row or copies of many rows.
    common, rare = sorted([sizes[rates <= 0.5], sizes[rates > 0.5]], key=len, reverse=True)
    share = np.count_nonzero(rare > 1) / max(len(rare), 1)
    if share <= (common > 1).mean() / 2 or (share < 0.2 and rare[rare > 1].mean() > _FEW_COPIES):
        return everything
    firsts = np.unique(2 * codes + label, return_index=True)[1]
    return np.bincount(firsts, minlength=len(score)) > 0
