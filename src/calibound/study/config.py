"""The one definition of the configuration. The JSON schema and the key tables are made from it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    model_validator,
)

from calibound.data.celeba.settings import EmbeddingSettings
from calibound.data.description import Description
from calibound.data.download import Source
from calibound.data.own_table import OwnTable
from calibound.data.section import Section
from calibound.errors import suggest

CELEBA, CELEBA_EXPERIMENT = "celeba", "celeba_sex"


def _as_list(value: Any) -> Any:
    """Let `--config models=a,b` stand for a list."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _distinct(values: Any) -> Any:
    for value in values:
        if values.count(value) > 1:
            raise ValueError(f"{value!r} is listed twice")
    return values


def _or_none(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() in ("", "none", "null") else value


def _literal(value: Any) -> Any:
    """Undo what `--config` does to nested values, and YAML to 1e-3: both leave strings."""
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if not isinstance(value, str):
        return value
    for number in int, float:
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False, "null": None}.get(value.lower(), value)


_LIST = BeforeValidator(_as_list), AfterValidator(_distinct)
_OPTIONAL = BeforeValidator(_or_none)
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=60)]
Names = Annotated[list[str], *_LIST]


class Experiment(Section):
    """Two groups of a dataset, and how many rows of each to train on."""

    dataset: str = Field(
        description="`adult`, `compas`, `compas_screened`, `celeba` or a name in `datasets`."
    )
    attribute: str = Field(description="The column that defines the groups.")
    groups: Annotated[tuple[str, str], *_LIST] = Field(
        description="Group 1 and group 2. Rows in neither always train."
    )
    sizes: Annotated[list[PositiveInt], *_LIST] = Field(
        min_length=1, description="Training rows per group. Each ordered pair is a cell."
    )
    window: tuple[PositiveInt, PositiveInt] | None = Field(
        default=None,
        description="The least and most training rows of a plotted cell. Unset: all cells.",
    )
    models: Names | None = Field(default=None, description="The models it can use. Unset: all.")
    targets: Names | None = Field(
        default=None,
        min_length=1,
        description="The labels to predict. Unset: the dataset's only one.",
    )
    standardize: bool = Field(
        default=False, description="Scale numeric columns by the training rows' mean and deviation."
    )
    figure: Name | None = Field(
        default=None, description="The figure's file name. Unset: the experiment's."
    )

    def others(self, dataset: Description) -> int:
        """Count the rows in neither group."""
        return dataset.rows - sum(dataset.counts[self.attribute][group] for group in self.groups)

    def shows(self, train_size: int) -> bool:
        """Say whether a training size lies in the window, whose ends are included."""
        return self.window is None or self.window[0] <= train_size <= self.window[1]

    def cells(self, others: int, *, plotted: bool = True) -> list[tuple[int, int]]:
        """List the cells in the window, or outside it, given the rows in neither group."""
        sizes = sorted(self.sizes)
        return [(a, b) for a, b in product(sizes, sizes) if self.shows(a + b + others) == plotted]


class Model(Section):
    """A classifier with scikit-learn's `fit` and `predict`."""

    estimator: str = Field(description="Its import path, as `sklearn.svm.SVC`.")
    parameters: dict[str, Annotated[Any, BeforeValidator(_literal)]] = Field(
        default={},
        description="Its keyword arguments. Each split sets `random_state` unless given here.",
    )
    title: str | None = Field(default=None, description="Its name in figures. Unset: its key.")
    embedding_estimator: str | None = Field(
        default=None, description="The class that takes the place of `estimator` on embeddings."
    )
    accelerated: bool = Field(
        default=False,
        description="Whether `embedding_estimator` takes `device` and `precision`, to use a GPU.",
    )
    bounds: dict[Name, str] = Field(
        default={},
        exclude_if=lambda bounds: not bounds,
        description="Base bounds of your own for its class, as `NAME: import path`. They join "
        "the table and figure `bounds`.",
    )

    def estimator_on(self, kind: str) -> str:
        """Name the class that is trained on a dataset of this kind."""
        return (kind == "embedding" and self.embedding_estimator) or self.estimator


class Definitions(Section):
    """What `experiments` and `models` can select."""

    experiments: dict[Name, Experiment] = Field(default={}, description="Experiments by name.")
    models: dict[Name, Model] = Field(default={}, description="Classifiers by name.")
    datasets: dict[Name, OwnTable] = Field(default={}, description="Your own tables by name.")


class Config(Section):
    """The settings of a run."""

    experiments: Names = Field(
        default=["adult_sex", "compas_sex", "adult_race", "compas_race"],
        description="Which defined experiments run.",
    )
    models: Names = Field(
        default=["linear_svm", "rbf_svm", "relu_net"],
        min_length=1,
        description="Which defined models run, where the experiment uses them.",
    )
    repeats: PositiveInt = Field(default=25, description="Splits per cell.")
    seed: int = Field(default=0, ge=0, description="The root of all randomness.")
    grid: Literal["plotted", "full"] = Field(
        default="plotted", description="`full` also trains the cells outside the window."
    )
    splits_per_job: Annotated[PositiveInt | None, _OPTIONAL] = Field(
        default=None,
        description="Unset: 125 on tables, 4 on embeddings. It changes no result, except by "
        "rounding on a GPU, where a job trains its networks together.",
    )
    data: Annotated[str | None, _OPTIONAL] = Field(
        default_factory=lambda: os.environ.get("CALIBOUND_DATA") or None,
        description="A folder of raw files. Unset: `$CALIBOUND_DATA`.",
    )
    sources: Annotated[list[Source], *_LIST] = Field(
        default=["local", "publisher", "mirror"],
        min_length=1,
        description="Where raw files may come from, in order.",
    )
    celeba: Annotated[str | None, _OPTIONAL] = Field(
        default=None, description="A CelebA folder, or `download`. Adds `celeba_sex`."
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = Field(
        default="auto", description="Where torch computes, for CelebA."
    )
    gpu: bool = Field(
        default=True, description="Whether CelebA's embedding and network ask a cluster for a GPU."
    )
    embedding: EmbeddingSettings = Field(
        default=EmbeddingSettings(), description="How CelebA's images become features."
    )
    definitions: Definitions = Field(
        default=Definitions(), description="Experiments, models and tables, added to the paper's."
    )
    custom: dict[str, Any] = Field(
        default={},
        exclude_if=lambda custom: not custom,
        description="Keys for rules of your own. calibound does not read them.",
    )

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        defined = self.definitions
        _require_defined("experiment", self.experiments, defined.experiments)
        _require_defined("model", self.models, defined.models)
        if not self.selected():
            raise ValueError("experiments is empty. Name at least one.")
        for name, experiment in self.selected().items():
            _require_defined("model", experiment.models or [], defined.models)
            if not self.models_of(name):
                raise ValueError(
                    f"{name} uses only the models {experiment.models}. Select one in 'models'."
                )
        return self

    def selected(self) -> dict[str, Experiment]:
        """Return the experiments that run, by name."""
        defined = self.definitions.experiments
        chosen = {name: defined[name] for name in self.experiments}
        if self.celeba and all(experiment.dataset != CELEBA for experiment in chosen.values()):
            chosen[CELEBA_EXPERIMENT] = defined[CELEBA_EXPERIMENT]
        return chosen

    def models_of(self, experiment: str) -> list[str]:
        """Name the selected models that an experiment uses."""
        usable = self.definitions.experiments[experiment].models
        return [model for model in self.models if usable is None or model in usable]

    def figure_of(self, experiment: str) -> str:
        """Name an experiment's figure, without folder or suffix."""
        return self.definitions.experiments[experiment].figure or experiment

    def title_of(self, model: str) -> str:
        """Name a model in words."""
        return self.definitions.models[model].title or model


def _require_defined(kind: str, names: list[str], defined: Mapping[str, object]) -> None:
    for name in names:
        if name not in defined:
            raise ValueError(f"Unknown {kind} {name!r}. {suggest(name, defined)}")
