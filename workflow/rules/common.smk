# The study that the other rule files build, and their helpers.

import os
import re
import shlex
import sys
from pathlib import Path

# In a checkout, run that checkout's code, whichever calibound is installed.
ROOT = Path(str(workflow.current_basedir.get_path_or_uri(secret_free=True))).parent.parent
if (ROOT / "src/calibound").is_dir():
    sys.path.insert(0, str(ROOT / "src"))

import calibound
from calibound.code import source_files
from calibound.data.catalog import RAW_FILES, TABLES
from calibound.study.design import design_study
from calibound.study.loading import load_config
from calibound.study.jobs.messages import closing, opening
from calibound.study.jobs.submission import hand_to_jobs, handed_study, job_needs, job_priority


def say(message):
    print(message, file=sys.stderr)


def current_study():
    """Check the configuration. A cluster job takes the study as it was submitted instead."""
    slot = len(workflow.rules)  # tells two uses as a module apart
    if workflow.remote_exec and (study := handed_study(slot)):
        return study
    folders = [Path.cwd(), Path(workflow.workdir_init)]
    folders += [Path(file).parent for file in workflow.configfiles]
    try:
        settings = load_config(config, folders=folders)
        if settings.celeba and not USES_CONDA:
            from calibound.data.celeba.source import require_extra

            require_extra()
        study = design_study(settings)
    except (calibound.InputError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    hand_to_jobs(study, slot)
    return study


def command(wildcards, input):
    """Give the `calibound` command, which works in a virtual environment that is not activated.

    Snakemake does not track a parameter whose function takes `input`, so moving the installation
    reruns nothing.
    """
    launcher = Path(calibound.__file__).with_name("launch.py")
    return shlex.join(["python" if USES_CONDA else sys.executable, "-P", str(launcher)])


USES_CONDA = any(way.name == "CONDA" for way in workflow.deployment_settings.deployment_method)
STUDY = current_study()
CONFIG = STUDY.config
TASKS = {task.key: task for task in STUDY.tasks}
FIGURES = {CONFIG.figure_of(name): name for name in CONFIG.selected()}

# A path under WORK holds a fingerprint of all that decides its content, code included.
WORK = "results/work"
STUDY_FILE = f"{WORK}/study/{STUDY.key}.json"
ERRORS = "results/tables/errors.csv"
FITS = "results/tables/fits.csv"
PROVENANCE = "results/provenance.json"
TARGETS = [ERRORS, FITS, PROVENANCE]  # each rule file adds its own
TRAINING_ENVIRONMENT = f"../../envs/{'celeba' if 'celeba' in STUDY.datasets else 'calibound'}.yaml"


def one_of(names):
    """Constrain a wildcard to these names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def code(*modules):
    """List the source files behind modules of calibound. As inputs, they make an edit rerun."""
    return [str(path) for path in source_files(*(f"calibound.{name}" for name in modules))]


def records_began():
    """Name a file as old as Snakemake's records.

    Without those, Snakemake cannot tell that settings changed. An output that has this as an input
    is rebuilt once after .snakemake/ was deleted.
    """
    stamp = Path(".snakemake/calibound").absolute()
    if not stamp.exists():
        stamp.parent.mkdir(exist_ok=True)
        stamp.touch()
    return str(stamp)


def growing(amount):
    """Ask for `amount` of a resource, and for twice as much on each retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def dataset_index(name):
    return f"{WORK}/datasets/{STUDY.folder_of(name)}/dataset.json"


def task_file(task):
    return f"{WORK}/tasks/{task.key}.json"


def raw_files(wildcards):
    table = TABLES.get(wildcards.name)
    return [f"{WORK}/raw/{file.name}" for file in table.files] if table else []


def own_table(wildcards, input):
    """Untracked like `command`, so that moving a table retrains nothing."""
    table = CONFIG.definitions.datasets.get(wildcards.name)
    return ["--table", table.model_dump_json()] if table else []


def download_options(wildcards, input):
    """Untracked like `command`: a verified file is the same wherever it came from."""
    options = [f"--source={source}" for source in CONFIG.sources]
    return options + [f"--data={CONFIG.data}"] * bool(CONFIG.data)


def all_shards():
    root = Path(WORK, "shards")
    return [path.as_posix() for task in STUDY.tasks for path in STUDY.shards(root, task)]


def shard_needs(resource):
    """Scale a resource with the shard, and double it on each retry."""

    def amount(wildcards, attempt):
        splits = int(wildcards.last) - int(wildcards.first) + 1
        return job_needs(STUDY, TASKS[wildcards.task], splits)[resource] * 2 ** (attempt - 1)

    return amount


def wants_gpu(task):
    return CONFIG.gpu and task.parameters.get("device") in ("auto", "cuda")
