import csv
import datetime as dt
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nadakata.core.errors import UsageError
from nadakata.core.options import SheetOptions
from nadakata.core.row import Row, Span
from nadakata.io.languages import parse_languages
from nadakata.io.options import read_options
from nadakata.io.tables.manifest import read_inputs
from nadakata.io.text_files import read_text

SRT = "1\n00:00:01,000 --> 00:00:02,000\n<i>Halo</i>\nibu\n\n2\n00:00:05,000 --> 00:00:07,000\n2 < 3\n\n"
VTT = (
    "WEBVTT\n\nNOTE private\n\nfirst\n00:01.000 --> 00:02.000 align:left\n<v Budi>Halo ibu</v>\n\n"
    "NOTE between\n\nsecond\n00:05.000 --> 00:07.000\n2 &lt; <00:06.000><c>3</c>\n"
)


@pytest.fixture
def sheet(tmp_path):
    def read(text, name="m.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_inputs(tmp_path / name, read_options(options).sheet)

    return read


def column(role, *cells, **options):
    frame = pd.DataFrame({"file": "a.wav", role: pd.Series(cells, dtype=object)})
    return read_inputs(frame, read_options(options).sheet).rows


def test_every_way_of_saving_a_sheet_means_the_same(awkward):
    audio = awkward / "tables/../audio/clean.flac"
    expected = [
        Row(Span(audio, None, start, end), text, None, label, speaker)
        for start, end, text, label, speaker in [
            (0.5, 2.5, "Kamu tidak bayar, ya? Rp1.500.000 sekarang!", "toxic", "01"),
            (0, 1.25, "NA", "clean", "1"),
            (1.5, 3, "=1+1 café “besok” saja", "clean", "02"),
            (0.25, 3.2, '<b>null</b> & "nan"', "toxic", "02"),
        ]
    ]
    files = [file for file in (awkward / "tables").iterdir() if not file.name.startswith("refuse")]
    assert len(files) >= 9
    for file in files:
        manifest = read_inputs(file, SheetOptions())
        assert manifest.rows == expected, file
        assert manifest.table.iloc[:, 0].tolist() == ["007", "008", "009", "010"], file
    with pytest.raises(UsageError, match="line 2: 4 cells"):
        read_inputs(awkward / "tables/refuse-extra-comma.csv", SheetOptions())


@pytest.mark.parametrize(
    "text",
    [
        "text|label\nhi, you|a\nbye|b\n",
        "sep=;\ntext;label\nhi, you;a\nbye;b",
        'text, label\n"hi, you", a\nbye, b\n',
        'text,label\n"hi, you",a,\nbye,b,\n',
        'text,label,,\n"hi, you",a,,\nbye,b\n',
        'text,label\r"hi, you",a\rtext,label\rbye,b\r',
        'Text\n"My ""calls"", 2026\n\n text\u00a0,LABEL\n"hi, you",a\n  \nbye,b\n',
        ',text,label\n0,"hi, you",a\n1,bye,b\n',
    ],
)
def test_layouts(sheet, text):
    assert [(row.text, row.label) for row in sheet(text).rows] == [("hi, you", "a"), ("bye", "b")]


def test_utf8_is_read_as_utf8_however_odd_it_looks(tmp_path):
    text = SRT.replace("ibu", "ibu, café 钒份酚苦")
    (tmp_path / "a.srt").write_text(text, encoding="utf-8")
    assert read_text(tmp_path / "a.srt", 1) == text


def test_a_single_column_keeps_its_commas(sheet):
    assert [row.text for row in sheet('text\nhi, you; yes\n"a, b"\n').rows] == ["hi, you; yes", "a, b"]


def test_quotes_in_unquoted_tsv_swallow_no_rows(sheet):
    rows = sheet('text\tlabel\n"go\ta\nnow"\tb\n"no" she said\tc\n', "m.tsv").rows
    assert [row.text for row in rows] == ['"go', 'now"', '"no" she said']
    assert [row.text for row in sheet('text\tlabel\n"go\ta\nnow"\tb\n', "m.tsv").rows] == ['"go', 'now"']


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("m.csv", 'text,label\n"two\nlines",a\n"open,b\nnext,c\n', {}, "line 4: .*quote"),
        ("m.csv", "text,label\nok,a\nhi, you,\n", {}, "line 3: 3 cells"),
        (
            "m.csv",
            "Title\nwav,kelas\na.wav,x\n",
            {},
            "line 2: .*no 'file' or 'text' column among: wav, kelas",
        ),
        ("m.csv", "text,kelas\na,x\n", {"label_column": "klas"}, "line 1: .*Did you mean 'kelas'"),
        ("m.csv", "text,label,label\na,b,c\n", {}, "2 columns are called 'label'"),
        ("m.csv", "file,label\n", {}, "no rows"),
        ("m.csv", "", {}, "empty"),
        ("m.jsonl", '{"text": "a"}\n\n{"text": \n', {}, "line 3: not valid JSON"),
        ("m.jsonl", "[1]\n", {}, "line 1: each line must be one object"),
        ("m.xlsx", "text\na\n", {}, "as a workbook"),
        ("m.parquet", "text\na\n", {}, "as Parquet"),
        ("m.csv", "text\na\n", {"language": "klingon"}, "--language 'klingon'"),
        ("m.csv", "text\na\n", {"channel": 0}, "--channel 0"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_cause(sheet, name, text, options, message):
    with pytest.raises(UsageError, match=message):
        sheet(text, name, **options)


def test_own_headers(sheet, tmp_path):
    options = {
        "file_column": "wav",
        "text_column": "isi",
        "label_column": "language",
        "speaker_column": "Agen",
    }
    manifest = sheet("Wav;Isi;language;agen;text\na.wav;halo;id;x;note\n", **options)
    assert manifest.rows == [Row(Span(tmp_path / "a.wav"), "halo", None, "id", "x")]
    assert [manifest.column(role) for role in ("file", "text", "start")] == ["Wav", "Isi", None]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (
            ["1:05", "01:02:03.5", "0:07,25", "90:00", "12 s", "", "NA", 1.234],
            [65, 3723.5, 7.25, 5400, 12, 0, 0, 1.234],
        ),
        (["1,250", "0,5", "1.234,5"], [1.25, 0.5, 1234.5]),
        (["1.250", "1,234.5", "1e2", "０．５"], [1.25, 1234.5, 100, 0.5]),
        ([dt.time(0, 1, 5), dt.time(0, 2), pd.Timedelta("3s")], [65, 120, 3]),
    ],
)
def test_times(cells, seconds):
    assert [row.span.start for row in column("start", *cells)] == seconds


@pytest.mark.parametrize(
    ("role", "cells", "message"),
    [
        ("start", ["1,250", "2"], "start '1,250' could be thousands or a fraction"),
        ("start", ["1.250", "0,5"], "start '1.250' could be thousands or a fraction"),
        ("start", [dt.time(1, 5), 0], "write 65 or 3900"),
        ("start", ["soon", 1], "start 'soon' is not a number"),
        ("start", ["1:75", 1], "start '1:75' is not a number"),
        ("start", [-1, 1], "negative"),
        ("end", [np.inf, 1], "too large"),
        ("end", [0, 1], "end (0 s) is not after start (0 s)"),
        ("channel", [0, 1], "channel '0' is not a channel"),
        ("language", ["12", "en"], "language '12' is not a language code"),
        ("split", ["later", "test"], "split 'later' is neither train nor test"),
        ("transcript", ["absent.txt", None], "absent.txt: No such file"),
        ("file", [None, "a.wav"], "neither a file nor a text"),
        ("file", ["C:\\calls\\a.wav", "a.wav"], "Windows drive"),
    ],
)
def test_a_bad_cell_fails_only_its_row(role, cells, message):
    bad, good = read_inputs(
        pd.DataFrame({"file": "a.wav", role: pd.Series(cells, dtype=object)}), SheetOptions(), training=True
    ).rows
    assert bad.error.startswith("row 1: ") and message in bad.error
    assert good.error is None


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "1.0", 1.0, "0,0", 0, np.nan, "NA"], ["1", "1", "1", "0", "0", None, None]),
        (["0,5", "2,25", "3"], ["0.5", "2.25", "3"]),
        (["Yes", "YES ", "yes", "No", " "], ["yes", "yes", "yes", "No", None]),
        (["not  toxic", "not\u00a0toxic", "none", "NA"], ["not toxic", "not toxic", "none", "NA"]),
        (["toxic.", "ｔｏｘｉｃ", "toxic", "#N/A"], ["toxic", "toxic", "toxic", None]),
        (["none", "1", "2"], ["none", "1", "2"]),
        ([True, "TRUE", False], ["True", "True", "False"]),
    ],
)
def test_labels(cells, labels):
    assert [row.label for row in column("label", *cells)] == labels


def test_languages_channels_and_splits():
    cells = ("ID", "en-US", "id_ID", "Bahasa Indonesia", "English", "auto", None)
    codes = ["id", "en", "id", "id", "en", None, None]
    assert [row.language for row in column("language", *cells)] == codes
    assert [row.language for row in column("language", *cells, language="id,en")] == codes
    assert {row.language for row in column("language", *cells, "12", language="DE")} == {"de"}
    assert [parse_languages(typed) for typed in (None, "id, EN", ["en", "en-GB"])] == [
        (),
        ("id", "en"),
        ("en",),
    ]
    assert [row.span.channel for row in column("channel", 2.0, "1", "Right", None)] == [2, 1, 2, None]
    assert [row.span.channel for row in column("channel", 1, None, channel=2)] == [2, 2]
    assert [row.split for row in column("split", "Train ", "dev", "TEST", "")] == [
        "train",
        "train",
        "test",
        None,
    ]
    assert [row.split for row in column("split", "train", "validation")] == ["train", "test"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.srt", SRT), ("a.vtt", VTT), ("a.srt", SRT.replace("\n\n", "\n").replace("\n", "\r\n"))],
)
def test_a_part_takes_only_its_cues(sheet, tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-16")
    parts = [",", "0,4", "4,", "3,4"]
    expected = ["Halo ibu 2 < 3", "Halo ibu", "2 < 3", None]
    named = "file,transcript,start,end\n" + "".join(f"a.wav,{name},{part}\n" for part in parts)
    assert [row.text for row in sheet(named).rows] == expected
    bare = "file,start,end\n" + "".join(f"a.wav,{part}\n" for part in parts)
    assert [row.text for row in sheet(bare, sidecars=True).rows] == expected
    assert {row.text for row in [*sheet(bare).rows, *sheet(named, retranscribe=True).rows]} == {None}


def test_a_text_sidecar_serves_only_the_whole_recording(sheet, tmp_path):
    (tmp_path / "a.wav.txt").write_text("all\nof it\n")
    rows = sheet("file,end\na.wav,\na.wav,2\nb.wav,\n", sidecars=True).rows
    assert [(row.text, row.error) for row in rows] == [("all of it", None), (None, None), (None, None)]


def test_a_transcript_column_that_holds_words_is_the_text(sheet):
    manifest = sheet("file,Transcript\na.wav,Go to shop.com\nb.wav,Hello.\nc.wav,bye\n")
    assert (manifest.rows[0].text, manifest.column("text")) == ("Go to shop.com", "Transcript")


def test_a_dataframe_is_read_and_left_alone(tmp_path):
    frame = pd.DataFrame(
        {
            "file": [tmp_path / "a.wav", np.nan],
            "text": [None, 7],
            "label": [1, np.nan],
            "speaker": [3, 4],
            5: 0,
        },
        index=[9, 9],
    )
    before = frame.copy()
    manifest = read_inputs(frame, SheetOptions())
    assert manifest.rows == [
        Row(Span(tmp_path / "a.wav"), label="1", speaker="3"),
        Row(text="7", speaker="4"),
    ]
    assert manifest.files == [str(tmp_path / "a.wav"), None]
    pd.testing.assert_frame_equal(manifest.table, before)
    pd.testing.assert_frame_equal(frame, before)
    assert read_inputs(frame.set_index("file"), SheetOptions()).rows == manifest.rows


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About", "this", "export", "of", "calls"])
    calls = book.create_sheet()
    for cells in (
        [],
        ["Calls"],
        [None, "File", "Label", "Start"],
        [None, "a.wav", 1, 1.5],
        [],
        [None, "b.wav", 0, "x"],
    ):
        calls.append(cells)
    book.save(tmp_path / "m.xlsx")
    good, bad = read_inputs(tmp_path / "m.xlsx", SheetOptions()).rows
    assert good == Row(Span(tmp_path / "a.wav", start=1.5), label="1")
    assert bad.error.startswith("row 6: start 'x'")


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["text", "speaker"], ["a", "Budi"], ["b"], ["c"]):
        book.active.append(cells)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "m.xlsx")
    assert [row.speaker for row in read_inputs(tmp_path / "m.xlsx", SheetOptions()).rows] == [
        "Budi",
        "Budi",
        None,
    ]


def test_folders(tmp_path):
    for name in ("b/deep/2.WAV", "b/1.mp3", "a/x.opus", "top.mp4", "a/._x.opus", ".git/y.wav", "a/notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    manifest = read_inputs(tmp_path, SheetOptions())
    assert manifest.files == [
        str(tmp_path / name) for name in ("a/x.opus", "b/1.mp3", "b/deep/2.WAV", "top.mp4")
    ]
    assert list(manifest.table) == ["file"]
    assert [row.label for row in read_inputs(tmp_path, SheetOptions(), training=True).rows] == [
        "a",
        "b",
        "b",
        None,
    ]
    (tmp_path / "none").mkdir()
    for inputs, message in (
        (tmp_path / "none", "no audio"),
        (tmp_path / "typo", "no file"),
        ([], "No input"),
    ):
        with pytest.raises(UsageError, match=message):
            read_inputs(inputs, SheetOptions())


def test_several_inputs_join_by_role(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sub").mkdir()
    Path("sub/m.csv").write_text("File,Label\n.\\x\\a.wav,Toxic\n")
    Path("b.wav").touch()
    frame = pd.DataFrame({"text": ["hi"], "label": ["toxic"], "n": [7]})
    manifest = read_inputs(["sub/m.csv", "b.wav", frame], SheetOptions())
    assert list(manifest.table) == ["File", "Label", "text", "n"]
    assert manifest.files == [".\\x\\a.wav", "b.wav", None]
    assert [row.source for row in manifest.rows] == [tmp_path / "sub/x/a.wav", tmp_path / "b.wav", None]
    assert ([row.label for row in manifest.rows], str(manifest.table["n"][2])) == (
        ["toxic", None, "toxic"],
        "7",
    )


def test_a_result_saved_elsewhere_still_finds_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    Path("out/m.csv").write_text("file\na.wav\n")
    for audio in (tmp_path / "a.wav", tmp_path / "out/a.wav"):
        audio.touch()
        assert read_inputs("out/m.csv", SheetOptions()).rows[0].span == Span(audio)


WORDS = st.lists(
    st.sampled_from(["café", "“ya”", "f***", "…", "naïve", "a", "Rp1.500", "\n", "ü", "€5"]), max_size=9
)


@given(
    WORDS,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "😡😡", "你好", "نعم"]),
)
def test_text_in_each_encoding(tmp_path_factory, words, encoding, foreign):
    text = " ".join(words) + ("" if encoding == "cp1252" else foreign)
    file = tmp_path_factory.getbasetemp() / "text.txt"
    file.write_bytes(text.encode(encoding))
    assert read_text(file, 1) == text


@given(
    st.lists(st.text(',;\t|"\n ab', min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
)
def test_any_properly_quoted_sheet_is_read_exactly(tmp_path_factory, texts, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    file = tmp_path_factory.getbasetemp() / "quoted.csv"
    file.write_text(stream.getvalue(), newline="")
    assert read_inputs(file, SheetOptions()).table["text"].tolist() == texts


@given(st.text(',,,;"\n\n\0 :.-e19a\\~/²', max_size=40))
@example(SOUND_LINE := "a.wav,1,a,1,")
def test_any_text_gives_rows_or_a_usage_error(tmp_path_factory, body):
    file = tmp_path_factory.getbasetemp() / "any.csv"
    file.write_text("file,start,label,channel,transcript\n" + body, encoding="utf-8")
    try:
        manifest = read_inputs(file, SheetOptions(sidecars=True))
    except UsageError as error:
        assert "any.csv" in str(error) and body != SOUND_LINE
    else:
        assert len(manifest.rows) == len(manifest.table)
        assert all(row.error or row.span or row.text for row in manifest.rows)
        assert body != SOUND_LINE or manifest.rows[0].span.start == 1
