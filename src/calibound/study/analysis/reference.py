"""The runs that ship with the package, and how experiments are recognised across runs."""

from pathlib import Path

from calibound.files import bundled, fingerprint, sha256
from calibound.study.analysis.dispersion import Panel, panels
from calibound.study.config import Experiment
from calibound.study.results import Run, open_run

REFERENCE = bundled("results/reference")


def _provenances() -> list[Path]:
    return [*REFERENCE.glob("provenance.json"), *sorted(REFERENCE.glob("*/provenance.json"))]


def stored_runs() -> list[Run]:
    """Open the reference run, then the runs in its folders, such as the standardized one."""
    return [open_run(path.parent) for path in _provenances()]


def stored_digest() -> str:
    """Fingerprint the stored runs, so that what cites them is remade when they change."""
    return fingerprint([sha256(path) for path in _provenances()])


def differing_keys(first: Experiment, second: Experiment) -> list[str]:
    """Name the keys that make two experiments draw or plot other splits."""
    ordered = "dataset", "attribute", "groups", "window"
    return [key for key in ordered if getattr(first, key) != getattr(second, key)] + [
        key
        for key in ("sizes", "targets")
        if set(getattr(first, key) or ()) != set(getattr(second, key) or ())
    ]


def same_splits(first: Experiment, second: Experiment) -> bool:
    """Say whether two experiments draw and plot the same splits, whatever they are called."""
    return not differing_keys(first, second)


def panels_of(run: Run, experiment: str) -> dict[str, Panel]:
    """Return the panels of an experiment's figure, by model."""
    return panels(run.plotted(experiment), run.config.definitions.experiments[experiment].groups)


def experiment_title(run: Run, name: str) -> str:
    """Name an experiment in words, or by its key where those would fit two experiments."""
    titles = {
        key: f"{run.dataset(key).title} by {experiment.attribute}"
        + ", standardized" * experiment.standardize
        for key, experiment in run.config.selected().items()
    }
    title = titles[name] if list(titles.values()).count(titles[name]) == 1 else name
    return title + " (subset or stand-in)" * bool(run.caveat(name))
