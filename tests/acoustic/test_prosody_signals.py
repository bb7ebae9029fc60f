"""Each measure on a signal of known value."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from nadakata.acoustic.prosody import measure, summarise
from nadakata.acoustic.prosody_sets import DESCRIPTIONS, NAMES, SETS
from nadakata.acoustic.prosody_statistics import intensity_peaks
from nadakata.core.audio import RATE, Audio

pytestmark = pytest.mark.filterwarnings("error")
approx = pytest.approx


def clock(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def voice(hertz, seconds=1.0):
    """Five harmonics at 70 dB; `hertz` is a number or one value a sample."""
    phase = 2 * np.pi * np.cumsum(hertz * np.ones_like(clock(seconds))) / RATE
    wave = sum(np.sin(k * phase) / k for k in range(1, 6))
    return wave / wave.std() * 2e-5 * 10 ** (70 / 20)


def syllables(seconds, hertz=150):
    """Four a second."""
    return voice(hertz, seconds) * (0.6 - 0.4 * np.cos(2 * np.pi * 4 * clock(seconds)))


def pulses(periods, amplitudes):
    """A decaying resonance struck once a period (in samples)."""
    strikes = np.zeros(sum(periods))
    strikes[np.cumsum(periods) - periods] = amplitudes
    return np.convolve(strikes, np.exp(-900 * clock(0.005)) * np.sin(2 * np.pi * 600 * clock(0.005))) / 4


def noise(like, below_db):
    return np.random.default_rng(0).normal(0, like.std() / 10 ** (below_db / 20), len(like))


def window(*parts, start=0.0, channel=None):
    return measure(Audio(np.concatenate(parts).astype(np.float32), start, channel))


def pooled(*windows):
    return dict(zip(NAMES, summarise(windows).tolist(), strict=True))


def prosody(*parts):
    return pooled(window(*parts))


def test_the_sets_are_the_papers():
    assert [len(SETS[name]) for name in ("psr", "isr", "pisr")] == [4, 4, 7]
    assert set(SETS["pisr"]) == {*SETS["psr"], *SETS["isr"]} < set(SETS["prosody"])
    assert len(set(DESCRIPTIONS.values())) == len(NAMES)


def test_the_manual_lists_every_measure(examples):
    manual = (examples.parent / "docs" / "reference" / "features.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("hertz", [62, 70, 110, 220, 440, 650, 780])
def test_steady_pitch_inside_and_outside_praats_default_range(hertz):
    found = prosody(voice(hertz))
    assert found["pitch_median_hz"] == approx(hertz, rel=0.005)
    assert found["pitch_mean_hz"] == approx(hertz, rel=0.005)
    assert found["pitch_sd_st"] < 0.1
    assert found["voiced_fraction"] > 0.95
    assert found["harmonicity_mean_db"] > 20
    assert found["jitter_local_pct"] < 0.2


@pytest.mark.parametrize("direction", [1, -1])
def test_an_octave_glide(direction):
    hertz = (110 * 2 ** (clock(2) / 2))[::direction]
    found = prosody(voice(hertz, 2))
    expected = {
        "pitch_mean_hz": hertz.mean(),
        "pitch_sd_hz": hertz.std(),
        "pitch_range_hz": np.ptp(np.percentile(hertz, [1, 99])),
        "pitch_p10_st": 25.2,
        "pitch_median_st": 30,
        "pitch_p90_st": 34.8,
        "pitch_range_st": 12 * 0.98,
        "pitch_iqr_st": 6,
        "pitch_sd_st": 12**0.5,
        "pitch_slope_st_per_s": 6 * direction,
    }
    assert {name: found[name] for name in expected} == approx(expected, rel=0.02)
    assert found["pitch_rising_fraction"] == approx(max(direction, 0), abs=0.02)


def test_slow_rises_and_quick_falls_of_pitch():
    semitones = np.interp(clock(4) % 2, [0, 1.5, 2], [0, 9, 0])
    found = prosody(voice(150 * 2 ** (semitones / 12), 4))
    assert found["pitch_rise_st_per_s"] == approx(6, rel=0.06)
    assert found["pitch_fall_st_per_s"] == approx(18, rel=0.06)
    assert found["pitch_movement_st_per_s"] == approx(9, rel=0.06)
    assert found["pitch_rising_fraction"] == approx(0.75, abs=0.02)


def test_a_crescendo():
    found = prosody(voice(150, 10) * 10 ** ((clock(10) * 2 - 20) / 20))
    levels = {"mean": 60, "p10": 52, "median": 60, "p90": 68, "range": 19.6, "iqr": 10, "sd": 20 / 12**0.5}
    assert {kind: found[f"intensity_{kind}_db"] for kind in levels} == approx(levels, abs=0.3)
    assert found["intensity_slope_db_per_s"] == approx(2, rel=0.02)


def test_slow_rises_and_quick_falls_of_intensity():
    decibels = np.interp(clock(6) % 1.5, [0, 1, 1.5], [-20, 0, -20])
    found = prosody(voice(150, 6) * 10 ** (decibels / 20))
    assert found["intensity_rise_db_per_s"] == approx(20, rel=0.06)
    assert found["intensity_fall_db_per_s"] == approx(40, rel=0.06)
    assert found["intensity_movement_db_per_s"] == approx(80 / 3, rel=0.06)


@pytest.mark.parametrize("noise_db", [200, 18])
def test_rates_and_pauses_in_silence_and_on_a_noisy_line(noise_db):
    talk = syllables(2)
    call = np.concatenate([np.zeros(RATE), talk, np.zeros(RATE), talk, np.zeros(RATE)])
    found = prosody(call + noise(call, noise_db))
    expected = {
        "speaking_rate_syl_per_s": 16 / 5,
        "articulation_rate_syl_per_s": 4,
        "pause_rate_per_min": 12,
        "pause_mean_s": 1,
        "pause_fraction": 0.2,
        "voiced_run_mean_s": 2,
    }
    assert {name: found[name] for name in expected} == approx(expected, rel=0.07)


def test_unvoiced_frames_count_as_speech_but_not_as_pitch():
    found = prosody(voice(200), noise(voice(200, 0.25), 3), voice(200))
    assert found["voiced_fraction"] == approx(2 / 2.25, abs=0.02)
    assert found["pitch_mean_hz"] == approx(200, rel=0.005)
    assert found["harmonicity_mean_db"] > 30
    assert found["pause_fraction"] == 0


def test_digital_silence_inside_a_clip_leaves_its_intensity():
    assert prosody(voice(150), np.zeros(RATE), voice(150))["intensity_mean_db"] == approx(70, abs=1)


def test_jitter_of_alternating_periods():
    found = prosody(pulses(np.tile([159, 161], 100), 1))
    assert found["jitter_local_pct"] == approx(100 * 2 / 160, rel=0.05)
    assert found["jitter_ppq5_pct"] == approx(100 * 0.8 / 160, rel=0.05)


def test_shimmer_of_alternating_amplitudes():
    found = prosody(pulses(np.full(200, 160), np.tile([0.97, 1.03], 100)))
    assert found["shimmer_local_pct"] == approx(6, rel=0.05)
    assert found["shimmer_apq5_pct"] == approx(2.4, rel=0.05)


@pytest.mark.parametrize("hertz", [90, 233])
@pytest.mark.parametrize("ratio_db", [5, 15, 25])
def test_harmonicity_is_the_ratio_of_voice_to_noise(hertz, ratio_db):
    found = prosody(voice(hertz, 2) + noise(voice(hertz, 2), ratio_db))
    assert found["harmonicity_mean_db"] == approx(ratio_db, abs=1)


def test_spread_of_harmonicity():
    tone = voice(200, 2)
    found = prosody(tone + noise(tone, 5), tone + noise(tone, 25))
    assert found["harmonicity_sd_db"] == approx(10, abs=1)


def test_a_shout_is_kept_and_a_blip_is_not():
    assert prosody(voice(110, 4), voice(310, 0.6))["pitch_range_hz"] == approx(200, rel=0.02)
    assert prosody(voice(110, 2), voice(510, 0.08), voice(110, 2))["pitch_range_hz"] < 5


def test_a_loud_click_and_an_offset_change_nothing():
    quiet, click = syllables(3) / 20, np.r_[np.zeros(RATE), np.ones(8), np.zeros(RATE)]
    alone = prosody(quiet)
    for found in (prosody(click, quiet), prosody(quiet + 0.2)):
        for name in ("pitch_mean_hz", "intensity_mean_db", "speaking_rate_syl_per_s", "voiced_fraction"):
            assert found[name] == approx(alone[name], rel=0.03)


def test_the_gap_between_windows_is_a_pause():
    found = pooled(window(syllables(2), start=10), window(syllables(2), start=15))
    assert found["pause_mean_s"] == approx(3, abs=0.02)
    assert found["speaking_rate_syl_per_s"] == approx(16 / 7, rel=0.02)


@pytest.mark.parametrize("second", [{"channel": 2, "start": 9}, {"channel": 1, "start": 0}])
def test_no_pause_lies_between_two_sides_or_two_files(second):
    found = pooled(window(syllables(2), channel=1), window(syllables(2, hertz=250) / 50, **second))
    assert found["pause_fraction"] == 0
    assert found["speaking_rate_syl_per_s"] == approx(4, rel=0.02)
    assert found["pitch_mean_hz"] == approx(200, rel=0.02)


@pytest.mark.parametrize("samples", [[], [0.5], [0.1] * RATE, [0.0] * RATE, voice(150, 0.02)])
def test_nothing_to_measure(samples):
    assert np.isnan(summarise([window(samples)])).all()
    assert prosody(voice(150)) == pooled(window(samples), window(voice(150), start=5))


@pytest.mark.parametrize("seed", range(5))
def test_pink_noise_is_not_a_voice(seed):
    spectrum = np.fft.rfft(np.random.default_rng(seed).normal(size=3 * RATE))
    rumble = np.fft.irfft(spectrum / np.sqrt(1 + np.arange(len(spectrum))))
    assert np.isnan(summarise([window(rumble)])).all()


def test_no_windows():
    assert np.isnan(summarise([])).all()


@given(st.lists(st.tuples(st.integers(1, 3000), st.integers(0, 4000), st.sampled_from([0, 1e-30, 1e-4, 1]))))
def test_any_short_sound_gives_numbers_or_nan(pieces):
    parts = [gain * np.cos(2 * np.pi * hertz * np.arange(n) / RATE) for n, hertz, gain in pieces[:5]]
    vector = summarise([window([], *parts)])
    assert (vector.dtype, vector.shape) == (np.float32, (len(NAMES),))
    assert not np.isinf(vector).any()


@given(st.integers(0, 10**6))
def test_peaks_are_scipys(seed):
    levels = np.random.default_rng(seed).normal(0, 1.5, 200).cumsum()
    expected = find_peaks(np.pad(levels, 1, constant_values=-1000), prominence=2)[0] - 1
    assert intensity_peaks(levels) == expected.tolist()


def test_contours_are_small_and_survive_pickling():
    contours = window(syllables(5))
    sent = pickle.dumps(contours)
    assert len(sent) < 8000
    assert pooled(pickle.loads(sent)) == pooled(contours)


@pytest.mark.parametrize(("module", "heavy"), [("prosody", "scipy"), ("prosody_sets", "numpy")])
def test_imports_stay_light(module, heavy, examples):
    code = f"import sys, nadakata.acoustic.{module}; sys.exit('{heavy}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=examples.parent).returncode == 0
