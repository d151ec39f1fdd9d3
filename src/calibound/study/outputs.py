"""The tables and figures that are made from a finished run.

The workflow's rules, `calibound step outputs`, `calibound redraw` and the report all read
`OUTPUTS`. A new table or figure is a function and an entry. The Snakefile imports this module, so
functions are named as "MODULE:FUNCTION", and imported when they are called.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from calibound.data.catalog import EMBEDDED
from calibound.errors import InputError
from calibound.files import write_text
from calibound.progress import say
from calibound.study.config import Config

if TYPE_CHECKING:
    import pandas as pd

    from calibound.study.results import Run


class Rule(NamedTuple):
    """A job of the workflow, which computes the tables that name it."""

    name: str
    message: str
    heavy: bool = False  # a cluster runs it, and `redraw` takes its tables as they are
    refits: bool = False  # it needs the prepared datasets, and its functions take the study's tasks


_TABLES = Rule("tables", "Computing tables from the run")


@dataclass(frozen=True)
class Output:
    """A table, a figure, or a table and its figure, with what the reports say of it.

    Attributes:
        name: That of its table and its figure.
        section: Its heading in Snakemake's report, and in the PDF unless paper/ places it.
        applies: Gives the experiments that it is about. Without any, it is not made.
        caption: Plain text.
        compute: Takes the run. It returns the table, or all of `several` by name.
        draw: Takes the run; then the experiment if `each`, or else its table if it has one; then
            the files to write.
        each: Whether every experiment gets a figure of its own name, under `folder`.
        reads: The tables of earlier entries that its functions use.
    """

    name: str
    section: str
    applies: Callable[[Config], Collection[str]]
    caption: str
    compute: str = ""
    several: tuple[str, ...] = ()
    rule: Rule = _TABLES
    draw: str = ""
    each: bool = False
    folder: str = ""
    reads: tuple[str, ...] = ()

    @property
    def tables(self) -> tuple[str, ...]:
        """The names of its tables."""
        return self.several or (self.name,) * bool(self.compute)

    @property
    def painter(self) -> str:
        """The rule that draws it. A figure that reads no computed table need not wait for one."""
        return "draw_tables" if self.tables or self.reads else "draw_experiments"

    def figures(self, config: Config) -> dict[str, str]:
        """Name its figures without a suffix, by experiment or else by its own name."""
        if self.each:
            return {name: self.folder + config.figure_of(name) for name in self.applies(config)}
        return {self.name: self.name} if self.draw else {}

    def compute_tables(self, run: Run, *work: Any) -> dict[str, str]:
        """Compute its tables, which `run.table` gives from then on. Return each as CSV."""
        found = function_named(self.compute)(run, *work)
        tables = found if self.several else {self.name: found}
        return {name: run.keep(name, tables[name]) for name in self.tables}

    def write_tables(self, run: Run, folder: Path, *work: Any) -> None:
        """Compute its tables into a folder."""
        for name, text in self.compute_tables(run, *work).items():
            write_text(folder / f"{name}.csv", text)

    def write_figures(self, run: Run, folder: Path) -> None:
        """Draw its figures into a folder, as PDF and PNG."""
        table = [table_of(run, self.name)] if self.name in self.tables else []
        for experiment, figure in self.figures(run.config).items():
            say(f"Drawing {figure}")
            paths = (folder / f"{figure}.{kind}" for kind in ("pdf", "png"))
            function_named(self.draw)(run, *([experiment] if self.each else table), *paths)


def _repeated(config: Config) -> Collection[str]:
    """One repeat shows no dispersion."""
    return config.selected() if config.repeats > 1 else ()


def _on_tables(config: Config) -> Collection[str]:
    """Random labels are fitted to tables, by models that do not ask for the group."""
    return [
        name
        for name, experiment in config.selected().items()
        if experiment.dataset not in EMBEDDED
        if not all(config.definitions.models[m].pass_group for m in config.models_of(name))
    ]


def _plain_draws(config: Config) -> Collection[str]:
    """Intervals need independent rows, and predicted labels."""
    return [name for name, e in config.populations().items() if not (e.shares or e.bins)]


_REFITTING = {"heavy": True, "refits": True}
_PROBE = Rule("probe", "Evaluating each model's bounds, and fitting random labels", **_REFITTING)
_GAP = (
    "Training rows are drawn with replacement from a table, so a model's true calibration error is "
    "its error on the whole table. The gap is the difference between that and the error on the "
    "drawn rows. The paper's Theorem 1 bounds the largest gap in a whole class, and this is one "
    "trained model's."
)

OUTPUTS = (
    Output(
        "scatter",
        "Experiments",
        Config.selected,
        "Calibration error against category frequency, with a panel per model and a dot per fit "
        "and category. The taller a cluster, the more the error depends on the split.",
        draw="plots.scatter:draw_experiment",
        each=True,
    ),
    Output(
        "logarithmic",
        "Experiments",
        Config.selected,
        "The same dots on a logarithmic axis, which spreads out the rare categories.",
        draw="plots.scatter:draw_logarithmic",
        each=True,
        folder="log/",
    ),
    Output(
        "claims",
        "Claims",
        Config.selected,
        "The verdicts on the paper's claims and the comparisons behind them, by sex and by race, "
        "unscaled and standardized. Rows marked 'stored' come from the runs that ship with "
        "calibound, and those marked 'added afterwards' were not planned in advance.",
        compute="study.analysis.claim_tables:claim_tables",
        several=(
            *("claims", "comparisons", "sensitivity"),
            *("accuracy", "slopes", "questions", "second_look"),
        ),
        rule=Rule("claims", "Testing the paper's claims"),
    ),
    Output(
        "convergence",
        "Convergence",
        _repeated,
        "Dispersion against a category's frequency. Where the dots of one colour follow the solid "
        "line, the two slopes agree. Where they form upright clumps, the line only joins different "
        "categories.",
        draw="plots.convergence:draw_convergence",
    ),
    Output(
        "bounds",
        "Bounds",
        Config.selected,
        "Above, what each bound promises beside the dispersion that we measured. A mark in the "
        "grey band is vacuous. Below, the rows that each bound asks for. The higher a mark lies "
        "above the black ones, which are the rows at hand, the further the bound is from saying "
        "anything.",
        compute="study.theory.bound_tables:bound_table",
        rule=_PROBE,
        draw="plots.theory:draw_bound_table",
    ),
    Output(
        "random_labels",
        "Bounds",
        _on_tables,
        "How well each model fits random labels. The class of all RBF classifiers stays near 1, "
        "far above the curve of the paper's Theorem 8. A trained model can lie below that curve, "
        "because it uses only a small part of its class.",
        compute="study.theory.refit:random_label_table",
        rule=_PROBE,
        draw="plots.theory:draw_random_labels",
    ),
    Output(
        "ground_truth",
        "Bounds",
        Config.selected,
        "The largest gap on simulated data, and the bounds on it. A sound bound lies above the "
        "measured curve, and one with the right rate runs parallel to it.",
        compute="study.theory.ground_truth:ground_truth",
        rule=Rule("ground_truth", "Measuring the bounds against known errors", heavy=True),
        draw="plots.theory:draw_ground_truth",
    ),
    Output(
        "population_bounds",
        "Population",
        Config.populations,
        "The rows that each bound asks for before it limits the gap.",
        compute="study.theory.bound_tables:population_bounds",
        rule=Rule("population_bounds", "Evaluating the bounds on the populations", **_REFITTING),
    ),
    Output(
        "population_claims",
        "Population",
        Config.populations,
        _GAP,
        compute="study.analysis.population:population_tables",
        several=tuple(f"population_{name}" for name in ("gaps", "needs", "claims", "comparisons")),
        reads=("population_bounds",),
    ),
    Output(
        "gaps",
        "Population",
        Config.populations,
        _GAP,
        draw="plots.population:draw_population",
        each=True,
        reads=("population_bounds",),
    ),
    Output(
        "training_intervals",
        "Bounds",
        _plain_draws,
        "Intervals from a linear model's own training rows. A sound interval encloses the dots. It "
        "starts to say something only when a category has many more rows than the model has "
        "weights.",
        compute="study.theory.training_intervals:training_interval_table",
        draw="plots.theory:draw_training_intervals",
        reads=("population_bounds",),
    ),
    Output(
        "worst_case_steps",
        "The worst classifier",
        Config.worst_case_stories,
        "From one trained model to Theorem 1, for the same groups and categories. The theorem is "
        "about every classifier in a class at once, and the worst one that a search finds gives a "
        "lower limit on the class's gap. Each arrow is a factor in the rows needed.",
        compute="study.analysis.worst_case:step_tables",
        several=("worst_case_curves", "worst_case_steps"),
        draw="plots.worst_case:draw_steps",
        each=True,
    ),
    Output(
        "worst_case_slopes",
        "The worst classifier",
        Config.worst_case_sweeps,
        "The slopes of the worst gap found, beside those of Theorem 1 and of our bound.",
        compute="study.analysis.worst_case:slope_table",
    ),
    Output(
        "worst_case_sweeps",
        "The worst classifier",
        lambda config: [
            name
            for name, experiment in config.worst_case_sweeps().items()
            if experiment.psi[1:] or name not in config.worst_case_stories()
        ],
        "How the worst gap found, a lower limit on the class's gap, moves with the terms of "
        "Theorem 1. A bound that has the right rate runs parallel to the dots.",
        draw="plots.worst_case:draw_sweeps",
        reads=("worst_case_slopes",),
    ),
)
# No experiment's figure may take one of these names.
OTHER_FIGURES = tuple(output.name for output in OUTPUTS if output.draw and not output.each)


def outputs_of(config: Config) -> list[Output]:
    """List the outputs that apply to a run, each after those that it reads."""
    return [output for output in OUTPUTS if output.applies(config)]


def available(run: Run) -> list[Output]:
    """List the outputs that a run has, or that take no heavy job to make."""
    found = outputs_of(run.config)
    return [o for o in found if not o.rule.heavy or run.table(o.tables[0]) is not None]


def table_of(run: Run, name: str) -> pd.DataFrame:
    """Read a table of the registry. Compute it if the run lacks it and that takes no heavy job."""
    output = next(output for output in OUTPUTS if name in output.tables)
    if run.table(name) is None and not output.rule.heavy:
        output.compute_tables(run)
    if (table := run.table(name)) is None:
        raise InputError(f"{run.folder} has no tables/{name}.csv. Run the workflow to make it.")
    return table


def check_folder(run: Run, folder: Path) -> None:
    """Refuse to write a run's outputs over those of another."""
    if (folder / "provenance.json").exists() and not folder.samefile(run.folder):
        raise InputError(
            f"{folder} holds another run, whose figures this would replace. Choose a new --output."
        )


def function_named(name: str) -> Any:
    """Import the function that an entry names."""
    module, function = name.split(":")
    return getattr(import_module(f"calibound.{module}"), function)
