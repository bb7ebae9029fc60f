import numpy as np
import pytest

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio import decoding, frames
from nadakata.io.audio.frames import read_plain


def outcome(file):
    warnings = []
    try:
        blocks = list(decoding.decode(Span(file), warnings.append))
    except ClipError as error:
        return str(error)
    return [(block.first, block.samples.tobytes()) for block in blocks], warnings


@pytest.fixture
def the_general_way(monkeypatch):
    def decode(file):
        with monkeypatch.context() as patch:
            patch.setattr(frames, "read_plain", lambda _: None)
            return outcome(file)

    return decode


def test_plain_files_give_the_samples_of_the_general_way(awkward, the_general_way):
    files = [
        file for file in awkward.rglob("*") if file.is_file() and file.stat().st_size and read_plain(file)
    ]
    assert {file.suffix for file in files} >= {".wav", ".flac"}
    for file in files:
        assert outcome(file) == the_general_way(file)


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_damaged_files_fare_as_they_do_the_general_way(
    data, decoded, write_wav, tmp_path, the_general_way, suffix
):
    source, random = data / "emodb/audio/03a01Fa.flac", np.random.default_rng(0)
    if suffix == ".wav":
        source = write_wav(tmp_path / "whole.wav", decoded(source).samples)
    for trial in range(120):
        content = bytearray(source.read_bytes())
        if trial % 4:
            content[random.integers(64 if trial % 4 > 1 else len(content))] = random.integers(256)
        else:
            del content[random.integers(1, len(content)) :]
        (file := tmp_path / f"damaged{suffix}").write_bytes(content)
        if read_plain(file):
            # FFmpeg refuses some damaged tags, where the sound is whole.
            assert outcome(file) in (the_general_way(file), outcome(source)), trial
