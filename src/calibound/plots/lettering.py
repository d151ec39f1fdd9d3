"""A user's text, made fit to draw."""

from functools import cache

from matplotlib import font_manager

from calibound.text import printable


def legible(text: str, width: int | None = None) -> str:
    """Spell out the letters that the font lacks, which would all be drawn as the same box."""
    letters = (x if ord(x) in _glyphs() else ascii(x)[1:-1] for x in printable(text))
    return printable("".join(letters), width)


@cache
def _glyphs() -> frozenset[int]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    return frozenset(font.get_charmap())
