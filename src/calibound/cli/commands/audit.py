"""`calibound audit`"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from calibound.auditing.settings import Settings
from calibound.cli import table_options as options
from calibound.cli.numbers import real_option, whole_option
from calibound.cli.output import Format, as_csv, as_json, emit, fail_if
from calibound.errors import InputError, as_flags
from calibound.text import quoted

_SUFFIXES = {".txt": Format.TABLE, ".json": Format.JSON, ".csv": Format.CSV}


def main(
    file: options.File,
    label: options.Label,
    group: options.Groups = None,
    feature: options.Features = None,
    prediction: options.Prediction = None,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="The column of scores; with no rule, probabilities."),
    ] = None,
    class_score: options.ClassScores = None,
    threshold: options.Threshold = None,
    bins: Annotated[
        int | None, whole_option("Judge probabilities bin by bin, in B bins.", metavar="B")
    ] = None,
    intersect: options.Intersect = False,
    positive: options.Positive = None,
    positive_prediction: options.PositivePrediction = None,
    delta: Annotated[
        float, real_option("The chance that any interval misses.", metavar="D")
    ] = 0.05,
    pointwise: Annotated[
        bool, typer.Option("--pointwise", help="Let each interval hold alone, not all together.")
    ] = False,
    tolerance: options.Tolerance = None,
    ratio_tolerance: options.RatioTolerance = None,
    min_share: options.MinShare = None,
    weight: options.Weight = None,
    max_weight: options.MaxWeight = None,
    prevalence: options.Prevalence = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Another model's probabilities.")
    ] = None,
    time: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Dates; the recent periods decide.")
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="day, week, month (the default), quarter or year."),
    ] = None,
    gaps: Annotated[
        bool, typer.Option("--gaps", help="List every gap; in CSV, in place of the categories.")
    ] = False,
    form: Annotated[
        Format | None,
        typer.Option("--format", case_sensitive=False, help="By default, table or --output's."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write to a file; .html and .pdf give a report to send."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the result, as PDF, PNG or SVG.")
    ] = None,
    drop_missing: options.DropMissing = False,
    missing_group: options.MissingGroup = None,
    case_sensitive: options.CaseSensitive = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    equal_mass: Annotated[
        bool, typer.Option("--equal-mass", help="Give the bins equal rows, not equal widths.")
    ] = False,
    bands: options.Bands = None,
    person: options.Person = None,
    anytime: Annotated[
        bool, typer.Option("--anytime", help="Make intervals hold at every look as rows arrive.")
    ] = False,
    strict: options.Strict = None,
    multiclass: options.Multiclass = False,
    independent: options.Independent = False,
) -> None:
    """Measure a model's calibration in every group, how sure that is, and the rows still needed."""
    from calibound.auditing.api import measure
    from calibound.documents.text import as_text
    from calibound.samples.sample import read_sample
    from calibound.tables.reader import Dialect

    settings, roles = Settings.of(locals(), feature or ()), options.read_roles(locals())
    settings.check_output(prediction=bool(prediction), score=bool(score or class_score))
    settings.check_groups(roles.groups, score=bool(score or class_score))
    settings = settings.suited(roles)
    options.check_gate(tolerance, strict=strict)
    output = None if str(output) == "-" else output
    if output is not None:
        options.check_destination("--output", output, file, plot)
        form = form or (None if options.is_document(output) else _format_of(output))
    if plot is not None:
        from calibound.plots.audit import plot_audit
        from calibound.plots.style import check_plot_name

        options.check_destination("--plot", plot, file)
        check_plot_name(plot)

    result = measure(read_sample(file, roles, Dialect(sheet, encoding, decimal)), settings)
    result = replace(result, notes=tuple(map(as_flags, result.notes)))
    if output and form is None:
        result.save(output)
    elif form is Format.CSV:
        emit(as_csv(result.to_rows(gaps=gaps)), output)
        print(as_text([result.conventions()]), file=sys.stderr)
    elif form is Format.JSON:
        emit(as_json(result.to_dict()), output)
    else:
        emit(as_text(result.document(every_gap=gaps)), output)
    if plot is not None:
        plot_audit(result, plot)
    fail_if(result.failure(strict=strict is not False))


def _format_of(output: Path) -> Format:
    if output.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"The name {quoted(output.name)} does not say which format to write. "
            f"End it with {', '.join([*_SUFFIXES, *options.DOCUMENTS])}, or give --format."
        )
    return _SUFFIXES[output.suffix.lower()]
