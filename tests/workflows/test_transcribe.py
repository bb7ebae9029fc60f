"""`transcribe` and `features` on real speech, with the default model unless a small one shows as much."""

import shutil
import subprocess
from itertools import groupby, pairwise

import jiwer
import numpy as np
import pandas as pd
import parselmouth
import pytest

import nadakata
from nadakata.core.errors import UsageError
from nadakata.core.letters import letters_of
from tests.conftest import unavailable

TINY = "openai/whisper-tiny"
FIRST = letters_of("No sound broke the stillness of the night")
SECOND = letters_of("The hope and dream of harvest was upon the land")


def listed(data, name, sheet="manifest.csv"):
    table = pd.read_csv(data / name / sheet, keep_default_na=False)
    return table.assign(file=[str(data / name / file) for file in table.file])


def spelt(text):
    return " ".join(map(letters_of, text.replace("-", " ").split()))


@pytest.fixture(scope="module")
def audio(awkward):
    return awkward / "audio"


@pytest.fixture(scope="module")
def heard(audio):
    table = nadakata.transcribe(audio)
    return table.set_axis([file.removeprefix(f"{audio}/") for file in table.file])


def test_every_format_gives_the_same_words(heard, audio):
    same = heard[heard.index.str.startswith("same/")]
    assert len(same) == len(list((audio / "same").iterdir()))
    assert set(same.text.map(letters_of)) == {FIRST}
    assert set(same.language) == {"en"}


@pytest.mark.parametrize(
    ("name", "letters"),
    [
        ("joined.mp3", FIRST + SECOND),
        ("two-callers.flac", SECOND + FIRST),
        *((name, "") for name in ("silence.flac", "hiss.flac", "20ms.wav")),
        *((name, FIRST) for name in ("ends-at-30s.flac", "nan-samples.wav", "hiss-then-speech.opus")),
        ("cut-short.wav", letters_of("No sound broke the stillness")),
    ],
)
def test_special_recordings(heard, name, letters):
    assert letters_of(heard.text[f"special/{name}"]) == letters


def test_unreadable_files_fail_their_own_rows(heard):
    failed = heard.error.dropna()
    assert len(failed) == 5
    assert all(name.startswith("refuse/") and name in error for name, error in failed.items())


def test_two_sides_say_who_spoke_when(heard, audio):
    assert heard.turns.dropna().index.tolist() == ["special/two-callers.flac"]
    file = audio / "special/two-callers.flac"
    segments = nadakata.transcribe(file, segments=True)
    assert dict(zip(segments.channel, segments.text.map(letters_of), strict=True)) == {1: FIRST, 2: SECOND}
    assert letters_of(nadakata.transcribe(file, channel=2).text[0]) == SECOND


def test_the_first_word_after_a_pause_is_not_early(audio):
    clean, late, last = (
        nadakata.transcribe(audio / name, words=True)
        for name in ("clean.flac", "special/hiss-then-speech.opus", "special/ends-at-30s.flac")
    )
    assert late.start[0] > 8.0
    np.testing.assert_allclose(late.start - 8, clean.start, atol=0.1)
    np.testing.assert_allclose(last.start - (30 - 3.295), clean.start, atol=0.1)


def test_times_are_the_files_own_in_a_span(audio):
    words = nadakata.transcribe(pd.DataFrame({"file": [audio / "clean.flac"], "start": [1.5]}), words=True)
    assert words.start[words.word == "stillness"].item() == pytest.approx(1.8, abs=0.1)


# Without its attention lag taken off, whisper-tiny is out by 0.1 s.
@pytest.mark.parametrize(("asr", "seconds"), [(None, 0.05), (TINY, 0.07)])
def test_aligned_word_edges_are_near_the_true_ones(data, asr, seconds):
    table, truth = listed(data, "timit")[1::7], listed(data, "timit", "words.csv")
    table = table[
        [len(text.split()) == sum(truth.file == f) for f, text in zip(table.file, table.text, strict=True)]
    ]
    words = nadakata.transcribe(table, align=True, asr=asr)
    assert " ".join(words.word) == " ".join(table.text)
    true = pd.concat(truth[truth.file == file] for file in table.file)
    assert np.abs(words[["start", "end"]].to_numpy() - true[["start", "end"]].to_numpy()).mean() < seconds
    assert words.confidence.between(0, 1).all()


def test_short_indonesian_is_not_malay_among_two(data):
    table = pd.concat([listed(data, "indowave")[::40], listed(data, "timit")[:2]])
    assert nadakata.transcribe(table, language="id,en").language.tolist() == table.language.tolist()
    assert (
        nadakata.transcribe(table.file.tolist(), language="id,en").language.tolist()
        == table.language.tolist()
    )


def test_noise_and_music_get_no_text(data, tmp_path, write_wav):
    time = np.arange(8000) / 16_000
    notes = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9, 12], (24, 3)) / 12)
    tune = [
        sum(np.sin(2 * np.pi * f * n * time) / n for f in chord for n in (1, 2, 3)) * np.exp(-4 * time)
        for chord in notes
    ]
    files = [*listed(data, "noise").file[:80:3], write_wav(tmp_path / "tune.wav", np.concatenate(tune) / 8)]
    assert set(nadakata.transcribe(files).text) == {""}


def test_hints_raise_recall_and_leave_other_speech_alone(data):
    swearing, clean = listed(data, "tapad")[::60], listed(data, "timit").file[:6].tolist()
    files, hints = [*swearing.file, *clean], swearing.text.tolist()
    plain, hinted = (nadakata.transcribe(files, language="en", hints=given).text for given in (None, hints))
    right = [
        sum(letters_of(t) == letters_of(h) for t, h in zip(ts, hints, strict=False)) for ts in (plain, hinted)
    ]
    assert right[1] >= right[0] + 3
    assert hinted[-6:].tolist() == plain[-6:].tolist()


def test_hints_swallow_no_other_words(examples):
    text = nadakata.transcribe(
        examples / "new/new-1.opus", language="id", hints="Dasar, sekarang, menyesal"
    ).text[0]
    assert "pembohong, bayar" in text
    assert "menyesal" in text


def test_hints_that_sound_close_do_not_replace_what_was_clearly_said(data):
    files = listed(data, "commands").query("label in ('go', 'yes', 'no', 'stop')").file[::150]
    texts = nadakata.transcribe(files.tolist(), language="en", hints="goat, yet, Nora, Stopa").text
    assert not set(texts.map(letters_of)) & {"goat", "yet", "nora", "stopa"}


@pytest.fixture(scope="module")
def chapter(data):
    """The first utterances of a long recording, and one row that spans them."""
    parts = listed(data, "long", "segments.csv")
    parts = parts[(parts.file == parts.file.iloc[-1]) & (parts.end < 300)]
    return parts, pd.DataFrame({"file": parts.file[:1], "end": parts.end.max(), "text": " ".join(parts.text)})


def test_a_long_recording_loses_and_doubles_no_words(chapter):
    words = nadakata.transcribe(chapter[1], words=True, asr=TINY)
    result = jiwer.process_words(spelt(chapter[1].text.item()), spelt(" ".join(words.word)))
    assert result.wer < 0.1
    # In letters, since a mishearing may have more words: "so far in the history" for "sophistry instead".
    (said,), (written,) = result.references, result.hypotheses
    for is_right, run in groupby(result.alignments[0], lambda chunk: chunk.type == "equal"):
        first, *_, last = list(run) * 2
        theirs, ours = (
            said[first.ref_start_idx : last.ref_end_idx],
            written[first.hyp_start_idx : last.hyp_end_idx],
        )
        assert is_right or abs(len("".join(theirs)) - len("".join(ours))) <= 9, (theirs, ours)
    assert all(end <= start for (_, end), (start, _) in pairwise(zip(words.start, words.end, strict=True)))


def test_a_long_transcript_is_aligned_utterance_by_utterance(chapter):
    parts, row = chapter
    words = nadakata.transcribe(row, align=True, asr=TINY)
    assert " ".join(words.word) == row.text.item()
    owners = parts.loc[parts.index.repeat(parts.text.str.split().map(len))]
    middles = ((words.start + words.end) / 2).to_numpy()
    assert np.mean((owners.start < middles) & (middles < owners.end)) > 0.99


@pytest.mark.parametrize("order", [1, -1])
def test_two_callers_text_is_aligned_each_on_its_channel(audio, order):
    text = " ".join(
        ["No sound broke the stillness of the night", "The hope and dream of harvest was upon the land"][
            ::order
        ]
    )
    given = pd.DataFrame({"file": [audio / "special/two-callers.flac"], "text": [text]})
    words = nadakata.transcribe(given, align=True)
    assert words.groupby("channel").word.sum().map(letters_of).to_dict() == {1: FIRST, 2: SECOND}


def test_subtitles_never_replace_a_users_transcript(audio, tmp_path):
    shutil.copy(audio / "clean.flac", tmp_path / "k.flac")
    (tmp_path / "k.srt").write_text("1\n00:00:00,000 --> 00:00:03,000\nTyped\n")
    (tmp_path / "k.csv").write_text("file,transcript\nk.flac,k.srt\n")
    for source, options in (("k.csv", {}), ("k.csv", {"align": True}), ("k.flac", {"sidecars": True})):
        with pytest.raises(UsageError, match="is an input"):
            nadakata.transcribe(tmp_path / source, out=tmp_path / "{name}.srt", **options)


def test_results_keep_a_dataframes_index(audio):
    given = pd.DataFrame({"file": [audio / "clean.flac"] * 2}, index=[7, 3])
    assert (
        nadakata.features(given, "psr").index.tolist() == nadakata.transcribe(given).index.tolist() == [7, 3]
    )


def test_a_users_error_column_is_not_taken_for_ours(audio):
    table = nadakata.features(pd.DataFrame({"file": [audio / "clean.flac"], "error": ["mine"]}), "psr")
    assert table.columns[-1] == "input_error"


def test_a_text_that_cannot_be_aligned_fails_its_row(audio):
    files = [audio / "special/silence.flac", audio / "clean.flac", None]
    errors = nadakata.transcribe(
        pd.DataFrame({"file": files, "text": ["a", "many " * 900, "b"]}), align=True, asr=TINY
    ).error
    for error, cause in zip(errors, ["no speech", "far longer", "no recording"], strict=True):
        assert cause in error


def test_subtitles_open_in_ffmpeg_and_praat(audio, tmp_path):
    if not shutil.which("ffmpeg"):
        unavailable("ffmpeg is not installed")
    files = [audio / "clean.flac", audio / "special/two-callers.flac"]
    for suffix in ("srt", "vtt", "TextGrid"):
        nadakata.transcribe(files, out=tmp_path / f"{{name}}.{suffix}", asr=TINY)
    for suffix in ("srt", "vtt"):
        command = ["ffmpeg", "-v", "error", "-i", tmp_path / f"two-callers.{suffix}", "-f", "ass", "-"]
        assert "harvest" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert parselmouth.read(str(tmp_path / "clean.TextGrid")).xmax == pytest.approx(3.295, abs=0.01)
    with pytest.raises(UsageError, match=r"\{name\}\.srt"):
        nadakata.transcribe(files, out=tmp_path / "one.srt")


def test_features_have_a_row_each_and_keep_the_users_columns(audio):
    files = [
        audio / "clean.flac",
        audio / "special/zero-padded.flac",
        audio / "special/silence.flac",
        None,
        "gone.wav",
    ]
    given = pd.DataFrame({"id": list("01234"), "file": files, "text": [None, None, None, "kamu bodoh", None]})
    table = nadakata.features(given, ["pisr", "psr", "bow-word-1"], asr=TINY)
    measures = table.iloc[:, 1:8].to_numpy()
    assert (table.columns[0], table.id.tolist()) == ("file", list("01234"))
    assert table.columns.is_unique
    np.testing.assert_allclose(measures[1], measures[0], rtol=0.05)
    assert np.isfinite(measures[0]).all()
    assert np.isnan(measures[2:]).all()
    assert table["bow-word-1:bodoh"].tolist()[:4] == [0, 0, 0, 1]
    assert table.error.notna().tolist() == [False] * 4 + [True]
