"""Which pairs of categories an audit compares."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from calibound.calibration.estimates import Floats

MAX_PAIRS = 50_000


def pairs_to_compare(
    groupings: Sequence[range], low: Floats, high: Floats
) -> tuple[list[tuple[int, int, int]], int]:
    """Return (group, other group, level) for the gaps to list, and how many gaps there are.

    A gap joins two nonempty categories of one grouping and level. Past `MAX_PAIRS`, each category
    is only paired with the two whose intervals lie highest and lowest: if it is clear of any
    other, it is clear of one of those.
    """
    peers = [
        ([group for group in grouping if not math.isnan(low[group, level])], level)
        for grouping in groupings
        for level in range(low.shape[1])
    ]
    total = sum(math.comb(len(groups), 2) for groups, _ in peers)

    def pairs(groups: list[int], level: int) -> Iterator[tuple[int, int]]:
        if total <= MAX_PAIRS or len(groups) < 2:
            return combinations(groups, 2)
        ends = groups[np.argmax(low[groups, level])], groups[np.argmin(high[groups, level])]
        chosen = {(min(g, end), max(g, end)) for g in groups for end in ends if g != end}
        return iter(sorted(chosen))

    return [(*pair, level) for groups, level in peers for pair in pairs(groups, level)], total
