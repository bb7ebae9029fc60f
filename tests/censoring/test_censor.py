"""The whole command, on real speech."""

import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import nadakata
from nadakata import RunError, UsageError
from nadakata.censoring.cuts import read_cuts
from nadakata.cli.app import app
from nadakata.io.audio.rewriting import rewrite

TINY = {"asr": "openai/whisper-tiny", "jobs": 1}


@pytest.fixture
def clean(awkward, tmp_path):
    """Says "No sound broke the stillness of the night"."""
    return shutil.copy(awkward / "audio" / "clean.flac", tmp_path / "clean.flac")


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def test_listed_words_are_covered_where_timit_has_them(data, media):
    file = data / "timit" / "audio" / "dr2-faem0_sa1.flac"
    truth = pd.read_csv(data / "timit" / "words.csv").query("file == 'audio/dr2-faem0_sa1.flac'")
    (listed := media.folder / "list.txt").write_text("# mine, not yours\r\nDark suit\r\nyear\r\n", "utf-16")
    cuts = nadakata.censor(file, out=media.folder / "out.flac", list=listed, **TINY)
    assert cuts.word.tolist() == ["Dark suit", "year"]
    before, after = (media.samples(one)[:, 0] for one in (file, media.folder / "out.flac"))
    times, may_change = np.arange(len(before)) / 16_000, np.zeros(len(before), bool)
    for word in ("dark", "suit", "year"):
        start, end = truth.set_index("word").loc[word, ["start", "end"]]
        assert np.mean(after[(start <= times) & (times < end)] == 0) > 0.8, word
        # A cut begins 50 ms early by design, and word edges are off by 35 ms on average, in frames of 20.
        may_change |= (start - 0.14 <= times) & (times < end + 0.07)
    may_change |= times >= truth.end.max()  # The pause after the last word.
    assert (before == after)[~may_change].all()
    again = media.folder / "again.flac"
    nadakata.censor(file, out=again, cuts=media.folder / "out.flac.cuts.csv")
    assert again.read_bytes() == (media.folder / "out.flac").read_bytes()


def test_guessing_catches_swear_words_that_whisper_does_not_write(data, tmp_path):
    table = pd.read_csv(data / "tapad" / "manifest.csv").query("text in ('fucker', 'bitch', 'piss', 'slut')")
    files = [data / "tapad" / file for file in table.file]
    written, guessed = (
        nadakata.censor(files, out=tmp_path, threshold=threshold, language="en", **TINY).file.nunique()
        for threshold in (1, 0.5)
    )
    assert guessed >= written + 2


def test_a_word_said_again_and_again_is_cut_every_time(data, tmp_path, decoded, write_wav):
    word = np.pad(decoded(data / "tapad" / "audio" / "en-gb" / "fucking.mp3").samples, (0, 32_000))[:24_000]
    file = write_wav(tmp_path / "in.wav", np.tile(word, 12))
    nadakata.censor(file, out=tmp_path / "out.wav", language="en", **TINY)
    left = decoded(tmp_path / "out.wav").samples.reshape(12, -1)
    assert left.std(axis=1).max() < 0.1 * word.std()


def test_clean_speech_is_copied_as_it_is(clean, tmp_path):
    assert nadakata.censor(clean, out=tmp_path / "out.flac", **TINY).empty
    assert (tmp_path / "out.flac").read_bytes() == clean.read_bytes()
    assert read_cuts(tmp_path / "out.flac.cuts.csv") == []


def test_each_side_of_a_call_is_cut_by_itself(awkward, media):
    file = awkward / "audio" / "special" / "two-callers.flac"
    cuts = nadakata.censor(file, out=media.folder / "out.flac", list=["stillness", "harvest"], **TINY)
    assert dict(zip(cuts.word, cuts.channel, strict=True)) == {"stillness": 1, "harvest": 2}
    changed = media.samples(file) != media.samples(media.folder / "out.flac")
    for cut in cuts.itertuples():
        times = np.flatnonzero(changed[:, cut.channel - 1]) / 16_000
        assert cut.start <= times.min() < times.max() <= cut.end


def test_a_further_track_is_heard_by_itself(clean, media):
    file = media.make("two.mka", "-i clean.flac -itsoffset 1.5 -i clean.flac -map 0 -map 1 -c:a flac")
    cuts = nadakata.censor(file, out=media.folder / "out.mka", list=["stillness"], **TINY)
    assert cuts.track.tolist() == [1, 2]
    assert cuts.start[1] - cuts.start[0] == pytest.approx(1.5, abs=0.08)
    middle = int((cuts.start[0] + cuts.end[0]) / 2 * 16_000)
    assert not media.samples(media.folder / "out.mka", 1)[middle - 1600 : middle + 1600].any()


def test_align_finds_the_words_of_a_given_transcript(clean, tmp_path):
    with pytest.raises(UsageError, match="--align needs"):
        nadakata.censor(clean, out=tmp_path / "out.wav", align=True, **TINY)
    (tmp_path / "clean.txt").write_text("No sound broke the shit of the night")
    cuts = nadakata.censor(clean, out=tmp_path / "out.wav", align=True, **TINY)
    assert cuts.word.tolist() == ["shit"] and 1 < cuts.start[0] < cuts.end[0] < 2.6


def test_other_cuts_leave_the_outputs_cuts_file_alone(clean, media):
    (sheet := media.folder / "out.wav.cuts.csv").write_text(edited := "start,end,note\n2,3,mine\n")
    out = media.censor(clean, "out.wav", (1, 2))
    assert sheet.read_text() == edited and not media.samples(out)[17_000:31_000].any()


def test_an_output_folder_inside_the_input_is_not_read_again(clean, tmp_path):
    cuts, out = pd.DataFrame({"start": [1], "end": [2]}), tmp_path / "done"
    for _ in range(2):
        assert nadakata.censor(tmp_path, out=out, cuts=cuts).file.tolist() == [str(clean)]
    (out / "clean.flac.cuts.csv").unlink()
    with pytest.raises(UsageError, match="would be overwritten"):
        nadakata.censor(tmp_path, out=out, cuts=cuts)


def test_a_trained_detector_finds_its_word(data, media, decoded, write_wav):
    table = pd.read_csv(data / "commands" / "manifest.csv").assign(
        file=lambda t: f"{data}/commands/" + t.file
    )
    stop, rest = table.query("label == 'stop'"), table.query("label in ('yes', 'left', 'down')")
    clips = pd.concat(
        [stop.sample(28, random_state=0), rest.sample(28, random_state=0).assign(label="other")]
    )
    recipe = media.folder / "recipe.toml"
    recipe.write_text('format_version = 1\n[branches.voice]\nfeatures = ["voice"]\nhead = "ridge"\n')
    model = nadakata.train(clips[["file", "label", "speaker"]], recipe=recipe, folds=2, **TINY)
    new = table[~table.speaker.isin(clips.speaker)].groupby("label").file.first()
    said = [
        np.resize(decoded(data / new[label]).samples, 16_000) for label in ("yes", "stop", "left", "down")
    ]
    file = write_wav(media.folder / "in.wav", np.concatenate([np.pad(one, (0, 16_000)) for one in said]))
    cuts = nadakata.censor(file, out=media.folder / "out.wav", model=model, positive="stop", **TINY)
    assert cuts.word.tolist() == ["stop"] and 1.7 < cuts.start[0] < cuts.end[0] < 3.5


def test_in_a_folder_whatever_cannot_be_heard_fails_and_the_rest_is_written(clean, awkward, data, tmp_path):
    (calls := tmp_path / "calls" / "may").mkdir(parents=True)
    audio = awkward / "audio"
    for file in (clean, audio / "refuse" / "error-page.mp3"):
        shutil.copy(file, calls)
    shutil.copy(audio / "same" / "phone.amr", calls.parent)
    german = pd.read_csv(data / "emodb" / "manifest.csv").sort_values("duration").file.iloc[-1]
    shutil.copy(data / "emodb" / german, calls / "german.flac")
    damaged = bytearray(clean.read_bytes())
    damaged[len(damaged) // 2 : len(damaged) // 2 + 9000] = bytes(9000)
    (calls / "damaged.flac").write_bytes(damaged)
    errors = nadakata.censor(calls.parent, out=tmp_path / "out", **TINY).error.tolist()
    causes = ["damaged", "not audio", "'de', for which there is no built-in list"]
    assert [cause in error for cause, error in zip(causes, errors, strict=True)] == [True] * 3
    written = ["may/clean.flac", "may/clean.flac.cuts.csv", "phone.amr.wav", "phone.amr.wav.cuts.csv"]
    assert names(tmp_path / "out") == written
    (tmp_path / "out" / "phone.amr.wav.cuts.csv").write_text("start,end\n1,2\n")
    again = nadakata.censor(calls.parent, out=tmp_path / "out", cuts=tmp_path / "out")
    assert again.start.dropna().tolist() == [1] and again.error.count() == 3


def test_no_input_is_overwritten_by_any_name(clean, tmp_path):
    before = clean.read_bytes()
    (tmp_path / "soft.flac").symlink_to(clean)
    (tmp_path / "hard.flac").hardlink_to(clean)
    (tmp_path / "a.flac.cuts.csv").write_text("night")
    for out in ("clean.flac", "soft.flac", "hard.flac", "new/../clean.flac", ".", "a.flac"):
        with pytest.raises(UsageError, match="would be overwritten"):
            nadakata.censor(clean, out=tmp_path / out, list=tmp_path / "a.flac.cuts.csv", **TINY)
    assert clean.read_bytes() == before


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_run_that_breaks_off_leaves_the_earlier_output_whole(clean, media, monkeypatch, failure):
    out = media.censor(clean, "out.flac", (1, 2))
    before, converted = (
        {name: (media.folder / name).read_bytes() for name in names(media.folder)},
        rewrite._converted,
    )

    def breaking(*arguments):
        for number, frame in enumerate(converted(*arguments)):
            if number == 5:
                raise failure
            yield frame

    monkeypatch.setattr(rewrite, "_converted", breaking)
    with pytest.raises((KeyboardInterrupt, RunError)):
        media.censor(clean, out.name, (0.2, 0.4))
    assert {name: (media.folder / name).read_bytes() for name in names(media.folder)} == before


def test_a_cuts_file_as_excel_saves_it_is_applied_and_left_alone(clean, media):
    edited = "\ufeffWord;Start;End;Channel;Note\r\nx;0,5;0,75;;é\r\n;;;;\r\n;0:02;0:02,5;1;\r\n".encode()
    (sheet := media.folder / "out.wav.cuts.csv").write_bytes(edited)
    cuts = nadakata.censor(clean, out=media.folder / "out.wav", cuts=sheet)
    assert cuts[["start", "end"]].to_numpy().tolist() == [[0.5, 0.75], [2, 2.5]]
    assert sheet.read_bytes() == edited


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("word,start,end\nx,2,1", "line 2: a cut needs a start and a later end"),
        ("word,start,end\nx,1,", "line 2: a cut needs"),
        ("word,start,end\nx,soon,2", "start 'soon' is not a number"),
        ("word,from,to\nx,1,2", "column called 'start'"),
        ("start,end,channel\n1,2,2", "on channel 2, but the file has 1"),
        ("start,end,track\n1,2,3", "on track 3"),
        ("start,end\n1200,1500", "starts at 1200 s, but it ends at 3.2"),
    ],
)
def test_an_unclear_cut_stops_the_run(clean, tmp_path, sheet, message):
    (tmp_path / "cuts.csv").write_text(sheet)
    with pytest.raises(UsageError, match=message):
        nadakata.censor(clean, out=tmp_path / "out.wav", cuts=tmp_path / "cuts.csv")
    assert names(tmp_path) == ["clean.flac", "cuts.csv"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"list": "mywords"}, "there is no file"),
        ({"list": [" ", "!"]}, "no words"),
        ({"with_": "bleep"}, "Did you mean 'beep'"),
        ({"out": "out.amr"}, "Unknown output format"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"cuts": "cuts.csv", "list": ["a"]}, "--cuts says what to cut"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(clean, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        nadakata.censor(clean, **{"out": "out.wav"} | options)


def test_the_command_applies_cuts(clean, media, monkeypatch):
    (media.folder / "cuts.csv").write_text("word,start,end\nx,1,2\n")
    monkeypatch.chdir(media.folder)
    command = ["censor", str(clean), "--out", "10:30 out.wav", "--with", "beep", "--cuts", "cuts.csv"]
    done = CliRunner().invoke(app, command)
    assert done.exit_code == 0 and "1 cut" in done.stderr
    spectrum = np.abs(np.fft.rfft(media.samples(media.folder / "10:30 out.wav")[16_000:32_000, 0]))
    assert spectrum.argmax() == 1000
