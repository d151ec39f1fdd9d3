"""The workflow inside a user's own: as a module, with a rule added, and deployed."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from workflow_harness import ERRORS, ROOT

PAGE = (ROOT / "docs/extending.md").read_text()


@pytest.fixture(autouse=True)
def own_snakefile(workflow):
    workflow.command = [sys.executable, "-m", "snakemake"]


def test_a_module_with_a_prefix_can_be_extended(workflow, undisturbed):
    (workflow.folder / "Snakefile").write_text(f"""
module study:
    snakefile: {str(ROOT / "workflow/Snakefile")!r}
    config: config
    prefix: "inner"

use rule * from study as study_*
""")
    workflow.configure(repeats=1, splits_per_job=3)
    workflow.run(target=f"inner/{ERRORS}")
    workflow.configure(repeats=2, splits_per_job=5)
    output = workflow.run(target="inner/results/figures/figure2.pdf")
    assert output.count("Training compas_sex") == 1
    assert (workflow.folder / "inner" / ERRORS).read_bytes() == undisturbed
    assert not (workflow.folder / "results").exists()
    assert "inner/results/report.pdf" in workflow.run("--dry-run", target="study_all")


def test_the_manuals_own_key_and_rule(workflow):
    snakefile = re.search(r"```snakemake\n# Snakefile\n(.*?)```", PAGE, re.DOTALL)[1]
    (workflow.folder / "Snakefile").write_text(snakefile.replace("path/to/calibound", str(ROOT)))
    workflow.configure(**yaml.safe_load(re.search(r"```yaml\n(custom:.*?)```", PAGE, re.DOTALL)[1]))
    workflow.run(target=None)
    found = (workflow.folder / "results/large-categories-seed0.csv").read_text().splitlines()
    assert 1 < len(found) < len(workflow.errors.splitlines())
    workflow.configure(custom={"least_rows": 1})
    assert "Gathering" not in workflow.run("--dry-run", target=None)


def test_the_layout_that_snakedeploy_writes(workflow, undisturbed, tmp_path):
    repository = tmp_path / "github/someone/calibound"  # snakedeploy clones what names a host
    for part in "config", "envs", "workflow":
        shutil.copytree(ROOT / part, repository / part)
    (repository / "profiles").symlink_to("workflow/profiles")
    git = "git -c user.name=test -c user.email=test@example.invalid"
    subprocess.run(
        f"{git} init -qb main && git add . && {git} commit -qm.",
        shell=True,
        cwd=repository,
        check=True,
    )
    deploy = [Path(sys.executable).with_name("snakedeploy"), "deploy-workflow", "--branch=main"]
    subprocess.run([*deploy, repository.as_uri(), workflow.folder], check=True)
    snakefile = workflow.folder / "workflow/Snakefile"
    written = snakefile.read_text()
    hosted = 'github("someone/calibound", path="workflow/Snakefile", branch="main")'
    assert hosted in written
    local = f'gitfile("{repository}", path="workflow/Snakefile", ref="main")'
    snakefile.write_text(written.replace(hosted, local))
    workflow.run(target=None)
    assert workflow.errors == undisturbed
    assert (workflow.folder / "results/report.pdf").exists()
