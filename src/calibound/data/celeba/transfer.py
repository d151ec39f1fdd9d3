"""A large file over HTTP: resumable, and wise to the pages that Google Drive sends instead."""

from contextlib import suppress
from html.parser import HTMLParser
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin, urlsplit
from urllib.request import Request, urlopen

from calibound.data.download import RawFile, Unavailable, verify
from calibound.progress import Progress

TIMEOUT_SECONDS = 60
CHUNK = 2**20


def received(partial: Path) -> int:
    """Count the bytes that have arrived."""
    return partial.stat().st_size if partial.exists() else 0


def transfer(address: str, file: RawFile, partial: Path) -> None:
    """Go on from where `partial` ends, for as long as each connection takes it further."""
    while (before := received(partial)) < file.size:
        with _connect(address, before) as response:
            _receive(response, file, partial)
        if received(partial) <= before:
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


def _receive(response: HTTPResponse, file: RawFile, partial: Path) -> None:
    resumed = response.status == HTTPStatus.PARTIAL_CONTENT
    offset = received(partial) if resumed else 0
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
