"""Downloads, against a server on this machine that misbehaves as Google Drive does."""

import hashlib
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from calibound.data.celeba import official
from calibound.data.celeba.download import download_celeba, fetch
from calibound.errors import InputError

CONTENT = random.Random(0).randbytes(3000)
PAGES = {
    "/quota": "<!DOCTYPE html><title>Google Drive - Quota exceeded</title>",
    "/login": "<html><form action='/file'><input name='password'></form>",
    "/scan": "<!DOCTYPE html><title>Google Drive - Virus scan warning</title>"
    "<form action='/file'><input name='confirm' value='t'><input name='uuid' value='7'></form>",
    "/loop": "<html><form action='/loop'><input name='confirm' value='t'></form>",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, asked = self.path.partition("?")[0], self.headers["Range"]
        self.server.requests.append((self.path, asked))
        start = int(asked[6:-1]) if asked and path != "/no-ranges" else 0
        if path == "/gone":
            self.send_error(404)
            return
        whole = {"/wrong": CONTENT[::-1], "/longer": CONTENT + b"!"}.get(path, CONTENT)
        body = PAGES[path].encode() if path in PAGES else whole[start:]
        self.send_response(206 if start and path not in PAGES else 200)
        self.send_header("Content-Type", "text/html" if path == "/scan" else "binary/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: {"/flaky": 1000, "/dies": max(0, 1200 - start)}.get(path)])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def published(server, name="file.zip", **paths):
    addresses = {key: f"http://127.0.0.1:{server.server_port}{path}" for key, path in paths.items()}
    return official.File(
        name, len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), addresses=addresses
    )


@pytest.fixture
def get(server, tmp_path):
    def get(sources=("local", "publisher", "mirror"), data=None, **paths):
        server.requests.clear()
        fetch(published(server, **paths), tmp_path / "out", sources, data)
        assert [path.name for path in (tmp_path / "out").iterdir()] == ["file.zip"]
        assert (tmp_path / "out/file.zip").read_bytes() == CONTENT
        return server.requests

    return get


def test_terms_are_printed_and_whole_files_are_not_fetched_twice(
    server, tmp_path, monkeypatch, capsys
):
    for key in "TABLE", "ARCHIVE":
        monkeypatch.setattr(official, key, published(server, key, publisher="/file"))
    for _ in range(2):
        download_celeba(tmp_path, ["publisher"])
        assert "non-commercial research only" in capsys.readouterr().err
    assert len(server.requests) == 2


def test_a_broken_connection_resumes(get):
    assert [asked for _, asked in get(publisher="/flaky")] == [None, "bytes=1000-", "bytes=2000-"]


@pytest.mark.parametrize("later", ["/file", "/no-ranges", "/scan"])
def test_a_later_run_goes_on_from_what_arrived(get, tmp_path, later):
    with pytest.raises(InputError, match=r"(?s)keeps breaking.*1,200 bytes so far are kept"):
        get(publisher="/dies", mirror="/longer")
    assert not (tmp_path / "out/file.zip").exists()
    assert get(publisher=later)[-1][1] == "bytes=1200-"


def test_the_virus_scan_page_is_confirmed(get):
    assert get(publisher="/scan")[-1] == ("/file?confirm=t&uuid=7", None)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/quota", "quota for it is spent"),
        ("/login", "a web page in place of the file"),
        ("/loop", "a web page in place of the file"),
        ("/gone", "404"),
        ("/wrong", "another file: its SHA-256"),
        ("/longer", "offers 3,001 bytes, not 3,000"),
    ],
)
def test_a_failure_is_explained_and_the_mirror_takes_over(get, tmp_path, path, words):
    with pytest.raises(InputError, match=f"publisher: .*{words}"):
        get(["publisher"], publisher=path, mirror="/file")
    assert not list((tmp_path / "out").iterdir())
    assert get(publisher=path, mirror="/file")[-1] == ("/file", None)


def test_a_local_copy_comes_first_if_it_is_the_right_file(get, tmp_path):
    (tmp_path / "file.zip").write_bytes(CONTENT[::-1])
    with pytest.raises(InputError, match="local: another file"):
        get(["local"], data=tmp_path, publisher="/file")
    (tmp_path / "file.zip").write_bytes(CONTENT)
    assert get(data=tmp_path, publisher="/file") == []
