"""Compare the CPU time of a first `make quick` with that of another commit.

    python benchmarks/quick.py COMMIT [--rounds 3] [--config "sources=[local]"]

Each round runs both commits in turn, from fresh clones with nothing compiled, and with the packages
that are installed. The time is that of Snakemake and all its jobs.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def first_run(commit, config):
    """Return the CPU seconds and the elapsed seconds."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=folder, check=True)
        command = [sys.executable, "-m", "calibound", "reproduce", "--config", "repeats=2", *config]
        own = {"PYTHONPATH": f"{folder}/src", "NUMBA_CACHE_DIR": "", "PYTHONDONTWRITEBYTECODE": ""}
        before, began = sum(os.times()[2:4]), time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=os.environ | own, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return sum(os.times()[2:4]) - before, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--config", nargs="*", default=[])
    options, ratios = parser.parse_args(), []
    for _ in range(options.rounds):
        peer, ours = (first_run(commit, options.config) for commit in (options.commit, "HEAD"))
        ratios.append(ours[0] / peer[0])
        for name, (cpu, elapsed) in (options.commit, peer), ("HEAD", ours):
            print(f"{name}: {cpu:.0f} CPU s in {elapsed:.0f} s", flush=True)
    each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"HEAD takes {statistics.median(ratios):.2f} of the CPU time, the median of {each}.")


if __name__ == "__main__":
    main()
