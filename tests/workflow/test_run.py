"""The workflow as users start it, and what it repeats when something changes."""

import getpass
import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from workflow_harness import ERRORS, ROOT, Workflow

from calibound.data.catalog import RAW_FILES

MODELS = ["linear_svm", "rbf_svm", "relu_net"]


def test_a_small_study_from_raw_files_to_the_report(tmp_path, raw_data):
    data = shutil.copytree(raw_data, tmp_path / "données brutes")
    workflow = Workflow(tmp_path / "l'étude à moi", data, models=MODELS)
    results = workflow.folder / "results"
    output = workflow.run(target=None)
    assert f"Figures: {results / 'figures'}" in output
    assert "celeba=FOLDER" in output
    assert (results / "figures/figure2.png").read_bytes().startswith(b"\x89PNG")
    assert b"/Subtype /Image" not in (results / "figures/figure2.pdf").read_bytes()
    assert (results / "report.pdf").read_bytes().startswith(b"%PDF")

    errors = pd.read_csv(workflow.folder / ERRORS)
    assert len(errors) == 3 * 4 * 2 * 4
    tested = errors.groupby(["model", "z1", "z2", "repeat", "group"])[["n", "positives"]].sum()
    for (_, z1, z2, _, group), n in tested["n"].items():
        assert n == {"Male": 5819 - z1, "Female": 1395 - z2}[group]
    assert (tested["positives"].unstack("model").nunique(axis=1) == 1).all()  # the same splits
    np.testing.assert_allclose(errors.error, errors.predicted - errors.positives / errors.n)
    fits = pd.read_csv(results / "tables/fits.csv")
    assert (fits.groupby("model")["accuracy"].mean() > 0.55).all()

    text = (results / "provenance.json").read_text()
    provenance = json.loads(text)
    name = "compas-scores-two-years.csv"
    assert provenance["datasets"]["compas"]["checksums"] == {name: RAW_FILES[name].sha256}
    assert (provenance["config"]["repeats"], provenance["fits"]) == (2, 24)
    assert provenance["trained_on"][0]["versions"]["numpy"] == np.__version__
    assert '"/' not in text
    assert f'"{getpass.getuser()}"' not in text

    workflow.environment["CALIBOUND_DATA"] = str(raw_data)
    assert "Nothing to be done" in workflow.run(target=None)
    workflow.run("--report", "report.html", target=None)
    assert "figure2.png" in (workflow.folder / "report.html").read_text()

    other = Workflow(tmp_path / "other", raw_data, models=MODELS, splits_per_job=3)
    other.command[-1] = ROOT / "workflow/Snakefile"
    other.run("--cores", "1", "--directory", "elsewhere")
    assert (other.folder / "elsewhere" / ERRORS).read_bytes() == workflow.errors


def test_more_repeats_and_models_keep_finished_shards(workflow, undisturbed):
    workflow.configure(repeats=1, splits_per_job=3)
    workflow.run()
    first, one_repeat = workflow.shards, workflow.errors
    workflow.configure(repeats=2, splits_per_job=100, models=["linear_svm", "puppet"])
    workflow.run()
    grown = workflow.shards
    assert first.items() < grown.items()
    assert [path.name for path in grown] == ["0-2.json", "3-3.json", "4-7.json", "0-7.json"]
    assert workflow.errors == undisturbed + undisturbed.partition(b"\n")[2]

    # Going back needs no training, and no memory of the earlier runs.
    shutil.rmtree(workflow.folder / ".snakemake")
    workflow.configure(repeats=1, splits_per_job=3, models=["linear_svm"])
    workflow.run()
    assert (workflow.shards, workflow.errors) == (grown, one_repeat)


def test_an_edit_repeats_only_what_it_can_change(workflow, tmp_path):
    copy = tmp_path / "checkout"
    for part in "src", "config", "envs", "paper", "workflow":
        shutil.copytree(ROOT / part, copy / part)
    workflow.command = [sys.executable, "-m", "snakemake", "-s", copy / "workflow/Snakefile"]
    workflow.configure(models=["linear_svm", "rbf_svm"])
    figure = "results/figures/figure2.png"
    workflow.run(target=figure)

    def planned_after_editing(name):
        with (copy / "src/calibound" / name).open("a") as source:
            source.write("\nEDITED = True\n")
        return workflow.run("--dry-run", target=figure)

    plan = planned_after_editing("plots/scatter.py")
    assert "Drawing figure2" in plan
    assert "Training" not in plan
    plan = planned_after_editing("models/_kernels/smo.py")
    assert "Training compas_sex.rbf_svm" in plan
    assert "Training compas_sex.linear_svm" not in plan


def test_a_mistake_stops_the_run_with_one_message(workflow):
    workflow.use_calibound()
    process = workflow.start("--config", "repeat=3")
    output = workflow.finish(process, succeeds=False)
    assert "Error: Unknown configuration key 'repeat'. Did you mean 'repeats'?" in output
    assert "Traceback" not in output
    assert process.returncode == 2
    assert not (workflow.folder / "results").exists()


def test_a_missing_raw_file_is_named_on_the_terminal(workflow, tmp_path):
    workflow.environment["CALIBOUND_DATA"] = str(tmp_path)
    assert f"put it at {tmp_path}/compas-scores-two-years.csv" in workflow.run(succeeds=False)


def test_as_a_module_of_another_workflow(workflow, undisturbed):
    (workflow.folder / "Snakefile").write_text(f"""
module study:
    snakefile: {str(ROOT / "workflow/Snakefile")!r}
    config: config
    prefix: "inner"

use rule * from study as study_*
""")
    workflow.command = [sys.executable, "-m", "snakemake"]
    workflow.run(target="inner/results/figures/figure2.pdf")
    assert (workflow.folder / "inner" / ERRORS).read_bytes() == undisturbed
    assert "inner/results/report.pdf" in workflow.run("--dry-run", target="study_all")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"a: [", "not valid YAML"), (b"\xff\xfea\0", "not UTF-8")],
)
def test_a_bad_configuration_file_gets_one_message(workflow, content, cause):
    if content:
        (workflow.folder / "bad.yaml").write_bytes(content)
    workflow.use_calibound()
    (line,) = workflow.run("--configfile", "bad.yaml", succeeds=False).splitlines()
    assert cause in line
    assert "bad.yaml" in line
