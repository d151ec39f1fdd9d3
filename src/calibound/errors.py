"""The exception for mistakes that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self


class Message(str):
    """Text that knows which of its words are parameters. As a string, it reads as Python would.

    Adding strings to it keeps that knowledge; formatting it into another string does not.
    """

    parts: tuple[tuple[str, str], ...]  # each piece of text, and the parameter that it is or ""

    def __new__(cls, *pieces: str) -> Self:
        message = super().__new__(cls, "".join(pieces))
        message.parts = tuple(part for piece in pieces for part in _parts(piece))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; a command exits 2 with it."""

    @property
    def parameters(self) -> tuple[str, ...]:
        """The parameters that the message names, spelt as keywords."""
        return tuple(name for message in self.args for _, name in _parts(message) if name)


def _parts(text: str) -> tuple[tuple[str, str], ...]:
    return text.parts if isinstance(text, Message) else ((text, ""),)


def naming(text: str, *, quote: str = "`") -> Message:
    """Mark the words in backticks as parameters. Add a user's own text to the result, with +."""
    words = enumerate(text.split("`"))
    parts = tuple((quote + word + quote, word) if i % 2 else (word, "") for i, word in words)
    message = Message(*(word for word, _ in parts))
    message.parts = parts
    return message


def as_flags(message: str) -> str:
    """Word a message for the command line, where `drop_missing` is --drop-missing."""
    return "".join(f"--{p.replace('_', '-')}" if p else text for text, p in _parts(message))


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else lists them all."""
    names = list(choices)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(names)}."
