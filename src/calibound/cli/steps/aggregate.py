"""`calibound step aggregate`."""

from pathlib import Path
from typing import Annotated

import typer

from calibound.errors import InputError

Output = Annotated[Path, typer.Option(help="A file to write.")]


def main(
    specification: Annotated[Path, typer.Argument(help="The file in results/work/study/.")],
    errors: Output,
    fits: Output,
    provenance: Output,
) -> None:
    """Check a study's shards and join them."""
    from calibound.study.aggregate import aggregate
    from calibound.study.design import Study

    try:
        study = Study.model_validate_json(specification.read_bytes())
    except ValueError:
        raise InputError(f"{specification} is damaged. Delete it and run again.") from None
    aggregate(study, specification.parent.parent, errors=errors, fits=fits, provenance=provenance)
