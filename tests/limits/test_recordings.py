import io
import shutil
import struct
import wave
from fractions import Fraction
from functools import cache

import av
import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.errors import ClipError
from nadakata.core.limits import MOST_HOURS
from nadakata.core.row import Span
from nadakata.io.audio.container import check_length
from nadakata.io.audio.decoding import stream_audio

RATE, FRAME = 8000, 65_535
TOO_LONG = f"longer than the limit of {MOST_HOURS} hours"
MAIN = "from nadakata.cli.main import main; main()"


@cache
def _crc_of_byte(value, polynomial, bits):
    value <<= bits - 8
    for _ in range(8):
        value = (value << 1 ^ (polynomial if value >> bits - 1 else 0)) % 2**bits
    return value


def _with_crc(content, polynomial, bits):
    crc = 0
    for byte in content:
        crc = (crc << 8) % 2**bits ^ _crc_of_byte(crc >> bits - 8 ^ byte, polynomial, bits)
    return content + crc.to_bytes(bits // 8)


@cache
def _silent_frames(hours):
    """RFC 9639, section 9: eight seconds in 15 bytes."""
    numbers = (chr(number).encode() for number in range(round(hours * 3600 * RATE / FRAME)))
    headers = (_with_crc(b"\xff\xf8\x70\x08" + number + (FRAME - 1).to_bytes(2), 7, 8) for number in numbers)
    return [_with_crc(header + bytes(3), 0x8005, 16) for header in headers]


def silent_flac(path, hours, stated_seconds):
    form = RATE << 44 | 15 << 36 | round(stated_seconds * RATE)
    path.write_bytes(
        b"fLaC\x80\0\0\x22" + struct.pack(">HH6xQ16x", FRAME, FRAME, form) + b"".join(_silent_frames(hours))
    )
    return path


def retimed(source, path, step, length):
    """The source's packets in Matroska, `step` seconds apart, each claiming to last `length` seconds."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.audio[0])
        for number, packet in enumerate(one for one in old.demux() if one.size):
            packet.pts = packet.dts = round(number * step * RATE)
            packet.duration, packet.time_base, packet.stream = round(length * RATE), Fraction(1, RATE), stream
            new.mux(packet)
    return path


def wav(path, samples, channels, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.repeat((samples * 32767).astype("<i2"), channels).tobytes())
    return path


def seconds_of(file, **part):
    return sum(block.duration for block in stream_audio(Span(file, **part), lambda _: None))


def test_recordings_past_the_limits_fail_their_own_rows_under_a_cap(capped, examples, tmp_path):
    hours, quiet = MOST_HOURS + 1, np.zeros(100)
    honest = silent_flac(tmp_path / "honest.flac", hours, 3600 * hours)
    causes = {
        honest: TOO_LONG,
        silent_flac(tmp_path / "understated.flac", hours, 2): TOO_LONG,
        silent_flac(tmp_path / "unstated.flac", hours, 0): TOO_LONG,
        retimed(honest, tmp_path / "crowded.mka", 0.001, 0.001): TOO_LONG,
        retimed(silent_flac(tmp_path / "gaps.flac", 1, 0), tmp_path / "gaps.mka", 3000, 8): TOO_LONG,
        wav(tmp_path / "slow.wav", np.zeros(300_000), 1, 1): "sample rate is 1 Hz",
        wav(tmp_path / "fast.wav", quiet, 1, 2_000_000_000): "sample rate is 2,000,000,000 Hz",
        wav(tmp_path / "wide.wav", quiet, 65, RATE): "65 channels",
        wav(tmp_path / "wider.wav", quiet, 30_000, RATE): "30,000 channels",
    }
    good = shutil.copy(examples / "new/new-1.opus", tmp_path / "good.opus")
    out = tmp_path / "out.csv"
    ended = capped(MAIN, "features", *causes, good, "--set", "psr", "--jobs", 1, "--out", out)
    assert ended.status == 1, ended.err
    table = pd.read_csv(out)
    for (file, cause), error in zip(causes.items(), table.error, strict=False):
        assert file.name in error and cause in error
    assert table.iloc[-1].drop("error").notna().all()


def test_censor_writes_nothing_of_a_recording_that_is_too_long(tmp_path):
    file, cuts = silent_flac(tmp_path / "a.flac", MOST_HOURS + 1, 2), pd.DataFrame({"start": [1], "end": [2]})
    with pytest.raises(nadakata.RunError, match=TOO_LONG):
        nadakata.censor(file, out=tmp_path / "b.flac", cuts=cuts)
    assert list(tmp_path.iterdir()) == [file]


def test_a_part_of_a_recording_of_any_length_is_read(tmp_path):
    file = silent_flac(tmp_path / "a.flac", MOST_HOURS + 1, 3600 * (MOST_HOURS + 1))
    assert seconds_of(file, start=50_000, end=50_090) == 90
    assert next(stream_audio(Span(file, start=3600 * 2), pytest.fail)).duration == 60


def test_days_are_within_the_limit_and_so_is_a_header_that_overstates(tmp_path):
    days = silent_flac(tmp_path / "days.flac", 48, 3600 * 48)
    assert next(stream_audio(Span(days), pytest.fail)).duration == 60
    assert seconds_of(silent_flac(tmp_path / "a.flac", 0.05, 3600 * 1000)) == pytest.approx(180, abs=1)


def test_a_leap_of_years_in_the_timestamps_is_closed(tmp_path):
    file = retimed(silent_flac(tmp_path / "a.flac", 0.05, 0), tmp_path / "a.mka", 10**8, 8)
    assert seconds_of(file) == pytest.approx(180, abs=1)


def test_a_long_file_whose_header_agrees_is_not_read_to_its_end(tmp_path):
    """Its end is a hole, so counting alone would find it short."""
    with av.open(start := io.BytesIO(), "w", "mp2") as container:
        stream = container.add_stream("mp2", 16_000, layout="mono", bit_rate=8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1152 * 100), np.int16), "s16", "mono")
        frame.sample_rate = 16_000
        container.mux(stream.encode(frame))
    with (file := tmp_path / "a.mp2").open("wb") as written:
        written.write(start.getvalue() * 600)
        written.truncate(1000 * 3600 * (MOST_HOURS + 1))
    with pytest.raises(ClipError, match=TOO_LONG):
        check_length(file, 0, 0)


@pytest.mark.parametrize(
    ("channels", "rate"), [(32, 48_000), (64, 16_000), (2, 384_000), (1, 768_000), (1, 2000)]
)
def test_real_recorders_are_within_the_limits(tmp_path, channels, rate):
    tone = np.sin(2 * np.pi * 300 * np.arange(rate) / rate) / 2
    (block,) = stream_audio(Span(wav(tmp_path / "a.wav", tone, channels, rate)), pytest.fail)
    assert block.duration == pytest.approx(1, abs=0.01)
    assert block.samples.std() == pytest.approx(tone.std(), rel=0.02)
