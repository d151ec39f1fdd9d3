"""`calibound step download`."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from calibound.errors import InputError, suggest
from calibound.progress import say


def main(
    target: Annotated[Path, typer.Argument(help="Where to put it; the name says which file.")],
    source: Annotated[list[str], typer.Option(help="local, publisher or mirror; in order.")],
    data: Annotated[Path | None, typer.Option(help="The local folder.")] = None,
) -> None:
    """Fetch and verify a raw file."""
    from calibound.data.catalog import RAW_FILES
    from calibound.data.download import Source, fetch

    for name, known in (target.name, RAW_FILES), *((name, get_args(Source)) for name in source):
        if name not in known:
            raise InputError(f"{name!r} is unknown. {suggest(name, known)}")
    fetch(RAW_FILES[target.name], target, sources=source, folder=data, tell=say)
