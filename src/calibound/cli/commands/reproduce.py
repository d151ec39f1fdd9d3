"""`calibound reproduce`."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from calibound.files import bundled

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}


def main(
    resume: Annotated[
        bool, typer.Option("--resume", help="First remove the lock that a killed run left.")
    ] = False,
) -> None:
    """Run the workflow here. Other arguments go to Snakemake.

    For example: -d DIR, --cores N (default: all), --config repeats=2, --configfile FILE,
    --profile slurm, --dry-run.
    """
    from calibound.study.loading import read_settings

    # Typer would drop the "--" that ends a list of values.
    arguments = _with_bundled_profile([word for word in sys.argv[2:] if word != "--resume"])
    for option, name in pairwise(arguments):
        if option in ("--configfile", "--configfiles"):
            read_settings(Path(name))  # Snakemake would answer a bad file with a traceback
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(bundled("workflow/Snakefile"))]
    if not any(word.startswith(("--profile", "--executor")) for word in arguments):
        command.append("--cores=all")  # one that the user gives comes later, and so wins
    if resume and (code := subprocess.call([*command, "--unlock", *arguments])):
        raise typer.Exit(code)
    os.execv(sys.executable, [*command, *arguments])


def _with_bundled_profile(arguments: list[str]) -> list[str]:
    """Let `--profile slurm` mean the bundled profile, since an installed one has no handy path."""
    names = ("slurm", "workflow/profiles/slurm")
    return [
        str(bundled("workflow/profiles/slurm"))
        if before == "--profile" and argument in names and not _own_profile(argument)
        else argument
        for before, argument in pairwise(["", *arguments])
    ]


def _own_profile(name: str) -> bool:
    """Say whether Snakemake would find a profile of the user's own under this name."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return any(
        (place / name).is_dir()
        for place in (Path(), home / "snakemake", Path("/etc/xdg/snakemake"))
    )
