"""`calibound repair`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from calibound.auditing.settings import Settings
from calibound.cli import table_options as options
from calibound.cli.numbers import real_option, whole_option
from calibound.cli.output import Format, FormatOption, fail_if, show
from calibound.errors import InputError, as_flags, naming
from calibound.repairing.request import HOLDOUT, Request


def main(
    file: options.File,
    label: options.Label,
    score: Annotated[list[str], typer.Option(metavar="COL", help="The column of probabilities.")],
    output: Annotated[Path, typer.Option(metavar="REPAIR.json", help="Where to store the repair.")],
    group: options.Groups = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to search for unnamed groups; repeatable."),
    ] = None,
    bands: options.Bands = None,
    holdout: Annotated[
        float, real_option("The share of rows to audit on; 0 fits on all.", metavar="SHARE")
    ] = HOLDOUT,
    tolerance: Annotated[
        float | None,
        real_option("Judge errors against EPS; exit 1 if any stays outside.", metavar="EPS"),
    ] = None,
    strict: options.Strict = False,
    delta: Annotated[float, real_option("The chance that any limit misses.", metavar="D")] = 0.05,
    person: options.Person = None,
    seed: Annotated[int, whole_option("Chooses the held-out rows.")] = 0,
    form: FormatOption = Format.TABLE,
    positive: options.Positive = None,
    drop_missing: options.DropMissing = False,
    missing_group: options.MissingGroup = None,
    case_sensitive: options.CaseSensitive = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
) -> None:
    """Fit a correction to a model's probabilities, and audit it on held-out rows."""
    from calibound.auditing.wording import gate_failure
    from calibound.repairing.certifying import fit_and_certify
    from calibound.repairing.storage import save_model
    from calibound.tables.reader import Dialect, read_table

    options.once("label", label)
    options.once("score", score)
    options.check_gate(tolerance, strict=strict)
    request = Request(
        score=score[0],
        groups=group or [],
        features=feature or [],
        bands=options.read_bands(bands),
        person=options.once("person", person),
        holdout=holdout,
        seed=seed,
        settings=Settings(
            positive=positive,
            delta=delta,
            tolerance=tolerance,
            drop_missing=drop_missing,
            missing_group=missing_group,
            case_sensitive=case_sensitive,
            probabilities=True,
        ),
    )
    options.check_destination("--output", output, file)
    if output.suffix.lower() != ".json":
        raise InputError(naming("`output` stores the repair as JSON. End its name with .json."))
    table = read_table(file, [], [label[0], *request.names], Dialect(sheet, encoding, decimal))
    outcome = fit_and_certify(table, label[0], request)
    outcome = replace(outcome, notes=tuple(map(as_flags, outcome.notes)))
    save_model(output, outcome.model, outcome.after.to_dict() if outcome.after else None)
    show(form, table=repr(outcome), data=outcome.to_dict(), rows=outcome.to_rows())
    if form is Format.CSV:
        print(outcome.terms(), file=sys.stderr)
    if outcome.after:
        fail_if(gate_failure(outcome.after.audit, strict=strict))
