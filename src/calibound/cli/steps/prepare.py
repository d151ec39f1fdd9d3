"""`calibound step prepare`."""

from pathlib import Path
from typing import Annotated

import typer

from calibound.errors import InputError


def main(
    index: Annotated[Path, typer.Argument(help="NAME-IDENTITY/dataset.json, to be written.")],
    raw: Annotated[list[Path] | None, typer.Argument(help="A published table's files.")] = None,
    table: Annotated[str | None, typer.Option(help="A user's table's definition, as JSON.")] = None,
    study: Annotated[Path | None, typer.Option(help="The study that defines the table.")] = None,
) -> None:
    """Encode a table for training."""
    from calibound.data.catalog import TABLES
    from calibound.data.dataset import save_dataset
    from calibound.data.own_table import OwnTable
    from calibound.study.design import Study

    name, _, identity = index.parent.name.rpartition("-")
    own = Study.read(study).config.definitions.datasets if study else {}
    source = OwnTable.model_validate_json(table) if table else (TABLES | own)[name]
    dataset = source.load() if isinstance(source, OwnTable) else source.load(raw or [])
    if source.describe().identity != identity:
        raise InputError(f"The dataset {name} changed after the run began. Run the workflow again.")
    save_dataset(dataset, index.parent)
