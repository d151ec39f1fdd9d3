"""Fetching CelebA: resumable, verified, and wise to the pages that Google Drive sends instead."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from html.parser import HTMLParser
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import Request, urlopen

from calibound.data.celeba import official
from calibound.data.celeba.progress import Progress, say
from calibound.data.download import Unavailable, verify
from calibound.errors import InputError
from calibound.files import atomic, sha256

TIMEOUT_SECONDS = 60
CHUNK = 2**20


def download_celeba(folder: Path, sources: Sequence[str], data: Path | None = None) -> None:
    """Print the terms, and put the official files into `folder`."""
    say(official.TERMS)
    for file in official.TABLE, official.ARCHIVE:
        fetch(file, folder, sources, data)


def fetch(file: official.File, folder: Path, sources: Sequence[str], data: Path | None) -> None:
    """Try `sources` in order. The file appears under its name only once its checksum is right."""
    path = folder / file.name
    if path.is_file() and sha256(path) == file.sha256:
        return
    folder.mkdir(parents=True, exist_ok=True)
    partial, failures = folder / f"{file.name}.part", []
    for source in sources:
        try:
            if source == "local" and data is not None:
                _copy(data / file.name, file, path)
                return
            if source in file.addresses:
                _download(file.addresses[source], file, partial)
                partial.replace(path)
                return
        except Unavailable as error:
            failures.append(f"\n  {source}: {error}")
            say(f"{file.name}: passing over {source}: {error}")
    kept = f" The {_size(partial):,} bytes so far are kept." if _size(partial) else ""
    reasons = "".join(failures) or f"\n  none of the `sources` {', '.join(sources)} has it"
    raise InputError(
        f"Could not get {file.name}:{reasons}\nRun again later.{kept} Or fetch CelebA by hand from "
        f"{official.HOME} or Kaggle, and set `celeba` to its folder."
    )


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _copy(original: Path, file: official.File, path: Path) -> None:
    if not original.is_file():
        raise Unavailable(f"there is no {original}")
    verify(file, original)
    with atomic(path) as temporary:
        shutil.copyfile(original, temporary)


def _download(address: str, file: official.File, partial: Path) -> None:
    """Go on from where `partial` ends, for as long as each connection takes it further."""
    while (before := _size(partial)) < file.size:
        with _connect(address, before) as response:
            _receive(response, file, partial)
        if _size(partial) <= before:
            raise Unavailable(f"the connection to {address} keeps breaking")
    try:
        verify(file, partial)
    except Unavailable:
        partial.unlink()
        raise


def _connect(address: str, offset: int, confirmed: bool = False) -> HTTPResponse:
    """Return a response that holds the file, confirming Drive's virus-scan page on the way."""
    request = Request(address, headers={"Range": f"bytes={offset}-"} if offset else {})
    try:
        response: HTTPResponse = urlopen(request, timeout=TIMEOUT_SECONDS)
        kind, start = response.headers.get_content_type(), response.peek(64).lstrip().lower()
        if kind != "text/html" and not start.startswith((b"<!doctype html", b"<html")):
            return response
        with response:
            page = response.read(CHUNK).decode(errors="replace")
    except (OSError, HTTPException) as error:
        if isinstance(error, HTTPError):
            error.close()
        raise Unavailable(f"{address} did not answer with the file ({error})") from error
    form = _Form()
    form.feed(page)
    target = urljoin(response.url, form.action).partition("?")[0]
    if "confirm" in form.fields and not confirmed and urlsplit(target)[:2] == urlsplit(address)[:2]:
        return _connect(f"{target}?{urlencode(form.fields)}", offset, confirmed=True)
    if "quota" in page.lower() or "too many users" in page.lower():
        raise Unavailable("Google Drive's download quota for it is spent, usually for a day")
    raise Unavailable(f"{address} answered with a web page in place of the file")


def _receive(response: HTTPResponse, file: official.File, partial: Path) -> None:
    resumed = response.status == HTTPStatus.PARTIAL_CONTENT
    offset = _size(partial) if resumed else 0
    # Checked first, so that a source with another file does not spoil what has arrived.
    if response.length not in (None, file.size - offset):
        raise Unavailable(
            f"{response.url} offers {response.length:,} bytes, not {file.size - offset:,}"
        )
    progress = Progress(f"Downloading {file.name}", file.size, "bytes")
    progress.advance(offset, reused=True)
    with partial.open("r+b" if partial.exists() else "wb") as output:
        output.seek(offset)
        while output.tell() < file.size and (chunk := _next_chunk(response)):
            progress.advance(output.write(chunk))


def _next_chunk(response: HTTPResponse) -> bytes:
    with suppress(OSError, HTTPException):  # the caller connects again
        return response.read1(CHUNK)
    return b""


class _Form(HTMLParser):
    """The form behind the button "Download anyway"."""

    def __init__(self) -> None:
        super().__init__()
        self.action = ""
        self.fields: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.action = given.get("action", "")
        elif tag == "input" and "name" in given:
            self.fields[given["name"]] = given.get("value", "")
