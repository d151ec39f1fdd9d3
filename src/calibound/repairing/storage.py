"""A repair as a versioned JSON file, which holds numbers and names and no code."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from calibound.errors import InputError
from calibound.files import fingerprint, write_text
from calibound.repairing.model import Model
from calibound.text import printable, quoted

FORMAT, VERSION = "calibound repair", 1


def save_model(path: Path, model: Model, certificate: dict[str, Any] | None) -> None:
    """Write a repair, with the audit of its held-out rows for the record."""
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": _checksum(model),
        "certificate": certificate,
        "model": model.model_dump(),
    }
    entries = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def load_model(path: Path) -> tuple[Model, dict[str, Any] | None]:
    """Read a repair and its certificate, or refuse a file that is not a whole repair."""
    name = quoted(path)
    remedy = "Give the file that `calibound repair` wrote, or fit the repair again."
    if not path.is_file():
        raise InputError(f"There is no file {name}. {remedy}")
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged or no repair: it is not JSON ({printable(error, 80)}). {remedy}"
        ) from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{name} is JSON, but no repair. {remedy}")
    if stored.get("version") != VERSION:
        raise InputError(
            f"{name} is a repair of version {quoted(stored.get('version'))}, and this calibound "
            f"reads version {VERSION}. Upgrade calibound, or fit the repair again."
        )
    try:
        model = Model.model_validate(stored.get("model"))
    except ValidationError as error:
        first = error.errors()[0]
        place = quoted(".".join(map(str, ["model", *first["loc"]])))
        raise InputError(f"{name} is damaged at {place} ({first['msg']}). {remedy}") from None
    if stored.get("checksum") != _checksum(model):
        raise InputError(f"{name} is damaged: it does not match its checksum. {remedy}")
    return model, stored.get("certificate")


def _checksum(model: Model) -> str:
    # Taken of the values, so a tool that rewrites line ends or turns 1.0 into 1 does no harm.
    return fingerprint(model.model_dump())
