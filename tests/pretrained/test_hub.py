"""Downloads, from a hub on this machine that can be made to fail."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from huggingface_hub import constants

from nadakata.core.errors import RunError, UsageError
from nadakata.diarization.models import find_speaker_model
from nadakata.pretrained import hub
from nadakata.pretrained.checkpoint import find_checkpoint

NAME, COMMIT = "someone/model", "a" * 40
FILES = {"config.json": b"{}", "vocab.txt": b"a", "model.safetensors": b"new", "pytorch_model.bin": b"old"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, unquote(self.path.partition("?")[0].rpartition("/")[2])
        server.asked.append(name)
        if server.fault == "silent":
            server.closing.wait()
            return
        if server.fault == "hanging up":
            return
        if refusal := server.refusals.get(len(server.asked)) or server.refusals.get(name):
            self.send_response(refusal[0])
            for header in (refusal[1] | {"Content-Length": 0}).items():
                self.send_header(*header)
            self.end_headers()
            return
        files = server.files
        if "/resolve/" in self.path:
            body = files[name]
        elif "/tree/" in self.path:
            listed = [{"type": "file", "path": one, "size": len(files[one]), "oid": "0"} for one in files]
            body = json.dumps(listed).encode()
        else:
            siblings = [{"rfilename": one} for one in files]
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
        # A refusal is a status and headers, for the request of that number or the file of that name.
        server.files, server.refusals, server.waits = dict(FILES), {}, []
        monkeypatch.setattr(hub, "sleep", server.waits.append)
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


def test_of_a_speaker_model_the_onnx_file_is_downloaded_once(server):
    server.files = {"config.yaml": b"a", "avg_model.pt": b"pickle", "voxceleb_CAM++.onnx": b"net"}
    found = find_speaker_model(NAME)
    assert [file.read_bytes() for file in found.file.parent.iterdir()] == [b"net"]
    server.asked.clear()
    assert find_speaker_model(NAME) == found
    assert not server.asked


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


@pytest.mark.parametrize(
    ("asked", "status", "headers", "cause"),
    [
        (1, 401, {"X-Error-Code": "RepoNotFound"}, "Repository Not Found.*HF_TOKEN"),
        (1, 404, {"X-Error-Code": "RevisionNotFound"}, "Revision Not Found"),
        (1, 500, {"X-Error-Message": "The disk is on fire"}, "500.*The disk is on fire"),
        ("config.json", 401, {"X-Error-Code": "GatedRepo"}, "gated repo.*HF_TOKEN"),
        ("model.safetensors", 403, {"X-Error-Message": "Not in your region"}, "403.*Not in your region"),
        (1, 429, {"Retry-After": 3600}, "Too Many Requests.*Try later"),
    ],
)
def test_a_refusal_is_reported_with_its_cause(server, asked, status, headers, cause):
    server.refusals[asked] = status, headers
    with pytest.raises(RunError, match=cause):
        find_checkpoint(NAME)
    assert not server.waits


@pytest.mark.parametrize(
    ("asked", "status", "headers", "wait"),
    [
        (1, 429, {"RateLimit": '"api";r=0;t=55'}, 56),
        (1, 429, {"RateLimit": '"api";r=400;t=55'}, 2),
        (2, 429, {"Retry-After": 7}, 8),
        (1, 503, {}, 2),
    ],
)
def test_a_busy_hub_is_asked_again_when_it_says(server, asked, status, headers, wait):
    server.refusals[asked] = status, headers
    assert (find_checkpoint(NAME).folder / "model.safetensors").read_bytes() == b"new"
    assert server.waits == [wait]


def test_a_rate_limit_that_lasts_ends_the_run(server):
    server.fault = 429
    with pytest.raises(RunError, match="Too Many Requests"):
        find_checkpoint(NAME)
    assert server.waits == [2, 4, 8, 16, 32]


def test_a_model_without_a_tokenizer_is_whole_and_works_offline(server, tmp_path, caplog):
    server.files = {"config.json": b'{"model_type": "whisper"}', "model.safetensors": b"new"}
    found = find_checkpoint(NAME)
    server.asked.clear()
    server.fault = "hanging up"
    assert (find_checkpoint(NAME), server.asked) == (found, [])
    shutil.rmtree(hub.model_home(tmp_path, NAME) / ".no_exist")  # As another program would have left it.
    assert find_checkpoint(NAME) == found
    assert "is used without one" in caplog.text


def test_a_tokenizer_that_another_program_left_out_is_downloaded(server):
    (find_checkpoint(NAME).folder / "vocab.txt").unlink()
    assert find_checkpoint(NAME).has_tokenizer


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
