"""What is kept of a checkpoint between runs only saves time."""

import os

import pytest
import torch
from huggingface_hub import constants

from nadakata.core.machine import cpu_has_avx2
from nadakata.pretrained import digests, quantisation
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.digests import notes_folder
from nadakata.pretrained.weights import LayerMaker, Weights


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(quantisation, "_LEAST_CHECKPOINT_BYTES", 0)
    monkeypatch.setattr(quantisation, "_LEAST_FREE_BYTES", 0)
    monkeypatch.setattr(digests, "_LEAST_BYTES_TO_NOTE", 0)
    return tmp_path / "assets" / "nadakata"


def test_notes_go_elsewhere_when_they_cannot_stay_beside_the_models(notes):
    assert notes_folder() == notes
    notes.parent.touch()
    assert notes_folder().name == "nadakata-models"


def test_a_file_is_hashed_again_only_when_it_changes(tmp_path, monkeypatch):
    file, read, real = tmp_path / "model.safetensors", [], digests._read_digest
    monkeypatch.setattr(digests, "_read_digest", lambda path: read.append(path) or real(path))

    def in_a_new_run():
        digests._digest.cache_clear()
        return digests.file_digest(file)

    file.write_bytes(b"one")
    before, digest = file.stat(), in_a_new_run()
    assert (in_a_new_run(), len(read)) == (digest, 1)
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert in_a_new_run() == real(file) != digest


def test_only_the_latest_checkpoints_keep_their_copies(tmp_path, notes):
    for moment, digest in enumerate("abcdae"):
        quantisation.QuantisedWeightCache(Checkpoint("", tmp_path, "", digest)).get(
            "x", lambda: {"x": torch.ones(3)}
        )
        os.utime(notes / "converted-v1" / digest, (moment, moment))
    assert sorted(folder.name for folder in (notes / "converted-v1").iterdir()) == list("acde")


def test_nothing_is_kept_on_a_disk_that_is_nearly_full(tmp_path, notes, monkeypatch):
    monkeypatch.setattr(quantisation, "_LEAST_FREE_BYTES", float("inf"))
    assert quantisation.QuantisedWeightCache(Checkpoint("", tmp_path, "", "a")).get(
        "x", lambda: {"x": torch.ones(3)}
    )
    assert not list(notes.rglob("*.safetensors*"))


if cpu_has_avx2():

    def test_kept_weights_give_the_same_bits_and_damaged_ones_are_made_again(
        random_whisper, notes, monkeypatch
    ):
        checkpoint, x = find_checkpoint(random_whisper()[1]), torch.randn(5, 128)

        def product():
            return LayerMaker(checkpoint, choose_device_config("cpu", "int8")).linear("encoder.layers.0.fc1")(
                x
            )

        with monkeypatch.context() as patch:
            patch.setattr(quantisation, "_LEAST_CHECKPOINT_BYTES", float("inf"))
            expected = product()
        assert torch.equal(product(), expected)
        (file,) = notes.rglob("*.safetensors")
        whole = file.read_bytes()
        for damaged in (b"", whole[:-9], whole[:-99] + bytes(99), whole.replace(b"scales", b"scaled")):
            file.write_bytes(damaged)
            assert torch.equal(product(), expected)
            assert file.read_bytes() == whole
        read, real = [], Weights.__getitem__
        monkeypatch.setattr(Weights, "__getitem__", lambda self, name: read.append(name) or real(self, name))
        assert torch.equal(product(), expected)
        assert read == ["encoder.layers.0.fc1.bias"]
