"""Prosody on real speech."""

import csv
from itertools import pairwise

import numpy as np
import pytest
from parselmouth import Sound
from parselmouth.praat import call

from nadakata.acoustic.contours import find_speech
from nadakata.acoustic.prosody import measure, summarise
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.acoustic.prosody_statistics import count_syllables
from nadakata.core.audio import RATE, Audio
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio

pytestmark = pytest.mark.filterwarnings("error")
approx = pytest.approx


def read(path, end=None):
    return list(stream_audio(Span(path, end=end), lambda _: None))


def prosody(windows):
    return dict(zip(NAMES, summarise([measure(audio) for audio in windows]).tolist(), strict=True))


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def clean(awkward):
    return prosody(read(awkward / "audio/clean.flac"))


def test_every_format_has_the_same_pitch(awkward, clean):
    pitches = {
        path.name: prosody(read(path))["pitch_median_hz"] for path in (awkward / "audio/same").iterdir()
    }
    assert len(pitches) > 20
    assert pitches == approx(dict.fromkeys(pitches, clean["pitch_median_hz"]), rel=0.05)


def test_zeros_at_the_ends_change_nothing(awkward, clean):
    assert prosody(read(awkward / "audio/special/zero-padded.flac")) == approx(clean, rel=1e-4)


def test_gain_moves_only_the_levels(awkward, clean):
    [audio] = read(awkward / "audio/clean.flac")
    levels = {f"intensity_{kind}_db" for kind in ("mean", "p10", "median", "p90")}
    expected = {name: value - 60 * (name in levels) for name, value in clean.items()}
    assert prosody([Audio(audio.samples / 1000)]) == approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", ["silence.flac", "hiss.flac", "20ms.wav"])
def test_no_speech_gives_nan(awkward, name, capfd):
    assert np.isnan(list(prosody(read(awkward / "audio/special" / name)).values())).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["clean.flac", "special/nan-samples.wav", "special/two-callers.flac"])
def test_speech_gives_finite_values(awkward, name):
    assert np.isfinite(list(prosody(read(awkward / "audio" / name)).values())).all()


def test_hiss_before_speech_is_not_speech(awkward, clean):
    found = prosody(read(awkward / "audio/special/hiss-then-speech.opus"))
    assert found["speaking_rate_syl_per_s"] == approx(clean["speaking_rate_syl_per_s"], rel=0.2)


def test_windows_agree_with_the_whole(data):
    for row in manifest(data / "long"):
        [whole] = read(data / "long" / row["file"], end=30)
        loudness = np.abs(whole.samples).reshape(3, 50, -1).mean(axis=2)
        cuts = [0, *((10 * third + 0.2 * loudness[third].argmin() + 0.1) for third in range(3)), 30]
        windows = [Audio(whole.samples[round(a * RATE) : round(b * RATE)], a) for a, b in pairwise(cuts)]
        expected, found = prosody([whole]), prosody(windows)
        for name in NAMES:
            assert found[name] == approx(expected[name], rel=0.05, abs=0.1 * ("slope" in name)), name


@pytest.fixture(scope="module")
def counted(data):
    rows = [row for row in manifest(data / "emodb") if row["syllables"]][::6]
    return [(read(data / "emodb" / row["file"])[0], int(row["syllables"])) for row in rows]


def test_syllables_follow_the_corpus_count(counted):
    sides = [find_speech([measure(audio)])[0] for audio, _ in counted]
    found = [count_syllables(side.intensity_db, np.isfinite(side.pitch_hz)) for side in sides]
    assert np.corrcoef(found, [count for _, count in counted])[0, 1] > 0.85


def praats_own(audio):
    """Full band, in two passes: the second within the range that the first finds."""
    sound = Sound(audio.samples.astype(float), RATE)
    hertz = sound.to_pitch().selected_array["frequency"]
    floor, ceiling = np.quantile(hertz[hertz > 0], [0.25, 0.75]) * (0.7, 1.75)
    pitch = sound.to_pitch(0.01, floor, ceiling)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    harmonicity = sound.to_harmonicity_ac(minimum_pitch=floor, silence_threshold=0.03, periods_per_window=4.5)
    # Praat's command rates unvoiced sounds too.
    voiced = np.isfinite([pitch.get_value_at_time(time) for time in harmonicity.xs()])
    decibels = harmonicity.values[0, voiced]
    return {
        "pitch_median_hz": call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"),
        "pitch_mean_hz": call(pitch, "Get mean", 0, 0, "Hertz"),
        "pitch_sd_hz": call(pitch, "Get standard deviation", 0, 0, "Hertz"),
        "jitter_local_pct": 100 * call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3),
        "shimmer_local_pct": 100 * call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6),
        "harmonicity_mean_db": decibels[decibels > -200].mean(),
    }


def test_agreement_with_praats_own_commands(counted):
    pairs = [(prosody([audio]), praats_own(audio)) for audio, _ in counted[::3]]
    for name in pairs[0][1]:
        ours, theirs = np.array([(ours[name], theirs[name]) for ours, theirs in pairs]).T
        assert np.corrcoef(ours, theirs)[0, 1] > 0.8, name
        assert np.median(np.abs(ours / theirs - 1)) < (0.05 if "pitch" in name else 0.2), name
