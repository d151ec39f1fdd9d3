"""`calibound apply`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from calibound.cli import table_options as options
from calibound.cli.output import emit
from calibound.errors import InputError, as_flags, naming
from calibound.text import counted, quoted


def main(
    repair: Annotated[
        Path, typer.Argument(metavar="REPAIR.json", help="The file that `calibound repair` wrote.")
    ],
    file: options.File,
    output: Annotated[
        Path,
        typer.Option(metavar="SCORED", help="A .csv, .tsv or .parquet file; - prints CSV."),
    ],
    column: Annotated[
        str, typer.Option(metavar="NAME", help="The name of the new column.")
    ] = "repaired",
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Leave the new cell empty if a score is.")
    ] = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
) -> None:
    """Copy a table, with a new column of repaired probabilities."""
    from calibound.repairing.inputs import apply_model, needed_columns
    from calibound.repairing.storage import load_model
    from calibound.tables.reader import Dialect, read_table
    from calibound.tables.writer import check_table_name, table_text, write_table

    printed = str(output) == "-"
    if not printed:
        options.check_destination("--output", output, file, repair)
        check_table_name(output)
    model, _ = load_model(repair)
    dialect = Dialect(sheet, encoding, decimal)
    table = read_table(file, [], needed_columns(model), dialect, whole=True)
    if column in table.names:
        raise InputError(
            f"The table already has a column {quoted(column)}. "
            + naming("Give the new one another name with `column`.")
        )
    repaired = apply_model(model, table, allow_missing=allow_missing)
    if printed:
        emit(table_text(table, column, repaired).removesuffix("\n"))
    else:
        write_table(output, table, column, repaired)
        print(f"Wrote {counted(len(repaired), 'row')} to {quoted(output)}.", file=sys.stderr)
    for note in dict.fromkeys(table.notes):
        print(f"Note: {as_flags(note)}", file=sys.stderr)
