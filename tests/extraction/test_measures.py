"""Spectral measures, contours, preparation and augmentation, from files to clips."""

import shutil
import tracemalloc

import numpy as np
import pytest

from nadakata.acoustic import prosody
from nadakata.acoustic import settings as ex
from nadakata.acoustic.transforms.settings import AudioPreparation, Augmentation
from nadakata.core.audio import RATE
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.extraction import batches, decoding, segmenter
from nadakata.extraction.request import PROSODY, VOICE, ExtractionRequest, FeatureSpec
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "jobs": 1, "progress": False}
MEL, CONTOURS = FeatureSpec(ex.LogMel()), FeatureSpec(ex.Contours(pitch="hz"))


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def file(data):
    return data / "emodb/audio/03a01Nc.flac"


@pytest.fixture
def calls(monkeypatch):
    def counted(module, name):
        made, original = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: made.append(given) or original(*given))
        return made

    return counted


def measured(audio, *measures, **options):
    row = Row(audio if isinstance(audio, Span) else Span(audio))
    (clip,) = extract([row], ExtractionRequest(features=frozenset(measures)), dict(TINY, **options))
    assert clip.error is None
    return [clip.features[measure.key] for measure in measures]


def test_all_measures_share_one_decoding_and_contours_share_praat(file, calls):
    decodings, analyses = calls(decoding, "stream_audio"), calls(prosody, "measure")
    cut = FeatureSpec(ex.Mfcc(), AudioPreparation(seconds=0.5))
    copy = FeatureSpec(ex.LogMel(), None, Augmentation(), 1)
    first = measured(file, cut, copy, MEL, CONTOURS, PROSODY)
    np.testing.assert_equal(measured(file, cut, copy, MEL, CONTOURS, PROSODY), first)
    assert len(decodings) == len(analyses) == 1


def test_spectral_measures_need_no_voice_detector(file, calls):
    cuttings = calls(segmenter, "cut_windows")
    measured(file, MEL, FeatureSpec(ex.Spectral()))
    assert not cuttings


def test_a_recording_too_long_to_hold_gives_the_same(file, monkeypatch):
    measures = MEL, CONTOURS, FeatureSpec(ex.Mfcc(), AudioPreparation(trim=True))
    held = measured(file, *measures, cache=False)
    monkeypatch.setattr(decoding, "_HELD_SECONDS", 1)
    np.testing.assert_equal(measured(file, *measures, cache=False), held)


def test_all_frames_lie_on_one_grid(file, decoded, write_wav, tmp_path):
    speech = decoded(file).samples
    late = write_wav(tmp_path / "late.wav", np.r_[np.pad(speech, (7 * RATE, 3 * RATE)), speech])
    coarse, voice = FeatureSpec(ex.Contours(step=0.1)), FeatureSpec(ex.Voice(step=0.1, layers=[1, 3]))
    mel, contours, coarse, voice = measured(Span(late, start=2), MEL, CONTOURS, coarse, voice)
    seconds = 8 + 2 * len(speech) / RATE
    assert len(mel) == len(contours) == np.ceil(100 * seconds)
    assert voice.shape == (len(coarse), 2 * 384) == (np.ceil(10 * seconds), 768)
    assert np.isnan(contours[:500]).all()
    assert np.isnan(voice[:40]).all()
    assert np.isfinite(voice[np.isfinite(coarse[:, 0])]).all()
    spoken, level = np.flatnonzero(np.isfinite(contours[:-9, 1])), 10 * np.log10((10 ** (mel / 10)).sum(1))
    likeness = [np.corrcoef(contours[spoken, 1], level[spoken + lag])[0, 1] for lag in range(-3, 4)]
    assert (np.argmax(likeness), max(likeness) > 0.9) == (3, True)
    assert 27.5 * 2 ** (np.nanmedian(coarse[:, 0]) / 12) == pytest.approx(
        np.nanmedian(contours[:, 0]), rel=0.05
    )


def test_the_sides_of_a_call_share_one_timeline(data, file, decoded, write_wav, tmp_path):
    man, woman = (decoded(one).samples[:24_000] for one in (file, data / "emodb/audio/08a01Na.flac"))
    sides = np.column_stack([np.pad(man, (0, 40_000)), np.pad(woman, (40_000, 0))])
    call, mix = write_wav(tmp_path / "call.wav", sides), write_wav(tmp_path / "mix.wav", sides.sum(1))
    mel, contours = measured(call, MEL, CONTOURS)
    np.testing.assert_allclose(mel, measured(mix, MEL)[0], atol=1e-3)
    assert np.nanmedian(contours[:150, 0]) < 140 < np.nanmedian(contours[250:, 0])
    assert np.isnan(measured(Span(call, channel=1), CONTOURS)[0][250:]).all()


def test_a_vector_takes_no_more_memory_for_a_longer_recording(write_wav, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_LONGEST_BATCH_SECONDS", 30)
    minute, peaks = np.random.default_rng(0).normal(0, 0.1, 70 * RATE).astype(np.float32), []
    for count in (1, 5, 25):
        file = write_wav(tmp_path / f"{count}.wav", np.tile(minute, count))
        tracemalloc.start()
        measured(file, FeatureSpec(ex.Spectrogram(summary="statistics")))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 20e6  # The further samples alone would take 90 MB.


def test_every_kind_of_measure_hears_the_altered_audio_and_the_transcript_does_not(file):
    extractors = [ex.Prosody(), ex.Contours(), ex.Voice(), ex.Spectral(), ex.LogMel()]
    forms = [(), (AudioPreparation(seconds=0.8),), (None, Augmentation(pitch_semitones=4), 1)]
    measures = [[FeatureSpec(extractor, *form) for form in forms] for extractor in extractors]
    rows, exact = [Row(Span(file), language="de")], dict(TINY, cache=False)
    (plain,) = extract(rows, ExtractionRequest(transcript=True), exact)
    altered = frozenset(measure for own in measures for measure in own[1:])
    (clip,) = extract(rows, ExtractionRequest(transcript=True, features=altered), exact)
    assert (clip.transcript, clip.duration, clip.fingerprint) == (
        plain.transcript,
        plain.duration,
        plain.fingerprint,
    )
    for untouched, (_, *others) in zip(measured(file, *(own[0] for own in measures)), measures, strict=True):
        assert not any(np.array_equal(clip.features[one.key], untouched, equal_nan=True) for one in others)
    assert len(clip.features[measures[1][1].key]) == len(clip.features[measures[4][1].key]) == 80


def test_a_copy_depends_on_the_clips_content_and_its_number_alone(file, tmp_path):
    def copy(number, copies=2):
        return FeatureSpec(ex.LogMel(), None, Augmentation(copies=copies, noise_snr_db=10), number)

    original, first, second = measured(file, copy(0), copy(1), copy(2), cache=False)
    renamed = shutil.copy(file, tmp_path / "other.flac")
    np.testing.assert_allclose(measured(renamed, copy(1, copies=5), cache=False)[0], first, atol=1e-3)
    assert not np.allclose(first, second, atol=1)
    assert not np.allclose(first, original, atol=1)
    assert (copy(0), PROSODY.key, VOICE.key) == (MEL, "prosody", "voice")


def test_backgrounds_go_by_their_content(file, write_wav, tmp_path):
    (folder := tmp_path / "sounds").mkdir()
    copy = FeatureSpec(ex.Spectrogram(), None, Augmentation(background=str(folder), background_snr_db=-20), 1)
    for hertz in (3000, 5000):
        write_wav(folder / "hum.wav", 0.1 * np.sin(2 * np.pi * hertz * np.arange(4000) / RATE))
        assert measured(file, copy)[0].mean(0).argmax() * RATE / 512 == hertz
    (folder / "hum.wav").write_text("not a sound")
    with pytest.raises(UsageError, match=r"hum\.wav"):
        measured(file, copy)
    with pytest.raises(UsageError, match="pink"):
        measured(file, FeatureSpec(ex.LogMel(), None, Augmentation(background="pnik"), 1))


def test_a_telephone_model_hears_only_that_band_in_its_spectra(file):
    (clip,) = extract([Row(Span(file))], ExtractionRequest(features=frozenset({MEL}), telephone=True), TINY)
    lost = (measured(file, MEL)[0] - clip.features[MEL.key]).mean(0)
    assert abs(lost[20]) < 0.1
    assert lost[-5] > 30
