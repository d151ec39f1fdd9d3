"""`calibound step aggregate`."""

from pathlib import Path
from typing import Annotated

import typer

Output = Annotated[Path, typer.Option(help="A file to write.")]


def main(
    specification: Annotated[Path, typer.Argument(help="The file in results/work/study/.")],
    errors: Output,
    fits: Output,
    provenance: Output,
) -> None:
    """Check a study's shards and join them."""
    from calibound.study.design import Study
    from calibound.study.training.aggregate import aggregate

    study = Study.read(specification)
    aggregate(study, specification.parent.parent, errors=errors, fits=fits, provenance=provenance)
