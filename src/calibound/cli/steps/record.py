"""`calibound step record`."""

from pathlib import Path

from calibound.files import write_text


def main(path: Path, content: str) -> None:
    """Write a specification to a file, whole or not at all."""
    write_text(path, content + "\n")
