"""The search for a sample size."""

from collections.abc import Callable


def first_size(enough: Callable[[int], bool]) -> int:
    """Return the smallest size from 1 up that is `enough`, given that all larger ones are too."""
    low, high = 0, 1
    while not enough(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
