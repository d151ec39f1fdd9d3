"""`calibound step plot-theory`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from calibound.errors import InputError


class Name(StrEnum):
    BOUNDS = "bounds"
    RANDOM_LABELS = "random_labels"
    GROUND_TRUTH = "ground_truth"


def main(
    name: Annotated[Name, typer.Argument(help="Which figure to draw.")],
    table: Annotated[Path, typer.Argument(help="Its table, as .csv or .csv.gz.")],
    outputs: Annotated[list[Path], typer.Argument(help="PDF, PNG or SVG files.")],
) -> None:
    """Draw a figure of the bounds from its table alone."""
    from calibound.plots.ground_truth import draw_ground_truth
    from calibound.plots.promises import draw_promises
    from calibound.plots.random_labels import draw_random_labels
    from calibound.study.csv_tables import read_table

    draw = {
        Name.BOUNDS: draw_promises,
        Name.RANDOM_LABELS: draw_random_labels,
        Name.GROUND_TRUTH: draw_ground_truth,
    }[name]
    rows = read_table(table)
    try:
        draw(rows, *outputs)
    except KeyError as error:
        raise InputError(f"{table} is not a table of {name}: it lacks {error}.") from error
