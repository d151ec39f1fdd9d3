"""Run the examples of a manual page."""

import contextlib
import re
import shlex
import subprocess
import sys

BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ calibound (.*)$", re.MULTILINE)


def run_examples(page, cwd, exit_codes=(0,)):
    """Run the `python` blocks, and the `$ calibound` lines of `console` blocks, in order.

    Return what each command printed.
    """
    names, printed, ran = {}, [], 0
    for language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            with contextlib.chdir(cwd):
                exec(compile(text, str(page), "exec"), names)
            ran += 1
            continue
        for line in COMMAND.findall(text.replace("\\\n", " ")):
            command = [sys.executable, "-m", "calibound", *shlex.split(line, comments=True)]
            done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
            assert done.returncode in exit_codes, f"calibound {line}\n{done.stderr}"
            printed.append(done.stdout)
    assert ran or printed, f"{page} has no examples"
    return printed
