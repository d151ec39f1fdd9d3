"""Rewrite the files that follow from pyproject.toml and from the configuration's definition.

Run it as `make generated`. Pins take the versions that are installed, so upgrade a package first
to move its pin. A test fails when a file is out of date.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from pydantic import BaseModel

from calibound.data.own_table import OwnTable
from calibound.data.settings import EmbeddingSettings
from calibound.study.config import Config, Experiment, Model

ROOT = Path(__file__).parents[1]
NOTICE = "# Generated from pyproject.toml by `make generated`.\n"
PYTHON = "3.11"
SYSTEMS = [
    {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64"},
    {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": "arm64"},
]
SECTIONS = {
    model.__name__: model for model in (Config, Experiment, Model, OwnTable, EmbeddingSettings)
}
requires = cache(metadata.requires)


def closure(requirements: Iterable[str]) -> set[str]:
    """Name the packages that these need on both Linux and macOS. pip settles the few others."""
    seen: set[tuple[str, str]] = set()
    waiting = [Requirement(line) for line in requirements]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        for extra in {"", *wanted.extras}:
            if (name, extra) in seen:
                continue
            seen.add((name, extra))
            where = {"extra": extra, "python_version": PYTHON, "python_full_version": f"{PYTHON}.9"}
            for needed in map(Requirement, requires(name) or []):
                marker = needed.marker
                if marker is None or all(marker.evaluate(where | system) for system in SYSTEMS):
                    waiting.append(needed)
    return {name for name, _ in seen} - {"pip", "setuptools"}


def environments(version: Callable[[str], str] = metadata.version) -> dict[str, str]:
    """Give the text of each file in envs/."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]

    def pins(names: set[str]) -> list[str]:
        return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(names)]

    base = closure(project["dependencies"])
    lists = {"": base} | {f"-{extra}": closure(lines) - base for extra, lines in extras.items()}
    files = {
        f"requirements{end}.txt": "\n".join(pins(names)) + "\n" for end, names in lists.items()
    }
    # Jobs need no Snakemake. Taking the same wheels as .venv gives the same numbers.
    jobs = [line for line in project["dependencies"] if not line.startswith("snakemake")]
    for name, lines in ("calibound", jobs), ("celeba", jobs + extras["celeba"]):
        packages = [f"python={PYTHON}", "pip", {"pip": pins(closure(lines))}]
        files[f"{name}.yaml"] = yaml.safe_dump(
            {"channels": ["conda-forge"], "dependencies": packages}
        )
    return {f"envs/{name}": NOTICE + text for name, text in files.items()}


def key_table(section: type[BaseModel]) -> str:
    """Describe a section's keys in Markdown."""
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in section.model_fields.items():
        if field.is_required():
            default = "required"
        elif (
            field.default_factory
            or field.default in (None, "")
            or isinstance(field.default, BaseModel)
        ):
            default = ""
        else:
            default = "`" + json.dumps(field.default).replace('"', "") + "`"
        lines.append(f"| `{key}` | {default} | {field.description} |")
    return "\n".join(lines)


def configuration() -> dict[str, str]:
    """Give the JSON schema, and config/README.md with fresh tables between its markers."""
    manual = re.sub(
        r"(<!-- keys: (\w+) -->).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n\n{key_table(SECTIONS[match[2]])}\n\n{match[3]}",
        (ROOT / "config/README.md").read_text(),
        flags=re.DOTALL,
    )
    schema = json.dumps(Config.model_json_schema(), indent=2) + "\n"
    return {"config/README.md": manual, "workflow/schemas/config.schema.json": schema}


if __name__ == "__main__":
    for path, content in (environments() | configuration()).items():
        (ROOT / path).write_text(content)
