"""Names that are kept apart, though a reader might take them for one."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

_MARKUP = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|_x00[01][0-9a-f]_"  # colour codes, and Excel's way to store a code
    r"|</?[a-z][^<>]*>|\[/?[biu]\]|\]\([^()]*\)$"  # tags, and the address of a Markdown link
    r"|[\u0300-\u036f]",  # accents
    re.IGNORECASE,
)


def lookalikes(names: Sequence[str]) -> list[list[str]]:
    """Return the sets of names that differ only in markup, codes, accents, encoding or a stop."""
    originals = {garbled: name for name in names for garbled in _garbled(name)}
    alike = defaultdict(list)
    for name in names:
        alike[_bare(originals.get(name, name))].append(name)
    return [same for bare, same in alike.items() if bare and len(same) > 1]


def _bare(name: str) -> str:
    text = _MARKUP.sub("", unicodedata.normalize("NFD", html.unescape(name)))
    visible = "".join(letter for letter in text if unicodedata.category(letter)[0] != "C")
    return " ".join(visible.strip("*_`~#\"'[] ").removesuffix(".").split())


def _garbled(name: str) -> set[str]:
    """Return what a name becomes in a program that takes it for the other common encoding."""
    if name.isascii():
        return set()
    misread = name.encode(errors="replace").decode("cp1252", "replace")
    lost = name.encode("cp1252", "replace").decode(errors="replace")
    damaged = {lost, lost.replace("\ufffd", "?")} if "\ufffd" in lost else set()
    return {" ".join(misread.split()), *damaged} - {name}
