"""Echo and crosstalk are not speech of the channel that hears them."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, fftconvolve, sosfilt

from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.io.audio.decoding import decode, stream_audio

# Each side talks alone, then both at once. The first also says something softly while the other talks.
ALONE, OTHER, BOTH, SOFT = (
    slice(int(a * RATE), int(b * RATE)) for a, b in ((0, 4), (5, 9), (10, 13), (14, 17))
)


def delayed(sound, seconds):
    return np.r_[np.zeros(int(seconds * RATE)), sound][: len(sound)]


def in_room(sound):
    response = np.random.default_rng(0).normal(size=6000) * np.geomspace(1, 1e-3, 6000)
    response[0] = np.linalg.norm(response)
    return fftconvolve(sound, response / np.linalg.norm(response))[: len(sound)]


PATHS = {
    "crosstalk": lambda x: 0.35 * x,
    "faint crosstalk": lambda x: 0.02 * x,
    "line": lambda x: 0.2 * delayed(sosfilt(butter(4, [300, 3400], "band", fs=RATE, output="sos"), x), 0.183),
    "satellite": lambda x: 0.2 * delayed(x, 0.65),
    "speakerphone": lambda x: 0.1 * delayed(in_room(x), 0.12),
}


@pytest.fixture(scope="module")
def call(data, decoded):
    read = pd.read_csv(data / "librispeech/manifest.csv").query("duration > 8")
    sides = np.zeros((2, 18 * RATE))
    for side, (_, own), places in zip(
        sides, read.groupby("speaker"), [(ALONE, BOTH, SOFT), (OTHER, BOTH, SOFT)], strict=False
    ):
        for place, file in zip(places, np.resize(own.file, 3), strict=True):
            sound = decoded(data / "librispeech" / file).samples[RATE:][: place.stop - place.start]
            side[place] = 0.05 * sound / sound.std()
    sides[0, SOFT] /= 8
    return sides


def recorded(call, path):
    return (
        call + np.stack([path(call[1]), path(call[0])]) + np.random.default_rng(0).normal(0, 5e-5, call.shape)
    )


def heard(file, **part):
    return np.concatenate([block.samples for block in stream_audio(Span(file, **part), pytest.fail)])


@pytest.mark.parametrize("path", PATHS)
def test_echo_goes_and_overlapping_or_soft_speech_stays(call, write_wav, tmp_path, path):
    file = write_wav(tmp_path / "a.wav", recorded(call, PATHS[path]).T)
    own = heard(file, channel=1)
    assert own[OTHER].std() < 1e-4
    for place in ALONE, BOTH, SOFT:
        assert np.corrcoef(own[place], call[0, place])[0, 1] > (0.8 if place is SOFT else 0.98)
        assert own[place].std() > 0.7 * call[0, place].std()
    np.testing.assert_array_equal(heard(file)[: len(own)], own)


def test_a_clean_call_keeps_every_sample(data):
    file = data / "calls/audio/0002f70f7386445b.flac"
    (block,) = decode(Span(file), pytest.fail)
    np.testing.assert_array_equal(heard(file), block.samples.ravel())


def test_a_part_is_cleaned_as_the_whole_is_even_across_minutes(call, write_wav, tmp_path):
    file = write_wav(tmp_path / "a.wav", recorded(np.tile(call, 4)[:, : 62 * RATE], PATHS["line"]).T)
    whole = heard(file, channel=1)
    assert len(whole) == 62 * RATE
    assert whole[60 * RATE :].std() < 1e-4  # The last two seconds hold only echo.
    for start, end in (9.5, 12.25), (55.1, 61):
        part = heard(file, channel=1, start=start, end=end)
        np.testing.assert_allclose(part, whole[round(start * RATE) : round(end * RATE)], atol=1e-4)


def test_a_side_that_never_speaks_does_not_say_what_it_hears(call, write_wav, tmp_path):
    file = write_wav(tmp_path / "a.wav", recorded(call * [[0], [1]], lambda x: x / 10).T)
    (block,) = stream_audio(Span(file, 1), pytest.fail)
    assert block.channel == 1
    assert block.samples.std() < 1e-4


@pytest.mark.parametrize("gains", [[1], [1, 1], [1, 0.6], [1, 0]])
def test_a_channel_that_holds_the_whole_call_is_no_side(call, write_wav, tmp_path, gains):
    file = write_wav(tmp_path / "a.wav", np.outer(call.sum(axis=0), gains))
    (block,) = stream_audio(Span(file, 1), pytest.fail)
    assert block.channel is None
    np.testing.assert_allclose(block.samples, call.sum(axis=0), atol=1e-4)


def test_a_span_can_keep_only_some_intervals(call, write_wav, tmp_path):
    file = write_wav(tmp_path / "a.wav", call.sum(axis=0))
    own = heard(file, start=1, end=12, only=((0, 4.5), (10, 11)))
    np.testing.assert_allclose(own[: 3 * RATE], call[0, RATE : 4 * RATE], atol=1e-4)
    assert own[9 * RATE : 10 * RATE].any()
    assert not own[4 * RATE : 9 * RATE].any()
    assert not own[10 * RATE :].any()
