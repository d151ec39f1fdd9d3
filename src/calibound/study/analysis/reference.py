"""The runs that ship with the package, and how experiments are recognised across runs."""

from calibound.data.catalog import EMBEDDED, TABLES
from calibound.files import bundled
from calibound.study.analysis.dispersion import Panel, panels
from calibound.study.config import Experiment
from calibound.study.results import Run, open_run
from calibound.text import spoken

REFERENCE = bundled("results/reference")


def stored_runs() -> list[Run]:
    """Open the reference run, then the runs in its folders, such as the standardized one."""
    paths = [*REFERENCE.glob("provenance.json"), *sorted(REFERENCE.glob("*/provenance.json"))]
    return [open_run(path.parent) for path in paths]


def stored_populations() -> list[Run]:
    """Open the stored runs that have population experiments, with the default ones first."""
    runs = [run for run in stored_runs() if run.has_population]
    return sorted(runs, key=lambda run: run.folder.name != "population")


def differing_keys(first: Experiment, second: Experiment) -> list[str]:
    """Name the keys that make two experiments draw or plot other splits."""
    ordered = "dataset", "attribute", "groups", "window", "design", "intersect", "bins"
    return [key for key in ordered if getattr(first, key) != getattr(second, key)] + [
        key
        for key in ("sizes", "targets", "evaluate", "shares", "psi", "columns")
        if set(getattr(first, key) or ()) != set(getattr(second, key) or ())
    ]


def same_splits(first: Experiment, second: Experiment) -> bool:
    """Say whether two experiments draw and plot the same splits, whatever they are called."""
    return not differing_keys(first, second)


def on_own_table(experiment: Experiment) -> bool:
    """Say whether an experiment's data are a user's, about which we planned and found nothing."""
    return experiment.dataset not in (*TABLES, *EMBEDDED)


def panels_of(run: Run, experiment: str) -> dict[str, Panel]:
    """Return the panels of an experiment's figure, by model."""
    return panels(run.plotted(experiment), run.config.definitions.experiments[experiment].groups)


def _words(dataset: str, experiment: Experiment) -> str:
    """Describe an experiment on the dataset of this title, as "Adult by sex"."""
    attribute = spoken(experiment.attribute)
    if experiment.design == "splits":
        return f"{dataset} by {attribute}" + ", standardized" * experiment.standardize
    return dataset + f", varying the mix by {attribute}" * bool(experiment.shares)


def experiment_title(run: Run, name: str) -> str:
    """Name an experiment in words, with as much as it takes to tell it from the run's others."""
    parts = {
        key: [
            _words(run.dataset(key).title, experiment),
            f", up to {max(experiment.sizes):,} rows" * (experiment.design == "population"),
            f" ({spoken(key)})",
        ]
        for key, experiment in run.config.running().items()
    }
    ours = parts.pop(name)
    enough = next(n for n in (1, 2, 3) if n == 3 or all(p[:n] != ours[:n] for p in parts.values()))
    mark = "some rows left out" if run.dataset(name).kind == "table" else "subset or stand-in"
    return "".join(ours[:enough]) + f" ({mark})" * bool(run.caveat(name))
