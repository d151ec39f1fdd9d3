"""Run the real workflow on a study small enough for a test."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ERRORS = "results/tables/errors.csv"
SMALL = {
    "experiments": ["compas_sex"],
    "models": ["linear_svm"],
    "repeats": 2,
    "sources": ["local"],
    "definitions": {
        "experiments": {"compas_sex": {"sizes": [20, 80], "window": None}},
        "models": {"puppet": {"estimator": "puppet.Puppet"}},
    },
}
# A linear SVM that a test steers by making files in the working directory.
PUPPET = """
import os, signal, time
from dataclasses import dataclass
from pathlib import Path
from threadpoolctl import threadpool_info
from calibound.models.linear_svm import LinearSVM


@dataclass(kw_only=True, eq=False)
class Puppet(LinearSVM):
    device: str = "cpu"

    def _fit(self, X, positive):
        threads = max(pool["num_threads"] for pool in threadpool_info())
        Path(f"started-{os.environ.get('SLURM_JOB_ID', os.getpid())}").write_text(str(threads))
        Path(f"gpu-{os.environ.get('CUDA_VISIBLE_DEVICES')}").touch()
        deadline = time.monotonic() + 240
        while Path("hold").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        if Path("die-while-writing").exists():
            os.fsync = lambda file: (os.ftruncate(file, 50), os.kill(os.getpid(), signal.SIGKILL))
        super()._fit(X, positive)
"""


class Workflow:
    """A working directory, and a way to run Snakemake in it."""

    def __init__(self, folder, data, **settings):
        self.folder = folder
        self.command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
        self.prefix = []
        self.environment = os.environ | {"CALIBOUND_DATA": str(data)}
        self.settings = dict(SMALL)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "puppet.py").write_text(PUPPET)
        self.configure(**settings)

    def configure(self, **settings):
        self.settings |= settings
        (self.folder / "study.yaml").write_text(yaml.safe_dump(self.settings))

    def start(self, *arguments, target=ERRORS):
        targets = [target] if target else []
        command = [*self.prefix, *self.command, *targets, "--configfile", "study.yaml"]
        with (self.folder / "output.txt").open("w") as output:
            return subprocess.Popen(
                [*command, "--cores", "2", *arguments],
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
                # A test run in the background inherits, and would pass on, an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def finish(self, process, *, succeeds=True):
        try:
            code = process.wait(timeout=600)
        finally:
            process.kill()
        output = (self.folder / "output.txt").read_text()
        assert (code == 0) == succeeds, output
        return output

    def run(self, *arguments, succeeds=True, **options):
        return self.finish(self.start(*arguments, **options), succeeds=succeeds)

    def use_calibound(self, python=sys.executable, *options):
        self.command = [python, "-m", "calibound", "reproduce", *options]

    @property
    def errors(self):
        """errors.csv, with the puppet called by the name of the model that it is."""
        return (self.folder / ERRORS).read_bytes().replace(b",puppet,", b",linear_svm,")

    @property
    def shards(self):
        paths = (self.folder / "results/work/shards").rglob("[0-9]*.json")
        return {path: path.stat().st_mtime_ns for path in sorted(paths)}

    @property
    def started(self):
        """The process or SLURM numbers of the puppet's jobs."""
        return sorted(path.name.partition("-")[2] for path in self.folder.glob("started-*"))


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def with_mounts(script, *arguments):
    """Give a command prefix that runs `script` in a mount namespace of the command's own."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*unshare, "true"]):
        pytest.skip("needs Linux mount namespaces")
    return [
        *unshare,
        "sh",
        "-c",
        f'{script} && shift {len(arguments)} && exec "$@"',
        "-",
        *arguments,
    ]
