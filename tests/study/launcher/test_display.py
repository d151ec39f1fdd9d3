"""What a run shows, from events such as Snakemake logs."""

import io
import logging
import os
import re
from heapq import heappop, heappush

import pytest
from snakemake.cli import get_argument_parser
from snakemake_interface_logger_plugins.common import LogEvent

from calibound.study.design import design_study
from calibound.study.launcher.costs import Cost, Estimate, expected_cost
from calibound.study.launcher.display import Display, Screen, own_message, silent_end
from calibound.study.launcher.messages import closing, opening
from calibound.study.launcher.running import UNWATCHED
from calibound.study.loading import load_config

TRACEBACK = 'Traceback (most recent call last):\n  File "/a/mine.py", line 7, in fit\n    go()\n'


class Run:
    def __init__(self, folder, costs, **screen):
        self.file = io.StringIO()
        self.display = Display(Screen(file=self.file, width=80, **screen), folder)
        self.log(0, costs=dict(enumerate(costs)))

    def log(self, now, **fields):
        self.display.handle(
            logging.makeLogRecord({"created": now, "levelno": logging.INFO, **fields})
        )

    def job(self, event, job, now, rule="train"):
        named = {"rule_name": rule, "rule_msg": f"Job {job}", "shellcmd": "go", "threads": 1}
        self.log(now, event=event, jobid=job, job_id=job, log=[f"{job}.log"], **named)

    @property
    def lines(self):
        return self.file.getvalue().splitlines()


def test_the_time_left_is_right_when_slow_jobs_come_first_on_a_slow_machine():
    costs = dict(enumerate([Cost(100, "network")] * 8 + [Cost(5, "svm")] * 40))
    estimate, waiting, ends, said = Estimate(costs, 0), list(costs), [], {}
    now = 0
    while waiting or ends:
        while waiting and len(ends) < 2:
            estimate.start(job := waiting.pop(0), 1, now)
            heappush(ends, (now + 3 * costs[job].seconds, job))
        said[now] = estimate.at(now)
        now, job = heappop(ends)
        estimate.finish(job, now)
    assert now == 1500
    for then, (share, left) in said.items():
        if then:
            assert left == pytest.approx(now - then, rel=0.05, abs=1)
            assert share == pytest.approx(then / now, abs=0.02)


def test_a_network_costs_more_than_an_svm_and_more_splits_cost_more():
    study = design_study(load_config({"experiments": ["compas_sex"]}))

    def seconds(model, last):
        [key] = [task.key for task in study.tasks if task.model == model]
        wildcards = {"task": key, "first": "0", "last": str(last)}
        return expected_cost(study, "train", wildcards, gpu=False).seconds

    assert seconds("relu_net", 124) > 5 * seconds("linear_svm", 124)
    assert seconds("relu_net", 124) > 3 * seconds("relu_net", 14)


def test_a_long_run_prints_few_plain_lines_to_a_file(tmp_path):
    run = Run(tmp_path, [Cost(60, "train")] * 1000)
    for job in range(1000):
        run.job(LogEvent.JOB_INFO, job, 60 * job)
        run.job(LogEvent.JOB_FINISHED, job, 60 * job + 60)
    assert len(run.lines) == 8
    assert run.lines[4] == " 50%  501 of 1,000 jobs, about 8.3 h left"


def test_a_terminal_gets_one_bar_that_is_erased(tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    run = Run(tmp_path, [Cost(1, "train")] * 2, force_terminal=True)
    run.job(LogEvent.JOB_INFO, 0, 0)
    run.job(LogEvent.JOB_FINISHED, 0, 1)
    run.display.stop()
    assert re.search(r"━.* 50%  1 of 2 jobs, about \d+ s left", run.file.getvalue())
    assert run.file.getvalue().endswith("\x1b[2K")


def test_many_failures_take_few_lines_and_a_lasting_one_is_always_shown(tmp_path):
    run = Run(tmp_path, [Cost(1, "train")] * 50)
    for job in range(50):
        run.job(LogEvent.JOB_INFO, job, 0)
        (tmp_path / f"{job}.log").write_text(f"Error: [b]cause {job // 10}\n" + "more\n" * 100)
        run.job(LogEvent.JOB_ERROR, job, 1)
    assert len(run.lines) == 2 * 8
    assert run.lines[:2] == ["Failed: Job 0", "  [b]cause 0"]
    assert run.display.failure().startswith("Error: 50 jobs failed.")
    for job in range(49):
        run.job(LogEvent.JOB_INFO, job, 1)
        run.job(LogEvent.JOB_FINISHED, job, 2)
    assert "cause 4" in run.display.failure()


def test_a_retry_that_never_ran_is_not_given_the_first_attempts_cause(tmp_path):
    run = Run(tmp_path, [Cost(1, "train")])
    run.job(LogEvent.JOB_INFO, 0, 0)
    (tmp_path / "0.log").write_text("Error: first")
    for event in LogEvent.JOB_ERROR, LogEvent.JOB_INFO, LogEvent.JOB_ERROR:
        run.job(event, 0, 1)
    assert run.lines[1] == "  first"
    assert run.lines[-2:] == ["Failed: Job 0", "  Job 0"]  # the executor's words


def test_an_exception_in_snakemake_is_named(tmp_path):
    run = Run(tmp_path, [])
    run.log(0, event=LogEvent.ERROR, exception="OSError", msg=f"{TRACEBACK}OSError: Over quota")
    assert run.display.failure() == "Error: OSError: Over quota (mine.py, line 7)"


def test_a_job_that_draws_costs_more_for_each_figure():
    one, two = (
        design_study(load_config({"experiments": names}))
        for names in (["compas_sex"], ["compas_sex", "adult_sex"])
    )
    few, many = (
        expected_cost(s, "draw_experiments", {}, gpu=False, local=True) for s in (one, two)
    )
    assert expected_cost(one, "claims", {}, gpu=False, local=True)[0] < few[0] < many[0]


def test_celebas_terms_and_warnings_reach_the_screen(tmp_path):
    run = Run(tmp_path, [Cost(1, "celeba")] * 2)
    run.job(LogEvent.JOB_INFO, 0, 0, "celeba_download")
    assert "non-commercial" in run.file.getvalue()
    (tmp_path / "1.log").write_text("Checking CelebA\nWarning: odd sizes.\n")
    run.job(LogEvent.JOB_INFO, 1, 0, "celeba_check")
    run.job(LogEvent.JOB_FINISHED, 1, 1)
    assert run.lines[-1] == "Warning: odd sizes."


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("Training\nError: No disk.\nFree some.\n", "No disk.\nFree some."),
        (f"{TRACEBACK}ValueError: NaN.\nImpute.\n", "ValueError: NaN. (mine.py, line 7)\nImpute."),
        (f"{TRACEBACK}KeyError: 1\n\nThen:\n\n{TRACEBACK}OSError\n", "OSError (mine.py, line 7)"),
        ("Error: \x1b[2Jgone", "\\x1b[2Jgone"),
        ("Training\n", ""),
    ],
)
def test_a_jobs_own_message(log, cause):
    assert own_message(log) == cause


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("Command 'go' returned non-zero exit status 137.", "memory ran out"),
        ("Command 'go' died with <Signals.SIGSEGV: 11>.", "Segmentation fault"),
        ("Command 'go' returned non-zero exit status 3.", "status 3. Its last line was: two"),
        ("SLURM status is: 'TIMEOUT'. For further error details see the log", "'TIMEOUT'."),
    ],
)
def test_a_job_that_ends_without_a_message(report, cause):
    assert cause in silent_end(report, "one\ntwo\n")
    assert "further" not in silent_end(report, "")


def test_the_last_lines_name_only_what_this_run_made(tmp_path):
    for name in "tables", "figures":
        (tmp_path / name).mkdir()
    (tmp_path / "report.pdf").touch()
    os.utime(tmp_path / "report.pdf", (0, 0))
    for name in "tables/errors.csv", "provenance.json":
        (tmp_path / name).touch()
    study = design_study(load_config({"experiments": ["compas_sex"]}))
    _, stale, tables = closing(study, tmp_path).splitlines()
    assert stale.endswith("from these tables: report.pdf.")
    assert tables == f"Tables:  {tmp_path}/tables"


@pytest.mark.parametrize(
    ("experiments", "work"),
    [
        (["compas_sex"], "90 fits"),
        (["compas_worst"], "12 searched draws"),
        (["compas_worst", "compas_sex", "compas_size"], "120 fits and 12 searched draws"),
    ],
)
def test_the_opening_counts_searched_draws_apart_from_fits(experiments, work):
    study = design_study(load_config({"experiments": experiments, "repeats": 2}))
    assert opening(study).startswith(f"The study has {work}: ")


def test_snakemake_has_every_option_that_is_passed_through():
    assert set(UNWATCHED.split()) <= set(vars(get_argument_parser().parse_args([])))
