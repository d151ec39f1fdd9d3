"""Generated files are current, and rules say what a cluster needs to know."""

import re
import runpy
import tomllib

import pytest
from packaging.requirements import Requirement
from workflow_harness import ROOT

GENERATE = runpy.run_path(str(ROOT / "scripts/generate.py"))
PINS = dict(
    line.split("==")
    for path in ROOT.glob("envs/requirements*.txt")
    for line in path.read_text().splitlines()[1:]
)


def stale(files):
    return [name for name, text in files.items() if (ROOT / name).read_text() != text]


def test_the_schema_and_key_tables_are_current():
    assert not stale(GENERATE["configuration"]()), "run make generated"


def test_the_environments_are_current():
    pytest.importorskip("torchvision", reason="reads the metadata of the celeba extra")
    assert not stale(GENERATE["environments"](PINS.__getitem__)), "run make generated"


def test_the_pins_satisfy_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for lines in project["dependencies"], *project["optional-dependencies"].values():
        for wanted in map(Requirement, lines):
            assert wanted.name == "pip" or PINS[wanted.name] in wanted.specifier


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/rules/*.smk")), ids=lambda p: p.name)
def test_every_rule_has_a_docstring_threads_memory_and_time(path):
    for rule in re.split(r"^rule ", path.read_text(), flags=re.MULTILINE)[1:]:
        name, body = rule.split(":\n", 1)
        assert body.startswith('    """'), name
        assert all(word in body for word in ("threads:", "mem_mb=", "runtime=")), name
