"""All of a file's sound is read, and nothing else, whatever its header says."""

import re
import struct

import av
import numpy as np
import pytest

import nadakata
from nadakata.core.audio import RATE
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.options import SheetOptions
from nadakata.core.row import Span
from nadakata.io.audio.content import content_key
from nadakata.io.audio.decoding import read_header, stream_audio
from nadakata.io.audio.excerpts import inspect_recording
from nadakata.io.audio.parts import AS_IT_IS, parts_of
from nadakata.io.tables.manifest import read_inputs

TITLE = b"LIST\x12\0\0\0INFOINAM\6\0\0\0Calls\0"


def sweep(seconds, low=200, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (12_000 * np.sin(2 * np.pi * (low + 100 * time) * time)).astype("<i2")


def heard(file, **part):
    warnings = []
    blocks = list(stream_audio(Span(file, **part), warnings.append))
    assert warnings == []
    return np.concatenate([block.samples for block in blocks])


@pytest.fixture
def encoded(tmp_path):
    def encode(pcm, form="wav", codec="pcm_s16le", rate=RATE, layout="mono", **options):
        with av.open(str(tmp_path / "part"), "w", form, options=options) as container:
            stream = container.add_stream(codec, rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(pcm[None], "s16", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return (tmp_path / "part").read_bytes()

    return encode


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.wav"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def stating(wav, size):
    at = wav.index(b"data") + 4
    riff = min(at - 4 + size, 2**32 - 1) if size else 0
    return b"RIFF" + struct.pack("<I", riff) + wav[8:at] + struct.pack("<I", size) + wav[at + 4 :]


A, B = sweep(2), sweep(3, 900)
BOTH = np.r_[A, B]
MISSTATED = {
    "joined": lambda wav: wav(A) + wav(B),
    "joined with tags": lambda wav: wav(A) + TITLE + wav(B) + TITLE,
    "joined with padding": lambda wav: wav(A) + bytes(501) + wav(B),
    "joined streams": lambda wav: stating(wav(A), 2**32 - 1) + stating(wav(B), 2**32 - 1),
    "joined without lengths": lambda wav: stating(wav(A), 0) + stating(wav(B), 0),
    "a cut file, then another": lambda wav: wav(BOTH)[: -2 * len(B) + 1] + wav(B),
    "many joined": lambda wav: b"".join(map(wav, np.split(BOTH, 50))),
    "stale": lambda wav: stating(wav(BOTH), 2000),
    "stale within a sample": lambda wav: stating(wav(BOTH), 2001),
    "stale with tags": lambda wav: stating(wav(BOTH), 2000) + TITLE + b"TAG" + b"x" * 125,
    "zero": lambda wav: stating(wav(BOTH), 0),
    "zero with tags": lambda wav: stating(wav(BOTH), 0) + TITLE,
    "appended after tags": lambda wav: wav(A) + TITLE + B.tobytes(),
    "a second data chunk": lambda wav: wav(A) + b"data" + struct.pack("<I", B.nbytes) + B.tobytes(),
}


@pytest.mark.parametrize("make", MISSTATED.values(), ids=MISSTATED)
def test_a_wav_is_read_past_its_stated_length(encoded, saved, make):
    file = saved(make(encoded))
    np.testing.assert_array_equal(heard(file), BOTH / 2**15)
    np.testing.assert_array_equal(heard(file, start=3.5, end=4), BOTH[56_000:64_000] / 2**15)
    assert read_header(file).seconds == 5 and not inspect_recording(file).playable


@pytest.mark.parametrize(
    "tail",
    [
        TITLE,
        TITLE[:-5],
        TITLE + bytes(3000),
        b"Zqrt" + struct.pack("<I", 1023) + bytes(range(256)) * 3 + bytes(range(255)) + TITLE,
        b"id3 " + struct.pack("<I", 2048) + bytes(range(256)) * 8,
        b"ID3\3\0\0\0\0\x08\0" + bytes(range(256)) * 4,
        b"TAG" + b"\xe9" * 125,
        b"APETAGEX" + struct.pack("<4I8x", 2000, 288, 1, 0xA0000000) + bytes(range(256)) + b"\xff" * 32,
        '<?xml version="1.0"?><agent>José</agent>'.encode(),
        b"agent=Ani\r\nqueue=billing\r\n",
        bytes(4000),
        b"\xff",
    ],
    ids=range(12),
)
def test_what_follows_the_samples_does_not_become_noise(encoded, saved, tail):
    file = saved(encoded(A) + tail)
    np.testing.assert_array_equal(heard(file), A / 2**15)
    assert parts_of(file) == AS_IT_IS


CHUNKED = [
    ("wav", "pcm_s24le", {}),
    ("wav", "pcm_alaw", {}),
    ("wav", "pcm_s16le", {"rf64": "always"}),
    ("aiff", "pcm_s16be", {}),
    ("aiff", "pcm_s16le", {}),
    ("w64", "pcm_s16le", {}),
    ("caf", "pcm_s16le", {}),
    ("au", "pcm_s16be", {}),
]


@pytest.mark.parametrize(("form", "codec", "options"), CHUNKED)
def test_a_stale_header_in_other_formats(encoded, saved, form, codec, options):
    short, whole = (encoded(pcm, form, codec, **options) for pcm in (A, BOTH))
    stale = saved(short + whole[len(short) :], f"stale.{form}")
    np.testing.assert_array_equal(heard(stale), heard(saved(whole, f"whole.{form}")))
    assert parts_of(saved(whole, f"whole.{form}")) == AS_IT_IS


@pytest.mark.parametrize(
    ("form", "codec", "options"),
    [
        *CHUNKED,
        ("wav", "adpcm_ima_wav", {}),
        ("flac", "flac", {}),
        ("ogg", "flac", {"fflags": "bitexact"}),
        ("opus", "libopus", {"fflags": "bitexact"}),
        ("webm", "libopus", {}),
        ("webm", "libopus", {"live": "1"}),
        ("mp4", "aac", {}),
        ("mp4", "aac", {"movflags": "faststart"}),
    ],
)
def test_joined_files_sound_like_one_after_the_other(encoded, saved, form, codec, options):
    parts = [encoded(pcm, form, codec, **options) for pcm in (A, B)]
    first, second = (heard(saved(part, f"{at}.{form}")) for at, part in enumerate(parts))
    file = saved(b"".join(parts), f"joined.{form}")
    whole = heard(file)
    assert len(whole) == pytest.approx(len(first) + len(second), abs=2)
    np.testing.assert_allclose(whole[-RATE:], second[-RATE:], atol=0.01)
    np.testing.assert_allclose(heard(file, start=3.5, end=4), whole[56_000:64_000], atol=0.01)
    assert "live" in options or read_header(file).seconds == pytest.approx(5, abs=0.2)


def test_joined_files_may_differ_in_rate_and_encoding(encoded, saved):
    file = saved(
        encoded(sweep(2, rate=8000), codec="pcm_mulaw", rate=8000) + encoded(B) + encoded(A, "flac", "flac")
    )
    np.testing.assert_array_equal(heard(file)[2 * RATE :], np.r_[B, A] / 2**15)


@pytest.mark.parametrize("cut", ["word,start,end\nx,3.5,4\n", "word,start,end\n"])
@pytest.mark.parametrize("kind", ["stale with tags", "joined with tags", "flac"])
def test_censor_writes_all_of_the_sound(encoded, saved, tmp_path, kind, cut):
    suffix = ".flac" if kind == "flac" else ".wav"
    content = (
        MISSTATED[kind](encoded) if kind in MISSTATED else encoded(A, kind, kind) + encoded(B, kind, kind)
    )
    out = tmp_path / f"out{suffix}"
    nadakata.censor(saved(content, f"a{suffix}"), out=out, cuts=saved(cut.encode(), "cuts.csv"))
    written = heard(out)
    assert parts_of(out) == AS_IT_IS and (b"Calls" in out.read_bytes()) == (kind != "flac")
    assert written[57_000:63_000].any() == ("x" not in cut)
    np.testing.assert_array_equal(written[:48_000], BOTH[:48_000] / 2**15)
    np.testing.assert_array_equal(written[72_000:], BOTH[72_000:] / 2**15)


@pytest.mark.parametrize(
    ("form", "codec", "second"),
    [
        ("wav", "pcm_s16le", {"rate": 8000, "layout": "stereo"}),
        ("mp4", "aac", {}),
        ("webm", "libopus", {}),
        ("opus", "libopus", {}),
    ],
)
def test_a_cut_lands_in_the_later_of_two_joined_files(encoded, saved, tmp_path, form, codec, second):
    later = encoded(sweep(3, rate=second.get("rate", RATE)), form, codec, **second)
    file, out = saved(encoded(A, form, codec) + later, f"a.{form}"), tmp_path / f"out.{form}"
    nadakata.censor(file, out=out, cuts=saved(b"word,start,end\nx,3.5,4\n", "cuts.csv"))
    written = np.abs(heard(out))
    assert len(written) == pytest.approx(len(heard(file)), abs=1100)
    assert (
        written[57_000:63_000].max() < 0.01
        and min(written[54_000:55_500].max(), written[64_500:66_000].max()) > 0.2
    )


@pytest.mark.parametrize(
    ("name", "form", "codec", "rate"),
    [
        ("a.ulaw", "mulaw", "pcm_mulaw", 8000),
        ("a.PCMU", "mulaw", "pcm_mulaw", 8000),
        ("a.al", "alaw", "pcm_alaw", 8000),
        ("a.sln", "s16le", "pcm_s16le", 8000),
        ("a.sln16", "s16le", "pcm_s16le", 16_000),
        ("a.sln44", "s16le", "pcm_s16le", 44_100),
        ("a.g722", "g722", "g722", 16_000),
        ("a.ulaw", "wav", "pcm_s16le", 16_000),
    ],
)
def test_telephone_files_without_a_header(encoded, saved, tmp_path, name, form, codec, rate):
    file = saved(encoded(sweep(5, rate=rate), form, codec, rate), name)
    whole = heard(file)
    assert len(whole) == 5 * RATE and read_header(file).seconds == pytest.approx(5)
    assert max(np.corrcoef(np.roll(whole, -lag), sweep(5))[0, 1] for lag in range(30)) > 0.98
    np.testing.assert_allclose(heard(file, start=3.5, end=4), whole[56_000:64_000], atol=0.01)
    assert file in [row.span.source for row in read_inputs(tmp_path, SheetOptions()).rows]


@pytest.mark.parametrize("suffix", ["ulaw", "alaw", "vox"])
def test_one_call_in_each_telephone_encoding(data, tmp_path, suffix):
    file = data.parent / "faults" / "audio" / f"call.{suffix}"
    plain = heard(file.with_suffix(".sln"))
    assert np.corrcoef(heard(file), plain)[0, 1] > 0.95
    np.testing.assert_allclose(heard(file, start=1.6), heard(file)[25_600:], atol=1e-6)
    (tmp_path / "cuts.csv").write_text("word,start,end\nx,0.5,0.8\n", encoding="utf-8")
    nadakata.censor(file, out=tmp_path / "out.wav", cuts=tmp_path / "cuts.csv")
    written = heard(tmp_path / "out.wav")
    assert len(written) == len(plain) and np.abs(written[8500:12_300]).max() < 0.002 < written.max()


def test_the_same_bytes_in_another_encoding_are_another_recording(saved):
    assert (
        len({content_key(Span(saved(A.tobytes(), f"a.{name}"))) for name in ("ul", "al", "sln", "sln16")})
        == 4
    )


def test_raw_samples_of_unknown_encoding_are_refused_with_the_fix(saved):
    with pytest.raises(ClipError, match=r"no header.*\.sln16"):
        heard(saved(A.tobytes(), "a.pcm"))


def test_a_folder_names_what_it_skips(encoded, saved, tmp_path, caplog):
    for name in ("a.srt", ".DS_Store", "b.rec", "c.rec"):
        saved(b"x", name)
    with pytest.raises(UsageError, match=r"2 files were skipped .*: b\.rec"):
        read_inputs(tmp_path, SheetOptions())
    saved(encoded(A))
    assert len(read_inputs(tmp_path, SheetOptions(), training=True)) == 1
    assert len(re.findall(r"3 files were skipped .*: b\.rec, part, …", caplog.text)) == 1
