"""`calibound step figure`."""

from pathlib import Path
from typing import Annotated

import typer


def main(
    provenance: Annotated[Path, typer.Argument(help="The run's provenance.json.")],
    experiment: str,
    outputs: Annotated[list[Path], typer.Argument(help="PDF, PNG or SVG files.")],
) -> None:
    """Draw one experiment of a finished run."""
    from calibound.plots.scatter import draw_experiment
    from calibound.study.results import open_run

    draw_experiment(open_run(provenance.parent), experiment, *outputs)
