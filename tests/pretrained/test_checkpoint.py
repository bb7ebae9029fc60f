import os
import shutil
import subprocess
import sys

import pytest
import torch

from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.weights import Weights

TINY = "openai/whisper-tiny"


def offline(*arguments):
    command = [sys.executable, "-m", "nadakata", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True)


def test_a_copied_folder_is_the_same_checkpoint(tmp_path):
    hub = find_checkpoint(TINY)
    copy = find_checkpoint(shutil.copytree(hub.folder, tmp_path / "copy"))
    assert (copy.digest, copy.revision) == (hub.digest, "")
    assert find_checkpoint(TINY, hub.revision) == hub


def test_a_downloaded_model_works_offline(awkward):
    find_checkpoint(TINY)
    assert "stillness" in offline("transcribe", awkward / "audio/clean.flac", "--asr", TINY).stdout


def test_a_model_that_cannot_be_downloaded_is_named_with_what_to_do(examples):
    result = offline("transcribe", examples / "new", "--asr", "nobody/nothing")
    assert result.returncode == 3
    assert "'nobody/nothing'" in result.stderr
    assert "--asr FOLDER" in result.stderr
    assert "Traceback" not in result.stderr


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
