"""A configuration checked against its datasets, and broken into tasks."""

from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import BaseModel

from calibound.data.catalog import TABLES
from calibound.data.description import Description
from calibound.errors import InputError, suggest
from calibound.files import fingerprint
from calibound.models.registry import traits_of
from calibound.study.config import CELEBA, Config, Experiment
from calibound.study.tightness.own_bounds import own_bounds
from calibound.study.training.estimators import build_estimator
from calibound.study.training.fitting import training_code
from calibound.study.training.shards import plan_shards, shard_name
from calibound.study.training.tasks import Task

SPLITS_PER_JOB = {"table": 125, "embedding": 4}
THEORY = ("bounds", "random_labels", "ground_truth")  # each names a table and its figure
OTHER_FIGURES = ("convergence", *THEORY)


class Study(BaseModel, frozen=True):
    """What a run consists of. It is fixed before the first job starts."""

    config: Config
    datasets: dict[str, Description]
    tasks: list[Task]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file that the workflow wrote for a study."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValueError:
            raise InputError(f"{path} is damaged. Delete it and run again.") from None

    def folder_of(self, dataset: str) -> str:
        """Name the folder of a prepared dataset, which changes when the dataset does."""
        return f"{dataset}-{self.datasets[dataset].identity}"

    def others(self, experiment: str) -> int:
        """Count the rows in neither group."""
        defined = self.config.definitions.experiments[experiment]
        return defined.others(self.datasets[defined.dataset])

    def shards(self, root: Path, task: Task) -> dict[Path, range]:
        """Give the paths and split numbers of a task's shards, finished or not."""
        folder = root / self.folder_of(task.dataset) / task.key
        size = self.config.splits_per_job or SPLITS_PER_JOB[self.datasets[task.dataset].kind]
        ranges = plan_shards(folder, len(task.cells) * self.config.repeats, size)
        return {folder / shard_name(numbers): numbers for numbers in ranges}

    @cached_property
    def public(self) -> "Study":
        """The same study without local paths, which say who ran it and change no result."""
        settings = _without_paths(self.config.model_dump(mode="json")) | {
            "data": None,
            "custom": {},
        }
        if self.config.celeba not in (None, "download"):
            settings["celeba"] = "FOLDER"
        return Study(config=Config(**settings), datasets=self.datasets, tasks=self.tasks)

    @cached_property
    def key(self) -> str:
        """A fingerprint of the public study."""
        return fingerprint(self.public.model_dump(mode="json"))


def design_study(config: Config, work: Path | None = None, *, fetch: bool = False) -> Study:
    """Check every selected experiment against its data, and list the tasks.

    CelebA keeps the identity under which `work` knows it. Finding that may take a `fetch`.
    """
    if config.data and "local" in config.sources and not Path(config.data).is_dir():
        raise InputError(
            f"The data folder {config.data} does not exist. Correct 'data' or $CALIBOUND_DATA."
        )
    _check_figures(config)
    datasets: dict[str, Description] = {}
    tasks = []
    for name, experiment in config.selected().items():
        try:
            if experiment.dataset not in datasets:
                datasets[experiment.dataset] = _describe(config, experiment.dataset, work, fetch)
            _check(experiment, datasets[experiment.dataset])
            tasks += _tasks(config, name, datasets[experiment.dataset])
        except InputError as error:
            raise InputError(f"Experiment {name}: {error}") from error
    return Study(config=config, datasets=datasets, tasks=tasks)


def _describe(config: Config, dataset: str, work: Path | None, fetch: bool) -> Description:
    own = config.definitions.datasets
    if dataset in own and dataset in (*TABLES, CELEBA):
        raise InputError(f"The dataset name {dataset!r} is the paper's. Give your table another.")
    if dataset == CELEBA:
        if not config.celeba:
            raise InputError("It needs CelebA. Add --config celeba=FOLDER or celeba=download.")
        from calibound.data.celeba.source import describe

        sources = (config.sources, Path(config.data) if config.data else None) if fetch else None
        return describe(config.celeba, config.embedding, work, sources)
    tables = TABLES | own
    if dataset not in tables:
        raise InputError(f"Unknown dataset {dataset!r}. {suggest(dataset, [*tables, CELEBA])}")
    return tables[dataset].describe()


def _check_figures(config: Config) -> None:
    taken = set(OTHER_FIGURES)
    for name in config.selected():
        if (figure := config.figure_of(name)).lower() in taken:
            raise InputError(f"Experiment {name}: two figures are named {figure!r}. Set 'figure'.")
        taken.add(figure.lower())


def _check(experiment: Experiment, dataset: Description) -> None:
    def require(kind: str, name: str, known: dict[str, Any]) -> None:
        if name not in known:
            raise InputError(f"{dataset.title} has no {kind} {name!r}. {suggest(name, known)}")

    require("attribute", experiment.attribute, dataset.counts)
    for target in experiment.targets or []:
        require("target", target, dataset.targets)
    if experiment.targets is None and len(dataset.targets) > 1:
        raise InputError(f"Set 'targets' to some of: {', '.join(dataset.targets)}.")
    counts, largest = dataset.counts[experiment.attribute], max(experiment.sizes)
    for group in experiment.groups:
        require("group", group, counts)
        if largest >= counts[group]:
            raise InputError(
                f"The size {largest} is too large for the group {group!r}, which has "
                f"{counts[group]} rows. Keep sizes below that, so that rows are left to test on."
            )
    others = experiment.others(dataset)
    if not experiment.cells(others):
        totals = sorted({sum(cell) + others for cell in experiment.cells(others, plotted=False)})
        raise InputError(
            f"The window {list(experiment.window or ())} holds no cell. The training sizes, with "
            f"the {others} rows in neither group, are {', '.join(map(str, totals))}."
        )


def _tasks(config: Config, name: str, dataset: Description) -> list[Task]:
    """Make a task per model. Cells outside the window get their own, so `grid` discards nothing."""
    experiment = config.definitions.experiments[name]
    others = experiment.others(dataset)
    grids = [experiment.cells(others)]
    if config.grid == "full" and (rest := experiment.cells(others, plotted=False)):
        grids.append(rest)
    tasks = []
    for model in config.models_of(name):
        defined = config.definitions.models[model]
        estimator, parameters = defined.estimator_on(dataset.kind), defined.parameters
        if dataset.kind == "embedding" and defined.embedding_estimator and defined.accelerated:
            gains = not (traits := traits_of(estimator)) or traits.gpu_seconds
            hardware = {
                "device": config.device if gains else "cpu",
                "precision": config.embedding.precision,
            }
            parameters = hardware | parameters
        if defined.parameters or not traits_of(estimator):
            _check_estimator(estimator, parameters)
        own_bounds(config, model)
        tasks += [
            Task(
                experiment=name,
                model=model,
                dataset=experiment.dataset,
                dataset_identity=dataset.identity,
                attribute=experiment.attribute,
                groups=experiment.groups,
                cells=tuple(cells),
                targets=tuple(experiment.targets or dataset.targets),
                standardize=experiment.standardize,
                seed=config.seed,
                estimator=estimator,
                parameters=parameters,
                code=training_code(estimator),
            )
            for cells in grids
        ]
    return tasks


def _check_estimator(path: str, parameters: dict[str, Any]) -> None:
    estimator = build_estimator(path, parameters)
    if hasattr(estimator, "_parameter_constraints"):  # scikit-learn would wait until fit to check
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from error


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_paths(item) for key, item in value.items()}
    return (
        PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else value
    )
