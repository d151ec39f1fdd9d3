"""The SLURM profile on the real two-node cluster of scripts/local-slurm.sh."""

import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from workflow_harness import ROOT, SMALL, wait_for

CLUSTER = [ROOT / "scripts/local-slurm.sh", "run"]
PROFILE = [
    *("--profile", ROOT / "workflow/profiles/slurm"),
    *("--slurm-init-seconds-before-status-checks", "2"),
    *("--seconds-between-status-checks", "2"),
    *("--default-resources", "slurm_account=root"),
]

pytestmark = pytest.mark.skipif(
    not Path(os.environ.get("LOCAL_SLURM_DIR", "/tmp/local-slurm"), "ctld.pid").exists(),
    reason="needs a cluster: as root, run scripts/local-slurm.sh start",
)


def slurm(*command):
    return subprocess.check_output([*CLUSTER, *command], text=True).split()


def accounts(jobs, field):
    return slurm("sacct", "--allocations", "-nP", "--jobs", ",".join(jobs), "--format", field)


def with_a_gpu(jobs):
    return [job for job in jobs if "TresPerJob=gres:gpu:1" in slurm("scontrol", "show", "job", job)]


@pytest.fixture(autouse=True)
def on_the_cluster(workflow):
    workflow.prefix = CLUSTER
    workflow.configure(models=["puppet"])
    yield
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    slurm("scancel", "--user=root")


def test_both_nodes_give_the_local_result_though_the_settings_change_meanwhile(
    workflow, undisturbed
):
    workflow.configure(splits_per_job=3)
    workflow.environment["OPENBLAS_NUM_THREADS"] = "2"
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
    process = workflow.start(*PROFILE)
    wait_for(lambda: len(slurm("squeue", "-h", "-o", "%i")) == 3)
    workflow.configure(seed=1, repeats=1, models=["no_such_model"])
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    workflow.finish(process)
    assert workflow.errors == undisturbed
    assert set(accounts(workflow.started, "NodeList")) == {"n1", "n2"}
    assert {path.read_text() for path in workflow.folder.glob("started-*")} == {"1"}  # threads
    assert not with_a_gpu(workflow.started)


def test_cancelled_and_timed_out_jobs_are_retried_with_more(workflow, undisturbed):
    workflow.configure(splits_per_job=4)
    (workflow.folder / "hold").touch()
    process = workflow.start(*PROFILE)
    wait_for(lambda: len(workflow.started) == 2)
    first = cancelled, late = workflow.started
    (minutes,), (memory,) = ({*accounts(first, field)} for field in ("TimelimitRaw", "ReqMem"))
    slurm("scancel", cancelled)
    slurm("scontrol", "update", f"JobId={late}", "EndTime=now+2")
    wait_for(lambda: accounts([late], "State") == ["TIMEOUT"])
    (workflow.folder / "hold").unlink()
    workflow.finish(process)
    assert workflow.errors == undisturbed
    assert accounts([cancelled], "State")[0] == "CANCELLED"
    retried = set(workflow.started) - set(first)
    assert accounts(retried, "TimelimitRaw") == [str(2 * int(minutes))] * 2
    assert accounts(retried, "ReqMem") == [f"{2 * int(memory.removesuffix('M'))}M"] * 2


def test_a_job_that_can_use_a_gpu_asks_for_one_unless_told_not_to(workflow):
    puppet = {"estimator": "puppet.Puppet", "parameters": {"device": "auto"}}
    workflow.configure(definitions=SMALL["definitions"] | {"models": {"puppet": puppet}})
    assert "train_gpu" not in workflow.run(*PROFILE, "--dry-run", "--config", "gpu=false")
    (workflow.folder / "hold").touch()
    process = workflow.start(*PROFILE)
    wait_for(lambda: workflow.started)
    job = slurm("scontrol", "show", "job", *workflow.started)
    (workflow.folder / "hold").unlink()
    workflow.finish(process)
    assert {"TresPerJob=gres:gpu:1", "NodeList=n2"} <= set(job)


def test_celeba_is_embedded_and_trained_in_jobs_that_ask_for_the_gpu(
    workflow, make_faces, tiny_weights
):
    workflow.configure(
        experiments=["celeba_sex"],
        models=["linear_svm", "relu_net"],
        repeats=1,
        celeba=str(make_faces(120).write(workflow.folder / "faces")),
        embedding={"backbone": "resnet18", "weights": str(tiny_weights), "images_per_job": 100},
        definitions={
            "experiments": {"celeba_sex": {"sizes": [10, 30], "window": [40, 40]}},
            "models": {"relu_net": {"parameters": {"hidden_units": 50}}},
        },
    )
    output = workflow.run(*PROFILE)
    assert pd.read_csv(workflow.folder / "results/tables/fits.csv")["accuracy"].min() > 0.8
    jobs = re.findall(r"SLURM jobid (\d+)", output)
    assert len(jobs) == 5  # the check, two embeddings and two models
    assert with_a_gpu(jobs) == jobs[1:]
