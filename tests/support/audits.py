"""Ways to run an audit, as fixtures."""

import json

import pytest

COLUMNS = ["--label", "y", "--prediction", "pred", "--group", "g"]


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def audited(cli):
    """Return the JSON of a successful audit. The columns are y, pred and g unless given."""

    def run(path, *options, columns=COLUMNS):
        done = cli("audit", path, *columns, *options, "--format", "json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    return run


@pytest.fixture
def refused(cli):
    """Return the message of an audit that exits 2 and prints no result."""

    def run(path, *options, columns=COLUMNS):
        done = cli("audit", path, *columns, *options)
        assert (done.code, done.out) == (2, "")
        return done.err

    return run
