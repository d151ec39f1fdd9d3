"""Time the audit of probabilities beside the audit by bins, and at ten times the rows.

    python benchmarks/probabilities.py

The table is simulated, with three group columns and scores that are all different. Times are CPU
seconds, the least of several runs: of the whole command, and of `calibound.audit` on a data frame.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from audit import MILLION, RACES, measure

import calibound

GROUPS = ["race", "sex", "age"]
CASES = {
    "10 bins": {"bins": 10},
    "probabilities": {},
    "10 bins, intersected": {"bins": 10, "intersect": True},
    "probabilities, intersected": {"intersect": True},
}


def simulate(rows):
    random = np.random.default_rng(0)

    def column(values, shares=None):
        return pd.Series(values).take(random.choice(len(values), rows, p=shares)).array

    score = random.random(rows)
    return pd.DataFrame(
        {
            "y": (random.random(rows) < score).astype(int),
            "score": score,
            "race": column(RACES, [0.5, 0.34, 0.09, 0.05, 0.01, 0.01]),
            "sex": column(["Male", "Female"], [0.8, 0.2]),
            "age": column(["under 25", "25 to 45", "over 45"]),
        }
    )


def command_seconds(path, options, repeats):
    flags = ["--bins", "10"] * ("bins" in options) + ["--intersect"] * ("intersect" in options)
    flags += [word for group in GROUPS for word in ("--group", group)]
    audit = ["-m", "calibound", "audit", path, "--label", "y", "--score", "score"]
    return measure([*audit, *flags], repeats)[0]


def call_seconds(table, options, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        calibound.audit(table, label="y", score="score", groups=GROUPS, **options)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5, help="runs on a million rows")
    repeats = parser.parse_args().repeats
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.csv"
        for millions, runs, cases in (1, repeats, CASES), (10, 2, ["probabilities"]):
            table = simulate(millions * MILLION)
            pa.csv.write_csv(pa.table(table), path, pa.csv.WriteOptions(quoting_style="none"))
            for case in cases:
                both = (
                    command_seconds(path, CASES[case], runs),
                    call_seconds(table, CASES[case], runs),
                )
                seconds[millions, case] = np.array(both)
    print(f"{'':34}{'command s':>10}{'ratio':>7}{'call s':>8}{'ratio':>7}  ratio to")
    for (millions, case), times in seconds.items():
        base = case if millions > 1 else case.replace("probabilities", "10 bins")
        (command, call), ratios = times, times / seconds[1, base]
        print(
            f"{f'{millions}M rows, {case}':34}{command:10.2f}{ratios[0]:7.1f}{call:8.2f}"
            f"{ratios[1]:7.1f}  1M rows, {base}"
        )


if __name__ == "__main__":
    main()
