"""The awkward recordings through every command that reads audio.

Here the smallest Whisper listens. tests/workflows/test_transcribe.py has the default model's exact words,
and tests/censoring/test_media.py the place of a cut in every format.
"""

import jiwer
import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.letters import letters_of

HEARING = {"asr": "openai/whisper-tiny", "language": "en", "jobs": 1}
SENTENCE, SECONDS = "No sound broke the stillness of the night", 3.295
CAUSES = {
    "refuse/empty.wav": "empty",
    "refuse/error-page.mp3": "not audio",
    "refuse/header-only.wav": "no audio",
    "refuse/no-audio.mp4": "no audio track",
    "refuse/playlist.wav": "not audio",
}
SILENT = ["special/20ms.wav", "special/hiss.flac", "special/silence.flac"]
TWO_SENTENCES = ["special/joined.mp3", "special/two-callers.flac"]
WARNINGS = {"cut-short.wav": "shorter than its header says", "nan-samples.wav": "NaN"}


@pytest.fixture(scope="module")
def audio(awkward):
    return awkward / "audio"


@pytest.fixture(scope="module")
def sheet(audio):
    """Every file. `name` is its path within the folder."""
    files = sorted(file for file in audio.rglob("*") if file.is_file())
    return pd.DataFrame({"file": map(str, files), "name": [str(file.relative_to(audio)) for file in files]})


@pytest.fixture(scope="module")
def same(sheet):
    names = [name for name in sheet.name if name.startswith("same/")]
    assert len(names) > 20
    return names


@pytest.fixture(scope="module")
def labelled(sheet, data):
    """The awkward files are one class, and another sentence is the other."""
    others = pd.read_csv(data / "timit/manifest.csv")[:80:8]
    others = pd.DataFrame({"file": [str(data / "timit" / file) for file in others.file], "name": others.file})
    table = pd.concat([sheet.assign(label="night"), others.assign(label="other")], ignore_index=True)
    return table.assign(speaker=np.arange(len(table)) % 12)


@pytest.fixture(scope="module")
def model(labelled):
    return nadakata.train(labelled, folds=2, **HEARING)


def by_name(table, audio):
    return table.set_axis([file.removeprefix(f"{audio}/") for file in table.file])


def assert_refused(table, also=()):
    """Those rows failed, each naming its file and the cause, and no others."""
    errors = table.error.dropna()
    assert sorted(errors.index) == sorted([*CAUSES, *also])
    assert all(name in errors[name] and cause in errors[name] for name, cause in CAUSES.items())


def assert_warned(caplog):
    for name, cause in WARNINGS.items():
        assert any(name in line and cause in line for line in caplog.messages), name


def assert_said(texts, names):
    """The smallest Whisper may miss a word or two over a telephone."""
    for name in names:
        assert jiwer.cer(letters_of(SENTENCE), letters_of(texts[name])) < 0.25, name


def assert_heard(texts, same):
    assert_said(
        texts, [*same, "special/nan-samples.wav", "special/ends-at-30s.flac", "special/hiss-then-speech.opus"]
    )
    assert all(word in texts[name] for name in TWO_SENTENCES for word in ("stillness", "harvest"))
    assert "sound" in texts["special/cut-short.wav"]
    assert not any(texts[name] for name in SILENT)


@pytest.mark.parametrize("align", [False, True])
def test_word_times(sheet, same, audio, align, caplog):
    given = sheet.assign(text=SENTENCE) if align else sheet
    words = by_name(nadakata.transcribe(given, words=True, align=align, **HEARING), audio)
    assert_refused(words, also=SILENT if align else ())
    assert_warned(caplog)
    starts, ends = words.start.groupby(level=0).min(), words.end.groupby(level=0).max()
    late = {"special/hiss-then-speech.opus": 8, "special/ends-at-30s.flac": 30 - SECONDS}
    for name, shift in (dict.fromkeys(same, 0) | late).items():
        assert [starts[name] - shift, ends[name] - shift] == pytest.approx(
            [starts["clean.flac"], ends["clean.flac"]], abs=0.1
        )
    if not align:
        assert_heard(words.word.dropna().groupby(level=0).sum().reindex(sheet.name, fill_value=""), same)


@pytest.mark.parametrize("suffix", ["srt", "vtt", "TextGrid"])
def test_subtitles(sheet, audio, tmp_path, suffix):
    assert_refused(by_name(nadakata.transcribe(audio, out=tmp_path / f"{{name}}.{suffix}", **HEARING), audio))
    written = {file.stem: file.read_text() for file in tmp_path.glob("[!.]*")}
    assert len(written) == len(sheet) - len(CAUSES)
    assert "stillness" in written["two-callers"] and "harvest" in written["two-callers"]
    assert written["ends-at-30s"].count("stillness") == written["clean"].count("stillness") > 0


def test_features(same, audio, caplog):
    table = by_name(nadakata.features(audio, ["prosody", "voice", "spectral", "mfcc"], **HEARING), audio)
    assert_refused(table)
    assert_warned(caplog)
    numbers = table.select_dtypes("number").drop(list(CAUSES))
    assert np.isfinite(numbers.drop(SILENT)).all(axis=None)
    assert not np.isinf(numbers).any(axis=None)
    prosody = numbers.loc[:, :"harmonicity_sd_db"]
    assert prosody.loc[SILENT].isna().all(axis=None)
    np.testing.assert_allclose(table.pitch_median_hz[same], table.pitch_median_hz["clean.flac"], rtol=0.05)
    np.testing.assert_allclose(prosody.loc["special/zero-padded.flac"], prosody.loc["clean.flac"], rtol=0.05)


@pytest.mark.parametrize("starter", [True, False])
def test_score_and_its_report(model, same, audio, tmp_path, starter, caplog):
    options = {"model": "toxic" if starter else model, **HEARING}
    scores = by_name(nadakata.score(audio, report=tmp_path / "report.html", **options), audio)
    assert_refused(scores)
    assert_warned(caplog)
    assert_heard(scores.text, same)
    assert set(scores.predicted[same]) == {"clean" if starter else "night"}
    assert scores.predicted[SILENT].isna().all()
    page = (tmp_path / "report.html").read_text()
    assert all(name.split("/")[-1] in page for name in scores.index)

    stretches = by_name(nadakata.score(audio, segments=True, **options), audio)
    assert_refused(stretches)
    assert_heard(stretches.text.fillna("").groupby(level=0).sum(), same)
    np.testing.assert_allclose((stretches.end - stretches.start)[same], SECONDS, atol=0.1)


def test_train(model, same, audio):
    predictions = by_name(model.predictions, audio)
    assert_refused(predictions)
    assert_heard(predictions.text, same)
    assert set(predictions.predicted[same]) == {"night"}


@pytest.mark.parametrize("command", ["rank", "compare", "tune"])
def test_studies(labelled, audio, tmp_path, command, caplog):
    options = {
        "rank": {"sets": "pisr", "trees": 20},
        "compare": {"recipes": "default", "quick": True},
        "tune": {"trials": 2},
    }
    result = getattr(nadakata, command)(labelled, out=tmp_path, folds=2, **options[command], **HEARING)
    assert_warned(caplog)
    assert_refused(by_name(result.model.predictions if command == "tune" else result.failed, audio))


def test_check(audio, sheet):
    rows = nadakata.check(sheet, jobs=1).rows.dropna(subset="file")
    rows = by_name(rows, audio)
    assert_refused(pd.DataFrame({"error": (rows.file + ": " + rows.detail)[rows.severity == "error"]}))
    poor = rows.kind[(rows.severity != "error") & ~rows.kind.isin(["duplicate-audio", "similar-audio"])]
    assert poor.to_dict() == {
        "special/cut-short.wav": "cut-short",
        "special/nan-samples.wav": "odd-audio",
        "special/silence.flac": "silent-audio",
        "special/hiss.flac": "steady-noise",
        "special/20ms.wav": "short-audio",
    }


def test_censor(same, audio, tmp_path, caplog, decoded):
    (tmp_path / "list.txt").write_text("night\nharvest\n")
    cuts = by_name(nadakata.censor(audio, out=tmp_path / "out", list=tmp_path / "list.txt", **HEARING), audio)
    assert_refused(cuts)
    assert_warned(caplog)
    # It has no listed word, but another player might make more of a mere copy.
    short = "special/cut-short.wav"
    assert short not in cuts.index and (tmp_path / "out" / short).read_bytes() != (audio / short).read_bytes()
    assert decoded(tmp_path / "out" / short).duration == pytest.approx(
        decoded(audio / short, print).duration, abs=0.01
    )
    np.testing.assert_allclose(cuts.start[same], cuts.start["clean.flac"], atol=0.1)
    assert cuts.start["special/hiss-then-speech.opus"] == pytest.approx(cuts.start["clean.flac"] + 8, abs=0.1)
    assert all(sorted(cuts.word[name]) == ["harvest", "night"] for name in TWO_SENTENCES)
    assert all((tmp_path / "out" / name).exists() and name not in cuts.index for name in SILENT)
    assert not any((tmp_path / "out" / name).exists() for name in CAUSES)
