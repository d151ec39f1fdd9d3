import pytest
from workflow_harness import Workflow


@pytest.fixture
def workflow(tmp_path, raw_data):
    return Workflow(tmp_path / "run", raw_data)


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, raw_data):
    """The small study's errors.csv, from a plain run on one core."""
    plain = Workflow(tmp_path_factory.mktemp("plain"), raw_data)
    plain.run("--cores", "1")
    return plain.errors
