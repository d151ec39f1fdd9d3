import numpy as np
import pytest

from calibound.data.catalog import TABLES


@pytest.fixture(scope="session")
def sample(raw_data):
    """Return dense training rows, their labels and test rows of a real table."""
    loaded = {}

    def draw(name, size, *, standardize=False):
        if name not in loaded:
            loaded[name] = TABLES[name].load(raw_data / file.name for file in TABLES[name].files)
        dataset = loaded[name]
        (y,) = dataset.targets.values()
        rows = np.random.RandomState(size).permutation(len(y))[: size + 5000]
        X = dataset.features[rows].toarray()
        if standardize:
            numbers = X[:, : dataset.numeric]
            numbers[:] = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
        return X[:size], y[rows[:size]], X[size:]

    return draw
