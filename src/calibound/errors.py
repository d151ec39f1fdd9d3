"""The exception for mistakes that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; a command exits 2 with it."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else lists them all."""
    names = list(choices)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}."
