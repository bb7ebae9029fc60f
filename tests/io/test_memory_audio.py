"""Audio in memory gives what the file that holds the same gives."""

import io
import pickle
import subprocess
import sys
import wave

import numpy as np
import pytest
from scipy.io import wavfile

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio import frames
from nadakata.io.audio.content import content_key
from nadakata.io.audio.decoding import read_header, stated_length, stream_audio
from nadakata.io.audio.excerpts import opus_excerpt
from nadakata.io.audio.sources import as_source


def outcome(source, **part):
    """The blocks and the warnings, or the error, without the source's name."""
    warnings = []
    try:
        blocks = list(stream_audio(Span(source, **part), warnings.append))
    except ClipError as error:
        return str(error).removeprefix(str(source))
    sound = [(block.start, block.channel, block.samples.tobytes()) for block in blocks]
    return sound, [warning.removeprefix(str(source)) for warning in warnings]


def bursts(rate, seconds=4, channels=1):
    """16-bit noise of shape (n, channels), in which the channels take turns."""
    count = rate * seconds + 37
    turns = (np.arange(count) * 2 // rate % max(channels, 2))[:, None] == np.arange(channels)
    return (np.random.default_rng(0).normal(0, 3000, (count, channels)) * turns).astype(np.int16)


@pytest.fixture
def saved(tmp_path):
    def save(samples, rate):
        wavfile.write(file := tmp_path / f"{len(list(tmp_path.iterdir()))}.wav", rate, samples)
        return file

    return save


@pytest.mark.parametrize(
    ("rate", "channels"), [(16_000, 1), (8000, 2), (16_000, 2), (44_100, 1), (48_000, 3), (11_025, 9)]
)
def test_an_array_gives_the_samples_of_its_file(saved, rate, channels):
    pcm = bursts(rate, channels=channels)
    file = saved(pcm, rate)
    forms = [pcm, pcm.T, pcm / 2**15, pcm.astype(np.int32) << 16, pcm.astype(">i2"), pcm.astype(np.float32)]
    forms += [pcm.astype(np.int32), pcm.T.tolist()]
    sources = list({as_source(form, rate, "x"): None for form in forms})
    assert len(sources) == 2  # One in int16, and one in float32.
    for part in (
        {},
        {"start": 1.7, "end": 3.21},
        {"start": 3.9, "channel": channels},
        {"start": 9.0},
        {"channel": 10},
    ):
        expected = outcome(file, **part)
        assert all(outcome(source, **part) == expected for source in sources), part
    assert {channel for _, channel, _ in outcome(sources[0])[0]} == (
        {None} if channels == 1 else set(range(1, min(channels, 8) + 1))
    )
    assert stated_length(Span(sources[0], start=1)) == pytest.approx(stated_length(Span(file, start=1)))


@pytest.mark.parametrize("rate", [16_000, 22_050])
def test_bytes_of_eight_bits_and_samples_that_are_no_numbers_fare_as_in_a_file(saved, rate):
    coarse, broken = (bursts(rate) // 256 + 128).astype(np.uint8), bursts(rate) / np.float32(2**15)
    broken[[5, 900]] = [[np.nan], [np.inf]]
    for samples in (coarse, broken):
        assert outcome(as_source(samples, rate, "x")) == outcome(saved(samples, rate))
    assert "not numbers" in outcome(as_source(broken, rate, "x"))[1][0]


def test_a_rate_past_the_limits_is_refused_as_a_files_is(saved):
    pcm = bursts(1000)
    assert "the limits are" in outcome(as_source(pcm, 1000, "x")) == outcome(saved(pcm, 1000))


def test_the_bytes_of_awkward_files_give_what_the_files_give(awkward):
    files = [file for file in awkward.rglob("*") if file.is_file() and file.stat().st_size < 300_000]
    kinds = set()
    for file in files:
        source = as_source({"bytes": file.read_bytes(), "path": file.name}, None, "x")
        found = outcome(source)
        assert found == outcome(file), file
        kinds.add("error" if isinstance(found, str) else "warning" if found[1] else "sound")
        if not isinstance(found, str):
            assert content_key(Span(source)) == content_key(Span(file))
            assert read_header(source) == read_header(file)
    assert kinds >= {"error", "sound"}


def test_joined_cut_and_empty_bytes_and_playlists_fare_as_files_do(saved, tmp_path):
    wav = saved(bursts(8000), 8000)
    whole, playlist = wav.read_bytes(), f"ffconcat version 1.0\nfile {wav}\n".encode()
    found = []
    for content in (whole + whole, whole[:30_000], b"", playlist):
        (file := tmp_path / f"{len(content)}.bin").write_bytes(content)
        found.append(outcome(as_source(content, None, "x")))
        assert found[-1] == outcome(file)
    joined, cut, empty, listed = found
    assert len(joined[0][0][2]) == 2 * len(outcome(wav)[0][0][2])
    assert "cut short" in cut[1][0] and "is empty" in empty and "not audio" in listed


class Pipe(io.RawIOBase):
    def __init__(self, content):
        self.readinto = io.BytesIO(content).readinto


class Decoder:
    def __init__(self, **items):
        self.items = items

    def __getitem__(self, key):
        return self.items[key]


def test_every_form_of_one_recording_gives_the_same(saved):
    file = saved(pcm := bursts(8000)[:, 0], 8000)
    content, written = file.read_bytes(), io.BytesIO()
    written.write(content)
    with file.open("rb") as opened:
        forms = [bytearray(content), memoryview(content), written, Pipe(content), opened, str(file)]
        forms += [
            {"array": pcm, "sampling_rate": 8000, "path": "elsewhere.wav"},
            {"raw": pcm, "sampling_rate": 8000.0},
        ]
        forms += [{"bytes": None, "path": str(file)}, Decoder(array=pcm, sampling_rate=np.int64(8000))]
        sources = [as_source(form, 44_100, "x") for form in forms]
    assert all(outcome(pickle.loads(pickle.dumps(source))) == outcome(file) for source in sources)
    assert [str(source) for source in sources[3:5]] == ["x", str(file)] and written.tell() == len(content)
    assert opus_excerpt(Span(sources[6], end=1.0)).startswith(b"OggS")


def test_tensors_are_arrays():
    import torch

    samples = torch.linspace(-1, 1, 400).bfloat16()[None]
    expected = as_source(samples.float().numpy(), 8000, "x")
    assert (
        as_source(samples, 8000, "x") == as_source(samples.double().requires_grad_(), 8000, "x") == expected
    )


@pytest.mark.parametrize(
    ("given", "rate", "cause"),
    [
        (np.ones(100), None, "needs its sample rate"),
        ({"array": np.ones(100)}, None, "needs its sample rate"),
        (np.ones(100), 22.05, "whole number of Hz"),
        (np.ones(100), "16000", "whole number of Hz"),
        (np.ones((2, 2)), 8000, r"shape \(2, 2\) is ambiguous"),
        (np.ones((100, 800)), 8000, "is ambiguous"),
        (np.ones((3, 2, 800)), 8000, "is ambiguous"),
        (np.ones((2, 1, 800)), 8000, "is ambiguous"),
        (np.ones((2, 0)), 8000, "is empty"),
        ([], 8000, "is empty"),
        ([0, 2**20], 8000, "scale of its int64 samples"),
        ([128, 130, 120], 8000, "scale of its int64 samples"),
        (np.ones(9, complex), 8000, "complex128"),
        ([[0.1, 0.2], [0.1]], 8000, "cannot be read as an array"),
        (io.StringIO("RIFF"), None, "mode 'rb'"),
        ({"samples": [0.1]}, 8000, "needs 'array'"),
        (wave, None, "module is not audio"),
    ],
)
def test_what_is_not_clearly_audio_is_refused_by_name(given, rate, cause):
    with pytest.raises(ClipError, match=f"^the call: .*{cause}"):
        as_source(given, rate, "the call")


@pytest.mark.parametrize("scale", [1, 2**15, 2**31])
def test_floats_on_the_scale_of_their_integers_are_brought_to_full_scale(scale):
    samples = 0.3 * np.sin(np.arange(800) / 7)
    np.testing.assert_allclose(as_source(samples * scale, 16_000, "x").samples[0], samples, atol=1e-6)


def test_changing_an_array_afterwards_changes_neither_the_source_nor_its_key():
    samples = bursts(16_000)[:, 0]
    source = as_source(samples, 16_000, "x")
    before = outcome(source)
    assert content_key(Span(as_source(samples.copy(), 16_000, "y"))) == content_key(Span(source))
    assert content_key(Span(as_source(samples, 8000, "x"))) != content_key(Span(source))
    samples[100] += 1
    assert outcome(source) == before
    assert content_key(Span(as_source(samples, 16_000, "x"))) != content_key(Span(source))


def test_a_span_resamples_only_its_own_seconds(monkeypatch):
    source, counts, as_frame = as_source(bursts(8000, seconds=100), 8000, "x"), [], frames.as_frame
    monkeypatch.setattr(
        frames, "as_frame", lambda samples, rate: counts.append(samples.size) or as_frame(samples, rate)
    )
    outcome(source, start=50.0, end=52.0)
    assert 2 * 8000 < sum(counts) < 4 * 8000


def test_an_array_at_16_khz_needs_no_decoder_and_opens_no_file():
    program = f"""
import sys
sys.modules["av"] = None
from {Span.__module__} import Span
from {stream_audio.__module__} import stream_audio
from {as_source.__module__} import as_source
from {stated_length.__module__} import stated_length
sys.addaudithook(lambda event, arguments: event == "open" and print(arguments))
span = Span(as_source([0.5] * 8000, 16000, "x"))
print(next(stream_audio(span, print)).duration, *stated_length(span))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0.5 0.5 1\n"
