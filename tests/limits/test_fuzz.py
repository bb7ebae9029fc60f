"""Whatever the bytes, each of the project's own parsers gives a result or an error that users are shown."""

import os
import warnings
from contextlib import suppress

import numpy as np
import pytest

import nadakata
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Span
from nadakata.io.audio import container
from nadakata.io.audio.decoding import stated_length, stream_audio
from nadakata.io.audio.excerpts import inspect_recording
from nadakata.io.audio.frames import read_plain
from nadakata.io.audio.parts import parts_of
from nadakata.model.weights import pack, unpack
from tests.conftest import ROOT
from tests.limits.models import TEXTS, read, write

ROUNDS = int(os.environ.get("NADAKATA_FUZZ_ROUNDS", 1))
EXTREMES = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x01\0\0\0",
    b"OggS\0",
    b"data",
    b"\xff\xf8",
]
VALUES = [None, True, -1, 0, 3, 10**30, 1e308, float("nan"), "", "x", [], [[]], ["x", "x"], {}, {"name": []}]


def mutants(content, count, head=100):
    """Most of the edits fall in the first `head` bytes."""
    random = np.random.default_rng(0)
    for _ in range(count * ROUNDS):
        mutant = bytearray(content)
        for _ in range(random.integers(1, 4)):
            at = int(random.integers(min(head if random.random() < 0.7 else 10**9, len(mutant)) + 1))
            piece = EXTREMES[random.integers(len(EXTREMES))] if random.random() < 0.5 else random.bytes(1)
            replaced = random.choice([len(piece), 0, 50, len(mutant)], p=[0.7, 0.1, 0.1, 0.1])
            mutant[at : at + replaced] = piece
        yield bytes(mutant)


@pytest.mark.parametrize("name", ["same/no-length-in-header.wav", "special/20ms.wav", "clean.flac"])
def test_plain_files(awkward, tmp_path, name):
    source, kinds = awkward / "audio" / name, set()
    for mutant in mutants(source.read_bytes(), 400):
        (file := tmp_path / source.name).write_bytes(mutant)
        kinds.add(frame.layout.name if (frame := read_plain(file)) else None)
    assert kinds <= {"mono", None}


def test_ogg_pages(awkward, tmp_path):
    content, verdicts = (awkward / "audio/same/voice note (1).ogg").read_bytes(), set()
    for mutant in [*mutants(content, 500), *(content[:size] for size in range(60))]:
        (file := tmp_path / "a.ogg").write_bytes(mutant)
        verdicts.add(container._ends_within_page(file))
    assert verdicts == {False, True}


def test_joined_files(awkward, tmp_path):
    counts = set()
    for source in sorted((awkward / "audio/same").iterdir()):
        for number, mutant in enumerate(mutants(source.read_bytes()[:3000], 40, head=100)):
            (file := tmp_path / f"{number}{source.suffix}").write_bytes(mutant * 2)
            counts.add(len(parts_of(file)))
    assert min(counts) == 1 < max(counts)


def test_every_format_from_its_header_to_its_ending(awkward, tmp_path):
    outcomes = set()
    for source in sorted((awkward / "audio/same").iterdir()):
        for mutant in mutants(source.read_bytes()[:40_000], 12, head=300):
            (file := tmp_path / source.name).write_bytes(mutant)
            assert stated_length(Span(file))[0] >= 0
            try:
                inspect_recording(file)
                assert all(
                    np.isfinite(block.samples).all() for block in stream_audio(Span(file), lambda _: None)
                )
                outcomes.add("read")
            except ClipError as error:
                assert source.name in str(error)
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_packing():
    content = pack({"a": {"b": np.arange(3.0), "c": ["x", {"y": 1}]}, "d": None, "e": np.eye(2, dtype=bool)})
    for mutant in mutants(content, 2000, head=len(content)):
        with suppress(ValueError):
            assert isinstance(unpack(mutant), dict)


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree[:2]):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


def others(value):
    if not isinstance(value, np.ndarray):
        return VALUES
    shapes = [
        value[:-1],
        value[None],
        value[..., None],
        value.T,
        value.ravel()[:0],
        np.tile(value, 2),
        np.zeros(()),
    ]
    return [
        *shapes,
        -value - 1,
        value * 1000,
        value.astype(bool),
        value.astype(np.uint8),
        value * np.nan,
        None,
        "x",
    ]


def test_any_value_in_a_model_gives_scores_or_a_usage_error(forest, tmp_path):
    description, tree = read(forest)
    changes = [
        (node, key, value)
        for part in (description, tree)
        for node, key in places(part)
        for value in others(node[key])
    ]
    scored = 0
    for number in np.random.default_rng(0).permutation(len(changes))[: 250 * ROUNDS]:
        node, key, value = changes[number]
        node[key], kept = value, node[key]
        with suppress(UsageError), warnings.catch_warnings(action="ignore"):
            model = nadakata.load(write(tmp_path / "model", description, tree))
            assert len(model.score(TEXTS[:2], jobs=1)) == 2, (key, value)
            scored += 1
        node[key] = kept
    assert 0 < scored < len(changes) / 2


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors", "metrics.json", "predictions.csv"])
def test_any_bytes_in_a_models_folder_give_a_model_or_a_usage_error(tmp_path, name):
    source = ROOT / "tests/formats/v1"
    description, tree = read(source)
    content = (source / name).read_bytes()
    for mutant in mutants(content, 60, head=1500):
        folder = write(tmp_path / "model", description, mutant if name == "weights.safetensors" else tree)
        (folder / name).write_bytes(mutant)
        with suppress(UsageError):
            model = nadakata.load(folder)
            assert model.predictions is None or "fold" in model.predictions
