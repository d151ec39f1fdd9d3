"""Fixtures that all tests share."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from calibound.cli import main
from calibound.data.catalog import RAW_FILES
from calibound.data.download import fetch
from calibound.study.training.compiled import share_compiled_code

pytest_plugins = ["audits", "simulated_faces", "simulated_gpus"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    share_compiled_code(config.cache.mkdir("numba"))


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `calibound ARGUMENTS` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def raw_data(request):
    """A folder with the real Adult and COMPAS files, from $CALIBOUND_DATA or else the mirror."""
    folder = request.config.cache.mkdir("raw")
    local = os.environ.get("CALIBOUND_DATA")
    for name, file in RAW_FILES.items():
        if not (folder / name).exists():
            fetch(file, folder / name, sources=["local", "mirror"], folder=local and Path(local))
    return folder
