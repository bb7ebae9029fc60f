"""Downloads, from a hub on this machine that can be made to fail."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from nadakata.core.errors import RunError, UsageError
from nadakata.pretrained import hub
from nadakata.pretrained.checkpoint import find_checkpoint

NAME, COMMIT = "someone/model", "a" * 40
FILES = {"config.json": b"{}", "vocab.txt": b"a", "model.safetensors": b"new", "pytorch_model.bin": b"old"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.partition("?")[0].rpartition("/")[2]
        server.asked.append(name)
        if server.fault == "silent":
            server.closing.wait()
            return
        if server.fault == "hanging up":
            return
        if "/resolve/" in self.path:
            body = FILES[name]
        elif "/tree/" in self.path:
            listed = [{"type": "file", "path": one, "size": len(FILES[one]), "oid": "0"} for one in FILES]
            body = json.dumps(listed).encode()
        else:
            siblings = [{"rfilename": one} for one in FILES]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        refused = server.fault == "no weights" and name == "model.safetensors"
        self.send_response(403 if refused else server.fault if type(server.fault) is int else 200)
        self.send_header("Content-Length", len(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.asked, server.closing = None, [], threading.Event()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_one_kind_of_weights_is_downloaded_and_the_hub_is_not_asked_again(server):
    found = find_checkpoint(NAME)
    assert {file.name for file in found.folder.iterdir()} == set(FILES) - {"pytorch_model.bin"}
    server.asked.clear()
    assert find_checkpoint(NAME) == find_checkpoint(NAME, COMMIT) == found
    (found.folder / "config.json").unlink()
    assert find_checkpoint(NAME, weights_alone=True) == found
    assert not server.asked


@pytest.mark.parametrize("fault", [401, 404, 500, "silent", "hanging up"])
def test_a_hub_that_fails_is_asked_once(server, monkeypatch, fault):
    server.fault = fault
    monkeypatch.setattr(hub, "_ANSWER_SECONDS", 0.5 if fault == "silent" else 60)
    with pytest.raises(RunError, match=r"could not be downloaded \(.+\).*--asr FOLDER"):
        find_checkpoint(NAME)
    assert len(server.asked) == 1


def test_a_download_that_stopped_halfway_is_named_so_and_later_finished(server):
    for server.fault in ("no weights", "hanging up"):
        with pytest.raises(RunError, match="could not be downloaded"):
            find_checkpoint(NAME)
    server.fault = None
    assert (find_checkpoint(NAME).folder / "model.safetensors").read_bytes() == b"new"


@pytest.mark.parametrize("name", ["../model", "a/b/c", "a--b", "C:\\models\\x", "my model", "~/missing"])
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(server, name):
    with pytest.raises(UsageError, match="neither a folder nor"):
        find_checkpoint(name)
    assert not server.asked
