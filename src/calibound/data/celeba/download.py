"""Fetching CelebA's official files."""

from collections.abc import Sequence
from pathlib import Path

from calibound.data.celeba import official
from calibound.data.celeba.transfer import received, transfer
from calibound.data.download import copy_from_folder, try_sources, verify
from calibound.errors import InputError
from calibound.files import atomic, sha256
from calibound.progress import say


def download_celeba(folder: Path, sources: Sequence[str], data: Path | None = None) -> None:
    """Print the terms, and put the official files into `folder`."""
    say(official.TERMS)
    for file in official.TABLE, official.ARCHIVE:
        fetch(file, folder, sources, data)


def fetch(file: official.File, folder: Path, sources: Sequence[str], data: Path | None) -> None:
    """Try `sources` in order. The file appears under its name only once its checksum is right."""
    path, partial = folder / file.name, folder / f"{file.name}.part"
    if path.is_file() and sha256(path) == file.sha256:
        return
    folder.mkdir(parents=True, exist_ok=True)

    def attempt(source: str) -> None:
        if source == "local":
            with atomic(path) as temporary:
                copy_from_folder(file, temporary, data)
                verify(file, temporary)
        else:
            transfer(file.addresses[source], file, partial)
            partial.replace(path)

    usable = [name for name in sources if name in file.addresses or (name == "local" and data)]
    if (failures := try_sources(file, usable, attempt, say)) is None:
        return
    kept = f" The {received(partial):,} bytes so far are kept." if received(partial) else ""
    reasons = "\n".join(failures) or f"  none of the `sources` {', '.join(sources)} has it"
    raise InputError(
        f"Could not get {file.name}:\n{reasons}\nRun again later.{kept} Or fetch CelebA by hand "
        f"from {official.HOME} or Kaggle, and set `celeba` to its folder."
    )
