"""A Whisper folder with something wrong is refused with the cause, and one that is merely unusual is read."""

import json
import shutil

import pytest
import safetensors.torch
import torch

from nadakata.asr.loading import load_engine
from nadakata.core.errors import UsageError
from nadakata.core.machine import Machine
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.networks import Networks

CONFIG, GENERATION, TOKENIZER, WEIGHTS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "model.safetensors",
)
FC1 = "model.decoder.layers.1.fc1"


def content(file, change):
    return lambda folder: (folder / file).write_bytes(change((folder / file).read_bytes()))


def setting(file, **values):
    """None removes a key."""

    def change(text):
        return json.dumps({k: v for k, v in (json.loads(text) | values).items() if v is not None}).encode()

    return content(file, change)


def weights(change):
    return content(WEIGHTS, lambda stored: safetensors.torch.save(change(safetensors.torch.load(stored))))


def renamed(file, name):
    return lambda folder: (folder / file).rename(folder / name)


def as_bin(change):
    def save(folder):
        torch.save(change(safetensors.torch.load_file(folder / WEIGHTS)), folder / "pytorch_model.bin")
        (folder / WEIGHTS).unlink()

    return save


def dangling(folder):
    (folder / WEIGHTS).unlink()
    (folder / WEIGHTS).symlink_to("../../blobs/gone")


@pytest.fixture(scope="module")
def whole(random_whisper):
    return random_whisper()[1]


def load(whole, tmp_path, spoil):
    spoil(folder := shutil.copytree(whole, tmp_path / "copy"))
    engine = load_engine(Networks(Machine("cpu", 1, "float32")), find_checkpoint(folder))
    return engine.vocabulary, engine.decoder


FAULTS = {
    "has no config.json": renamed(CONFIG, "other"),
    "config.json is damaged": content(CONFIG, lambda text: text[:50]),
    "lacks 'd_model'": setting(CONFIG, d_model=None),
    "wrong 'encoder_layers'": setting(CONFIG, encoder_layers="3"),
    "wrong 'activation_function'": setting(CONFIG, activation_function="relu"),
    "64 times": setting(CONFIG, decoder_attention_heads=4),
    "conv1.weight' has the shape": setting(CONFIG, num_mel_bins=128),
    "embed_tokens.weight' has the shape": setting(CONFIG, vocab_size=51_865),
    "more than 2 decoder_layers": setting(CONFIG, decoder_layers=2),
    "lacks the weight 'encoder.layers.3": setting(CONFIG, encoder_layers=4),
    "not a layer and a head": setting(GENERATION, alignment_heads=[[1, 19]]),
    "wrong 'suppress_tokens'": setting(GENERATION, suppress_tokens="-1"),
    "has no tokenizer": renamed(TOKENIZER, "other"),
    "damaged or incomplete tokenizer": content(TOKENIZER, lambda text: text[:50]),
    "without the token .*startofprev": content(TOKENIZER, lambda text: text.replace(b"startofprev", b"x")),
    "the tokenizer of another model": content(
        TOKENIZER, lambda text: text.replace(b'"vocab": {', b'"vocab": {"ab": 256, "abc": 257,')
    ),
    "safetensors is damaged": content(WEIGHTS, lambda stored: stored[:-9]),
    "Git LFS pointer": content(WEIGHTS, lambda _: b"version https://git-lfs.github.com/spec/v1\n"),
    "link to nothing": dangling,
    "not one whole set of shards": renamed(WEIGHTS, "model-00001-of-00002.safetensors"),
    "CTranslate2": renamed(WEIGHTS, "model.bin"),
    "bin is damaged, or holds more": as_bin(lambda stored: {"state_dict": stored}),
    "fc1.bias": weights(lambda stored: {k: v for k, v in stored.items() if k != f"{FC1}.bias"}),
    "NaN": weights(lambda stored: stored | {f"{FC1}.weight": stored[f"{FC1}.weight"] * torch.nan}),
    "quantised": weights(lambda stored: stored | {f"{FC1}.weight": stored[f"{FC1}.weight"].to(torch.int8)}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named(whole, tmp_path_factory, cause):
    with pytest.raises(UsageError, match=cause):
        load(whole, tmp_path_factory.mktemp("model"), FAULTS[cause])


@pytest.mark.parametrize(
    "change",
    [
        content(TOKENIZER, lambda text: "\ufeff".encode() + text),
        setting(GENERATION, suppress_tokens=[-1], alignment_heads=[[25, 19]]),
        weights(lambda stored: {f"_orig_mod.{name}": weight for name, weight in stored.items()}),
        as_bin(dict),
    ],
    ids=["byte order mark", "a teacher's settings", "compiled", "bin"],
)
def test_an_unusual_folder_is_read(whole, tmp_path, change):
    vocabulary, decoder = load(whole, tmp_path, change)
    assert (vocabulary.decode(vocabulary.encode("hi")), vocabulary.suppressed) == (" hi", [])
    assert len(decoder.blocks) == 3
