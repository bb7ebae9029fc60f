"""Whole runs with --redact, after which every byte that they wrote is searched."""

import base64
import json
import re
import subprocess
import tempfile
import zipfile

import pandas as pd
import pytest

import nadakata
from nadakata.cli.app import app
from nadakata.core.errors import RunError, UsageError
from nadakata.io.cache import cache_folder
from nadakata.io.cache.shards import FORMAT
from nadakata.report.review import audio as page_audio
from nadakata.workflows import jobs

TINY = {"asr": "openai/whisper-tiny", "jobs": 1, "language": "en", "progress": False}
NAMES = ["David Wilson"]
# Each with any marks between its digits. The recording has them in its speech and in its tags.
VALUES = re.compile(
    rb"(?<![\w.])(4\W{0,2}1\W{0,2}1\W{0,2}1|867\W{0,2}5309|2234|9012|5309|731925|081234567890)(?!\w)"
    rb"|4111223456789012|(?i:wilson|budi@|four one|six seven)"
)
CARD_SECONDS, PHONE_SECONDS, WORDS_SECONDS = (1.35, 7.7), (9.55, 14.0), (8.25, 9.1)


@pytest.fixture(scope="module")
def recording(data):
    return data.parent / "faults" / "calls" / "card-number.m4a"


@pytest.fixture(scope="module")
def plain(recording, tmp_path_factory):
    """What a run without --redact wrote. Its transcript stays in the cache for the others to read."""
    folder = tmp_path_factory.mktemp("plain")
    nadakata.censor(recording, out=folder / "call.m4a", list=NAMES, **TINY)
    return folder


@pytest.fixture
def out(plain, tmp_path, monkeypatch, caplog, capsys):
    """A folder for outputs and temporary files. Neither it nor any message may hold a value afterwards.

    The cache must gain nothing at all.
    """
    folder, before = tmp_path / "written", cached()
    (folder / "tmp").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "tmp"))
    yield folder
    assert leaks(folder) == []
    messages = [record.getMessage() for record in caplog.get_records("call")]
    assert not VALUES.search(str([messages, capsys.readouterr()]).encode())
    assert before and cached() <= before


def cached():
    return set((cache_folder() / FORMAT).glob("??/*"))


def leaks(folder):
    files = [one for one in folder.rglob("*") if one.is_file()]
    contents = [(file.name, file.read_bytes()) for file in files]
    for book in (zipfile.ZipFile(file) for file in files if file.suffix == ".xlsx"):
        contents += [(name, book.read(name)) for name in book.namelist()]
    return [(name, found[0]) for name, content in contents if (found := VALUES.search(content))]


def loudest(content, start, end):
    """The peak of some seconds of a sound, as FFmpeg's own program decodes it."""
    command = ["ffmpeg", "-v", "error", "-i", content, "-ss", str(start), "-to", str(end), "-f", "s16le", "-"]
    return max(map(abs, memoryview(subprocess.check_output(command)).cast("h"))) / 32768


def assert_cut(file):
    assert loudest(file, *CARD_SECONDS) < 0.01 and loudest(file, *PHONE_SECONDS) < 0.01
    assert loudest(file, *WORDS_SECONDS) > 0.1


def test_the_search_finds_what_a_plain_run_writes(plain):
    assert {name for name, _ in leaks(plain)} == {"call.m4a", "call.m4a.cuts.csv"}


def test_censor_leaves_no_value_in_sound_tags_or_cuts(recording, out):
    cuts = nadakata.censor(recording, out=out / "call.m4a", redact=True, list=NAMES, **TINY)
    assert set(cuts.word) == {"[CARD]", "[PHONE]", "[REDACTED]"}
    assert_cut(out / "call.m4a")
    # The cuts file alone asks for the tags to be removed again.
    nadakata.censor(recording, out=out / "again.mp3", cuts=out / "call.m4a.cuts.csv")
    assert_cut(out / "again.mp3")


def test_censor_searches_what_a_row_leaves_out_and_cuts_both_channels(recording, out, tmp_path):
    echo = "[0:a]asplit[a][b];[b]volume=0.1,adelay=200[c];[a][c]amerge"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-t", "8.2", "-i", recording, "-lavfi", echo, tmp_path / "echo.flac"],
        check=True,
    )
    row = pd.DataFrame({"file": [tmp_path / "echo.flac"], "end": [1.0]})
    nadakata.censor(row, out=out / "call.flac", redact=True, **TINY)
    assert loudest(out / "call.flac", 1.5, 7.9) == 0


def test_a_recording_that_cannot_be_redacted_is_not_written(data, out):
    german = sorted((data / "emodb").rglob("*.flac"))[0]
    with pytest.raises(RunError, match="only English and Indonesian can be redacted"):
        nadakata.censor(german, out=out / "call.wav", redact=True, **TINY | {"language": "de"})
    assert not list(out.glob("call*"))


def test_transcripts_with_speakers_hold_no_value(recording, out, tmp_path):
    (names := tmp_path / "names.txt").write_text("David Wilson\n")
    command = f"transcribe {recording} --redact --list {names} --diarize --words --out {out}/call.srt"
    app([*command.split(), "--asr", TINY["asr"], "--jobs", "1", "--language", "en"], standalone_mode=False)
    assert "[CARD]" in (out / "call.srt").read_text()


def test_a_given_text_is_aligned_whole_and_then_redacted(recording, out):
    text = "My card number is 4111 2234 5678 9012."
    row = pd.DataFrame({"file": [recording], "text": [text], "end": [8.0]})
    words = nadakata.transcribe(row, align=True, out=out / "words.jsonl", redact=True, list=NAMES, **TINY)
    assert words.word.str.cat(sep=" ") == "My card number is [CARD]."
    assert words.end[4] == pytest.approx(CARD_SECONDS[1], abs=0.4)


@pytest.mark.parametrize("linked", [False, True])
def test_the_page_plays_no_value_even_if_the_given_text_leaves_it_out(recording, out, monkeypatch, linked):
    monkeypatch.setattr(page_audio, "EMBEDDED_SECONDS", 1 if linked else 3600)
    text = "Kartu saya XXXX, bodoh. Saya David Wilson." if linked else None
    rows = pd.DataFrame({"file": [recording], "text": [text]})
    model = nadakata.load("scam-id")
    nadakata.score(rows, model=model, report=out / "page.html", redact=True, list=NAMES, **TINY)
    page = (out / "page.html").read_text()
    if linked:
        assert recording.as_uri() not in page
    else:
        (out / "page.audio").mkdir()
        sound = re.search(r'id="sound-0"[^>]*>([^<]+)', page)[1]
        (out / "page.audio" / "embedded.opus").write_bytes(base64.b64decode(sound))
    (sound,) = (out / "page.audio").glob("*.opus")
    assert_cut(sound)


SCAM = (
    "Kami dari bank. Tolong sebutkan kode OTP yang masuk ke HP Bapak, 731925 ya? Lalu hubungi 081234567890."
)


@pytest.fixture
def sheet(tmp_path):
    rows = [
        {"text": SCAM, "id": 100234, "no_hp": "081234567890", "speaker": "David Wilson"},
        {"text": "Bodoh, bayar Rp 500.000 ke budi@example.org", "id": 100235, "notes": ["kartu 4111 2234"]},
        {"text": ["PIN 731925", "x"], "id": 100236},
        {"text": "Kodenya 731925", "file": "missing.wav", "id": 100237},
        {"text": "Meine Nummer ist Wilson eins zwei", "language": "de", "id": 100238},
    ]
    (tmp_path / "sheet.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "sheet.jsonl"


def test_scores_with_findings_and_the_users_own_cells_hold_no_value(sheet, out):
    scores = nadakata.score(
        sheet,
        model=["toxic", "scam-id"],
        categories={"code": {"phrases": ["sebutkan kode"]}},
        out=out / "scores.xlsx",
        report=out / "page.html",
        by="speaker",
        redact=True,
        list=NAMES,
        jobs=1,
    )
    assert not VALUES.search(scores.to_json().encode())
    assert (scores["scam-id_predicted"][0], scores.toxic_predicted[1], scores.code[0]) == (
        "scam",
        "toxic",
        True,
    )
    assert scores.id.tolist() == list(range(100234, 100239))
    assert scores.text[1] == "Bodoh, bayar Rp 500.000 ke [EMAIL]"
    assert scores.error.notna().tolist() == [False, False, True, True, True]


def test_the_journal_of_an_interrupted_run_holds_no_value_and_serves_no_plain_run(sheet, out, monkeypatch):
    options = {"model": "scam-id", "out": out / "scores.csv", "jobs": 1}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jobs, "write_table", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        nadakata.score(sheet, redact=True, list=NAMES, **options)
    assert b"[CODE]" in b"".join(file.read_bytes() for file in out.glob("*.unfinished*"))
    assert leaks(out) == []
    assert nadakata.score(sheet, cache=False, **options).text[0] == SCAM
    (out / "scores.csv").unlink()


def test_a_pipeline_repeats_no_value_and_keeps_nothing(recording, out):
    options = {key: value for key, value in TINY.items() if key != "progress"}
    with nadakata.Pipeline("scam-id", redact=True, list=NAMES, cache=True, **options) as pipeline:
        heard, failed = pipeline([recording, {"audio": "missing.wav", "text": SCAM}])
    assert not VALUES.search(repr([heard.to_dict(), heard.transcript, failed.to_dict()]).encode())
    assert "[CARD]" in heard.text and "[CODE]" in failed.text
    assert heard.transcript.redactions[0].start < CARD_SECONDS[0]


def test_a_scam_that_gives_a_number_to_call_stays_one():
    text = "Ma, isi dulu pulsa 20 ribu di nomor ini 085200001111"
    plain, redacted = (
        nadakata.Pipeline("scam-id", language="id", redact=one)(text=text) for one in (False, True)
    )
    assert redacted.text.endswith("[PHONE]") and plain.predicted == redacted.predicted == "scam"


def test_one_side_is_redacted_with_the_questions_of_the_other():
    with nadakata.Pipeline(role="customer", language="id", redact=True) as pipeline:
        prediction = pipeline(text="Agent: Tanggal lahirnya?\nCustomer: Tiga Maret, dasar bodoh.")
    assert (prediction.text, prediction.predicted) == ("[BIRTHDATE], dasar bodoh.", "toxic")


def test_the_refusal_of_a_sheet_without_a_header_quotes_no_value(tmp_path):
    (tmp_path / "calls-10234.csv").write_text("kartu saya 4111223456789012,x\nbaik,y\n")
    with pytest.raises(UsageError, match=r"calls-10234.csv, line 1: .* among: kartu saya \[CARD\]"):
        nadakata.score(tmp_path / "calls-10234.csv", redact=True)


def test_options_that_would_defeat_it_are_refused(recording, tmp_path):
    with pytest.raises(UsageError, match="--keep-subtitles"):
        nadakata.censor(recording, out=tmp_path / "call.m4a", redact=True, keep_subtitles=True)
    with pytest.raises(UsageError, match="--redact, which was not given"):
        nadakata.transcribe(recording, list=NAMES)
