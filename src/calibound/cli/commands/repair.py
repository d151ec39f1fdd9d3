"""`calibound repair`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from calibound.auditing.settings import HOLDOUT, Settings
from calibound.cli import table_options as options
from calibound.cli.numbers import real_option, whole_option
from calibound.cli.output import Format, FormatOption, fail_if, show
from calibound.errors import InputError, as_flags, naming
from calibound.text import quoted


def main(
    file: options.File,
    label: options.Label,
    output: Annotated[Path, typer.Option(metavar="REPAIR.json", help="Where to store the repair.")],
    score: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="The column of probabilities.")
    ] = None,
    class_score: options.ClassScores = None,
    points: Annotated[
        bool, typer.Option("--points", help="The score is any number: points, a grade or a logit.")
    ] = False,
    group: options.Groups = None,
    feature: options.Features = None,
    bands: options.Bands = None,
    holdout: Annotated[
        float, real_option("The share of rows to audit on; 0 fits on all.", metavar="SHARE")
    ] = HOLDOUT,
    tolerance: options.Tolerance = None,
    ratio_tolerance: options.RatioTolerance = None,
    min_share: options.MinShare = None,
    weight: options.Weight = None,
    max_weight: options.MaxWeight = None,
    prevalence: options.Prevalence = None,
    strict: options.Strict = None,
    delta: Annotated[float, real_option("The chance that any limit misses.", metavar="D")] = 0.05,
    person: options.Person = None,
    independent: options.Independent = False,
    seed: Annotated[int, whole_option("Chooses the held-out rows.")] = 0,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a report to send, as .html or .pdf.")
    ] = None,
    form: FormatOption = Format.TABLE,
    positive: options.Positive = None,
    drop_missing: options.DropMissing = False,
    missing_group: options.MissingGroup = None,
    case_sensitive: options.CaseSensitive = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
) -> None:
    """Fit a correction to a model's probabilities, and audit it on held-out rows."""
    from calibound.documents.text import as_text
    from calibound.repairing.certifying import Request, fit_and_certify
    from calibound.repairing.storage import Stored
    from calibound.samples.sample import read_sample
    from calibound.tables.reader import Dialect

    options.check_gate(tolerance, strict=strict)
    roles, settings = options.read_roles(locals()), Settings.of(locals(), feature or ())
    request = Request(roles, settings, holdout, seed, points)
    options.check_destination("--output", output, file)
    if output.suffix.lower() != ".json":
        raise InputError(naming("`output` stores the repair as JSON. End its name with .json."))
    if report:
        options.check_destination("--report", report, file, output)
        if not options.is_document(report):
            raise InputError(naming("`report` writes a document. End its name with .html or .pdf."))
    outcome = fit_and_certify(read_sample(file, roles, Dialect(sheet, encoding, decimal)), request)
    outcome = replace(outcome, notes=tuple(map(as_flags, outcome.notes)))
    failure = outcome.after.audit.failure(strict=strict is not False) if outcome.after else None
    if failure and output.exists():
        failure += f" {quoted(output)} was left as it was."
    else:
        inputs = {"labels": outcome.label.typed()}
        Stored(outcome.model, outcome.certificate(), request.options(), inputs).save(output)
    show(form, table=repr(outcome), data=outcome.to_dict(), rows=outcome.to_rows())
    if form is Format.CSV:
        print(as_text([outcome.terms()]), file=sys.stderr)
    if report:
        outcome.save(report)
    fail_if(failure)
