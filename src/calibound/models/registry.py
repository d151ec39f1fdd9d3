"""What the workflow knows of calibound's own estimators, without importing one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    """How an estimator behaves as a job."""

    module: str
    name: str
    quick: bool = False  # its jobs are short, and so run last
    compiled: bool = False  # it may run Numba kernels
    seconds_per_value: float = 0  # on one core, for each row and column of embeddings


MODELS = {
    f"{traits.module}.{traits.name}": traits
    for traits in (
        Traits("calibound.models.linear_svm", "LinearSVM", quick=True),
        Traits("calibound.models.rbf_svm", "RbfSVM", quick=True, compiled=True),
        Traits("calibound.models.relu_net", "ReluNet", compiled=True),
        Traits("calibound.models.dense_svm", "DenseLinearSVM", quick=True, seconds_per_value=6e-8),
        Traits(
            "calibound.models.dense_net", "DenseReluNet", compiled=True, seconds_per_value=4.4e-6
        ),
    )
}


def traits_of(estimator: str) -> Traits | None:
    """Return the traits of the estimator at an import path, or None if it is not ours."""
    return MODELS.get(estimator.replace(":", "."))
