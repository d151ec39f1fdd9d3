"""From a path or standard input to an uncompressed file of a known kind."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import pyarrow as pa
from charset_normalizer import from_bytes

from calibound.errors import InputError, naming
from calibound.text import listed, quoted

File = IO[bytes]
Kind = Literal["text", "parquet", "excel"]

_COMPRESSED: dict[bytes, Callable[[File], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}
_OTHER_FILES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"\xd0\xcf\x11\xe0": "an old (.xls) or password-protected Office file",
    rb"SQLite format 3": "an SQLite database",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x89HDF": "an HDF5 file",
    rb"ARROW1": "an Arrow (Feather) file",
    rb"\$FL[23]": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"RD[AX][23]\n|X\n\x00\x00\x00": "an R data file",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[ \x00]": "an archive",
}
_OTHER_TEXTS = {
    rb"(?i)\s*<(!doctype html|html|head|body|table)[\s>]": "a web page (HTML)",
    rb"\s*<\?xml": "an XML document",
    rb"\s*(\{\s*[\"}]|\[\s*[\[{\]])": "JSON",
    rb"\{\\rtf": "a rich text document",
    rb"version https://git-lfs": "a Git LFS pointer, which `git lfs pull` would replace",
    rb"[^\x00]{0,1000}\x00.*[\x01-\x08]": "binary data",
}
_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "content.xml": "an OpenDocument file",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
}
_ENCODINGS = ["utf_8", "cp1252"]
_WIDE_ENCODINGS = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_BLOCK = 1 << 20
_MOST_LAYERS = 3


def unpack(path: Path, name: str, stack: ExitStack) -> tuple[File, Kind]:
    """Open `path`, or standard input for "-". The content decides the kind, not the suffix."""
    file = _open(path, stack)
    for _ in range(_MOST_LAYERS):
        head = _head(file)
        try:
            if head.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(file))
                if "xl/workbook.xml" in archive.namelist():
                    return file, "excel"
                file = _spool(archive.open(_only_member(archive, name)), stack)
            elif opener := next((o for m, o in _COMPRESSED.items() if re.match(m, head)), None):
                file = _spool(opener(file), stack)
            else:
                _refuse_others(head, _OTHER_FILES, name)
                return file, "parquet" if head.startswith(b"PAR1\x15") else "text"
        except (
            EOFError,
            OSError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
        ) as error:
            if getattr(error, "errno", None):
                raise
            raise damaged(name, error) from None
    raise _no_table(name, "an archive of archives")


def as_utf8(
    file: File, name: str, encoding: str | None, stack: ExitStack
) -> tuple[File, list[str]]:
    """Return the text in UTF-8, past any byte-order mark, and a note if the encoding is a guess."""
    notes: list[str] = []
    if encoding is None:
        encoding = _detect(file, name)
        if encoding == "cp1252":
            guess = "The file is not UTF-8, and was read as Windows-1252; `encoding` names another."
            notes.append(naming(guess))
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.seek(0)
    try:
        text = stack.enter_context(io.TextIOWrapper(file, encoding, newline=""))
        copy.writelines(block.encode() for block in iter(partial(text.read, _BLOCK), ""))
    except LookupError:
        raise InputError(
            f"There is no encoding {quoted(encoding)}. Give one such as utf-8, cp1251 or shift_jis."
        ) from None
    except UnicodeError:
        raise _not_text(name, encoding) from None
    _refuse_others(_head(copy).removeprefix(codecs.BOM_UTF8), _OTHER_TEXTS, name)
    copy.seek(len(codecs.BOM_UTF8) * _head(copy).startswith(codecs.BOM_UTF8))
    return copy, notes


def _detect(file: File, name: str) -> str:
    # Left to itself, the library takes "≥65" in UTF-8 for UTF-16, and "£" for Windows-1252.
    # Only beside those does a look of garble count: a file may mix UTF-8 with Windows-1252.
    wide = 0 in _head(file)
    possible = _ENCODINGS + _WIDE_ENCODINGS * wide
    blocks = iter(lambda: file.read(_BLOCK) + file.readline(), b"")
    telling = b"".join(block for block in blocks if wide or not block.isascii())
    matches = from_bytes(telling, cp_isolation=possible, threshold=1.0 if wide else math.inf)
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        _refuse_others(_head(file), _OTHER_TEXTS, name)
        raise _not_text(name, "UTF-8, UTF-16, UTF-32 or Windows-1252")
    return found.encoding


def _not_text(name: str, tried: str) -> InputError:
    remedy = naming("Name its encoding with `encoding`, or save as UTF-8.")
    return InputError(f"{name} is not text in {tried}. " + remedy)


def damaged(name: str, error: Exception) -> InputError:
    """Return the error for a file that its own format's library cannot read."""
    return InputError(f"{name} is damaged or incomplete ({quoted(error)}). Save or copy it again.")


def _open(path: Path, stack: ExitStack) -> File:
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a table, or name a file.")
        return _spool(sys.stdin.buffer, stack)
    if not path.exists():
        raise InputError(f"There is no file {quoted(path)}. Check the name and the folder.")
    file = stack.enter_context(path.open("rb"))
    return file if file.seekable() else _spool(file, stack)


def _spool(stream: File, stack: ExitStack) -> File:
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, file, _BLOCK)
    return file


def _head(file: File) -> bytes:
    file.seek(0)
    head = file.read(4096)
    file.seek(0)
    return head


def _only_member(archive: zipfile.ZipFile, name: str) -> str:
    members = archive.namelist()
    for member, what in _OTHER_ARCHIVES.items():
        if member in members:
            raise _no_table(name, what)
    files = [m for m in members if not m.endswith(("/", ".DS_Store")) and "__MACOSX" not in m]
    if len(files) != 1:
        raise InputError(
            f"{name} is a zip archive of {listed(map(quoted, files)) or 'no files'}. "
            "Unpack it and name one table."
        )
    return files[0]


def _refuse_others(head: bytes, kinds: dict[bytes, str], name: str) -> None:
    for pattern, what in kinds.items():
        if re.match(pattern, head, re.DOTALL):
            raise _no_table(name, what)


def _no_table(name: str, what: str) -> InputError:
    return InputError(
        f"{name} is {what}. Give a table saved as CSV, TSV, Parquet or Excel (.xlsx)."
    )
