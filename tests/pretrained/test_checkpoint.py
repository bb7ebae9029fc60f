import hashlib
import os
import shutil

import pytest
import torch
from hf_xet import hash_files
from huggingface_hub import constants

import nadakata
from nadakata.core.errors import RunError, UsageError
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.pinned import CheckpointRecord, Checkpoints
from nadakata.pretrained.weights import Weights

TINY = "openai/whisper-tiny"


@pytest.fixture
def offline(monkeypatch):
    find_checkpoint(TINY)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def test_a_copied_folder_is_the_same_checkpoint(tmp_path):
    hub = find_checkpoint(TINY)
    copy = find_checkpoint(shutil.copytree(hub.folder, tmp_path / "copy"))
    assert (copy.digest, copy.revision) == (hub.digest, "")
    assert find_checkpoint(TINY, hub.revision) == hub


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def through_xet(tmp_path, monkeypatch):
    """A cache as the hub's client lays it out, with a model in two shards. Gives its digest by 0.3.0."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    home, hashes = tmp_path / "hub/models--some--model", ""
    for folder in ("snapshots/abc", "blobs", "refs"):
        (home / folder).mkdir(parents=True)
    (home / "refs/main").write_text("abc")
    for name in ("config.json", "tokenizer.json"):
        (home / "snapshots/abc" / name).write_text("{}")
    for number, content in enumerate([b"first", b"second"], 1):
        blob = home / "blobs" / sha256(content)
        blob.write_bytes(content)
        (home / f"snapshots/abc/model-{number}-of-2.safetensors").symlink_to(f"../../blobs/{blob.name}")
        xet = hash_files([str(blob)])[0].hash
        (tmp_path / "hub/blobs" / xet[:2]).mkdir(parents=True, exist_ok=True)
        blob.rename(tmp_path / "hub/blobs" / xet[:2] / xet)
        blob.symlink_to(f"../../blobs/{xet[:2]}/{xet}")
        hashes += xet
    return sha256(hashes.encode())


def test_a_download_through_xet_has_the_digest_of_its_copy(through_xet, tmp_path):
    found = find_checkpoint("some/model")
    copy = find_checkpoint(shutil.copytree(found.folder, tmp_path / "copy"))
    assert found.digest == copy.digest == sha256((sha256(b"first") + sha256(b"second")).encode())


def test_a_model_that_holds_a_xet_digest_finds_its_weights_and_no_others(through_xet, tmp_path):
    record, found = (
        CheckpointRecord(name="some/model", revision="abc", digest=through_xet),
        find_checkpoint("some/model"),
    )
    assert Checkpoints(None, record).asr == found
    assert Checkpoints(records={record.name: record}).named(record.name) == found
    copy = shutil.copytree(found.folder, tmp_path / "copy")
    assert Checkpoints(copy, record).asr.digest == found.digest
    (copy / "model-2-of-2.safetensors").write_bytes(b"another")
    with pytest.raises(UsageError, match="holds other weights"):
        _ = Checkpoints(copy, record).asr


def test_a_downloaded_model_works_offline(offline, awkward):
    with nadakata.Pipeline(asr=TINY) as pipeline:
        assert "stillness" in pipeline(awkward / "audio/clean.flac").text


def test_a_model_that_cannot_be_downloaded_is_named_with_what_to_do(offline, examples):
    with pytest.raises(RunError, match=r"'nobody/nothing'.*--asr FOLDER"):
        nadakata.transcribe(examples / "new", asr="nobody/nothing")


def test_what_is_not_a_model_is_named(tmp_path):
    with pytest.raises(UsageError, match="not a transformers model"):
        find_checkpoint(tmp_path)
    with pytest.raises(UsageError, match="neither a folder nor"):
        find_checkpoint(tmp_path / "missing")


def test_shards_and_bin_files_hold_the_same_weights(random_whisper, tmp_path):
    model, _ = random_whisper()
    model.save_pretrained(tmp_path / "shards", max_shard_size="1MB")
    (tmp_path / "bin").mkdir()
    torch.save(model.state_dict(), tmp_path / "bin/pytorch_model.bin")
    for folder in ("shards", "bin"):
        assert torch.equal(
            Weights(tmp_path / folder)["encoder.conv1.weight"], model.model.encoder.conv1.weight
        )
    next((tmp_path / "shards").glob("model-*")).unlink()
    with pytest.raises(UsageError, match="not a transformers model"):
        find_checkpoint(tmp_path / "shards")


def test_loading_weights_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"weight": Trap()}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UsageError, match="more than weights"):
        Weights(tmp_path)
    assert not (tmp_path / "sprung").exists()
