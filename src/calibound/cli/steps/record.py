"""`calibound step record`."""

from pathlib import Path
from typing import Annotated

import typer

from calibound.files import write_text


def main(
    path: Path,
    content: str,
    alone: Annotated[bool, typer.Option(help="Remove earlier records in the folder.")] = False,
) -> None:
    """Write a specification to a file, whole or not at all."""
    # With only one study on disk, going back to earlier settings writes a newer file. So the
    # tables are rebuilt even after .snakemake/ has been deleted.
    if alone:
        for earlier in path.parent.glob("[0-9a-f]" * 16 + ".json"):
            earlier.unlink()
    write_text(path, content + "\n")
