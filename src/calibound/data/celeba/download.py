"""Fetching CelebA's official files."""

from collections.abc import Sequence
from pathlib import Path

from calibound.data import download
from calibound.data.celeba import official
from calibound.files import sha256
from calibound.progress import say


def download_celeba(
    folder: Path, sources: Sequence[str], data: Path | None = None, *, table: bool = True
) -> None:
    """Print the terms, and put the official files into `folder`."""
    say(official.TERMS)
    for file in [official.ARCHIVE] + [official.TABLE] * table:  # only the first has a mirror
        fetch(file, folder, sources, data)


def fetch(file: official.File, folder: Path, sources: Sequence[str], data: Path | None) -> None:
    """Put `file` into `folder`, unless it is there."""
    path = folder / file.name
    if not (path.is_file() and sha256(path) == file.sha256):
        download.fetch(file, path, sources=sources, folder=data, tell=say)
