"""Preparation and augmentation, on signals of known value and on speech."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from nadakata.acoustic.prosody import measure
from nadakata.acoustic.transforms.augmentation import Augmenter, warp
from nadakata.acoustic.transforms.preparation import transform_blocks
from nadakata.acoustic.transforms.settings import AudioPreparation, Augmentation
from nadakata.core.audio import RATE, Audio


def tone(hertz, seconds=1.0):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * RATE)) / RATE)).astype(np.float32)


def hiss(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def prepared(*blocks, **settings):
    return np.concatenate(list(transform_blocks(iter(blocks), AudioPreparation(**settings), None)))


def copies(samples, count=20, **settings):
    made = (Augmenter(Augmentation(**settings), seed, None) for seed in range(count))
    return [np.concatenate(list(transform_blocks(iter([samples]), None, copy))) for copy in made]


def snr(clean, noisy):
    return 20 * np.log10(clean.std() / (noisy - clean).std())


@pytest.fixture(scope="module")
def speech(data, decoded):
    return decoded(data / "emodb/audio/03a01Nc.flac").samples


def test_a_lower_rate_keeps_only_its_band():
    assert snr(tone(3000), prepared(tone(3000) + tone(4200), rate=8000)) > 30


def test_trimming_takes_the_ends_and_keeps_the_pauses():
    quiet, loud = hiss(1, 1e-4), tone(200)
    kept = prepared(
        quiet, np.concatenate([quiet, loud]), quiet, np.concatenate([loud, quiet]), quiet, trim=True
    )
    np.testing.assert_array_equal(kept, np.concatenate([loud, quiet, loud]))


def test_a_length_is_cut_or_filled():
    np.testing.assert_array_equal(prepared(tone(200), tone(200), seconds=1.5), np.tile(tone(200), 2)[:24_000])
    np.testing.assert_array_equal(prepared(tone(200), seconds=70), np.pad(tone(200), (0, 69 * RATE)))


def test_noise_is_reduced_and_clean_speech_is_spared(speech):
    clean = np.pad(speech, RATE // 2)
    noisy = clean + hiss(len(clean) / RATE, clean.std() / 2)
    assert snr(clean, prepared(noisy, reduce_noise=True)) > snr(clean, noisy) + 5
    assert snr(speech, prepared(speech, reduce_noise=True)) > 30


def test_only_speech_is_kept(speech):
    kept = prepared(np.concatenate([hiss(2, 0.05), speech, hiss(3, 0.05), speech]), speech_only=True)
    assert len(kept) / len(speech) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("lead", [0, 0.3, 1.7])
def test_a_clip_begins_at_its_onset_despite_noise(lead):
    sound = np.pad(tone(200, 0.5), (round(lead * RATE), RATE))
    kept = prepared(sound + hiss(len(sound) / RATE, 0.02), onset=True)
    assert 0 <= np.argmax(np.abs(kept) > 0.2) / RATE < 0.2


@pytest.mark.parametrize(("longer", "higher"), [(0.8, 1), (1.25, 1), (1, 0.84), (1, 1.19), (0.9, 1.1)])
def test_tempo_and_pitch_change_apart_as_praat_hears_them(speech, longer, higher):
    warped = warp(speech, longer, higher)
    before, after = measure(Audio(speech)), measure(Audio(warped))
    assert len(warped) == round(len(speech) * longer)
    at_same_place = before.pitch_hz.take(
        (np.arange(len(after.pitch_hz)) / longer).round().astype(int), mode="clip"
    )
    assert np.nanmedian(after.pitch_hz / at_same_place) == pytest.approx(higher, rel=0.01)
    assert np.nanmean(after.harmonicity_db) > np.nanmean(before.harmonicity_db) - 2
    assert warped.std() == pytest.approx(speech.std(), rel=0.1)


def test_each_copy_draws_its_amounts_within_the_limits():
    sound = tone(200)
    ratios = [snr(sound, copy) for copy in copies(sound, noise_snr_db=10)]
    gains = [20 * np.log10(copy.std() / sound.std()) for copy in copies(sound, gain_db=6)]
    lengths = [len(copy) / RATE for copy in copies(sound, stretch=0.2)]
    click = np.eye(1, RATE, 8000, np.float32)[0]
    places = [copy.argmax() / RATE for copy in copies(click, shift_seconds=0.1)]
    for drawn, low, high in [(ratios, 10, 25), (gains, -6, 6), (lengths, 0.8, 1.2), (places, 0.4, 0.6)]:
        assert low <= min(drawn) < low + (high - low) / 3
        assert high - (high - low) / 3 < max(drawn) <= high


@pytest.mark.parametrize(("colour", "slope"), [("white", 0), ("pink", -1), ("brown", -2)])
def test_noise_has_its_colour(colour, slope):
    (copy,) = copies(tone(200, 4), 1, background=colour)
    hertz, power = signal.welch(copy - tone(200, 4), RATE)
    assert np.polyfit(np.log(hertz[4:-1]), np.log(power[4:-1]), 1)[0] == pytest.approx(slope, abs=0.1)


def test_a_share_of_the_copies_goes_down_a_telephone():
    sound = tone(1000) + tone(6000)
    called = [copy for copy in copies(sound, 40, telephone=0.5) if not np.array_equal(copy, sound)]
    assert 12 <= len(called) <= 28
    assert all(25 < snr(tone(1000), copy) < 45 and len(np.unique(copy)) <= 256 for copy in called)


@given(st.integers(1, 3000), st.sampled_from([0, 1e-7, 0.1, 30]), st.integers(0, 1000), st.booleans())
def test_any_clip_survives_every_step(length, level, seed, cut):
    preparation = AudioPreparation(
        rate=8000, reduce_noise=True, speech_only=True, trim=True, onset=True, seconds=0.1 if cut else None
    )
    most = {"stretch": 0.5, "pitch_semitones": 12, "gain_db": 20, "shift_seconds": 1, "telephone": 0.5}
    copy = Augmenter(Augmentation(**most, background="pink", noise_snr_db=0), seed, None)
    blocks = list(transform_blocks(iter([hiss(length / RATE, level)]), preparation, copy))
    assert blocks
    assert all(len(block) and block.dtype == np.float32 and np.isfinite(block).all() for block in blocks)
    assert not cut or sum(map(len, blocks)) == 1600
