"""Sheets, word lists and cuts as people save them."""

import json
import unicodedata
import zipfile

import openpyxl
import pandas as pd
import pytest

import nadakata
from nadakata.censoring.cuts import read_cuts
from nadakata.core.errors import UsageError
from nadakata.core.options import SheetOptions
from nadakata.io.tables.manifest import read_inputs
from nadakata.io.tables.transcript_files import read_transcript
from nadakata.io.word_lists import read_word_list


@pytest.fixture
def saved(tmp_path):
    def save(text, name="m.csv", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return save


def rows(path, **options):
    return read_inputs(path, SheetOptions(**options)).rows


def workbook(path, lines):
    book = openpyxl.Workbook()
    for cells in lines:
        book.active.append(cells)
    book.save(path)
    return path


def test_zeros_and_na_stay_as_typed(saved):
    manifest = read_inputs(saved("id,text,speaker\n007,NA,01\n8,null,1\n"), SheetOptions())
    assert manifest.table.to_numpy().tolist() == [["007", "NA", "01"], ["8", "null", "1"]]
    assert [(row.text, row.speaker) for row in manifest.rows] == [("NA", "01"), ("null", "1")]


def test_an_extra_comma_shifts_no_column(saved):
    with pytest.raises(UsageError, match="line 3: 3 cells, but the header has 2"):
        rows(saved("text,label\nhalo,clean\nhalo, ibu,clean\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_an_encoding_is_known_however_late_it_shows(saved, encoding):
    text = "text\n" + "plain\n" * 20_000 + "café “besok”\n"
    assert rows(saved(text, encoding=encoding))[-1].text == "café “besok”"


def test_a_text_that_begins_like_a_header_is_a_row(saved):
    assert [row.text for row in rows(saved("text\nhalo\nTime, please\n"))] == ["halo", "Time, please"]


def test_a_sheet_in_two_encodings_is_refused(tmp_path):
    (tmp_path / "m.csv").write_bytes(("text\n" + "café\n" * 20).encode() + "café\n".encode("cp1252"))
    with pytest.raises(UsageError, match="not all in one encoding"):
        rows(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("file,start,end\na.wav,0,2\nb.wav,1,4\nTotal,,0:05\n", 2),
        ("no;text;label\n1;a;0,5\n2;b;1,5\nJumlah;;2\nRata-rata:;;1\n", 2),
        ("text,label\na,0.5\nb,-2\nGrand Total,-1.5\n", 2),
        ("text,label\na,x\nb,y\nTotal,2\n", 2),
        ("text,label\na,0\nb,1\ntotal,1\n", 3),
        ("text,label\na,1.5\nb,2\ntotal,3\n", 3),
        ("text\na\nb\ntotal\n", 3),
        ("text,id\na,0\nb,1\ntotal,2\n", 3),
        ("text,id\na,1\nb,2\ntotal,3\n", 3),
        ("text,likes\na,4\nb,3\njumlah hadiah 10 juta,7\n", 3),
        ("rating,text\nGood,a\nAverage,👍\nAverage,2 bintang\n", 3),
        ("file,label\nyes,0\nno,0\nmean,1\n", 3),
        ("note,file\nx,a.wav\ny,b.wav\ntotal,3.wav\n", 3),
    ],
)
def test_totals_are_left_out_with_a_warning_and_speech_is_not(saved, caplog, text, count):
    assert len(rows(saved(text))) == count
    assert ("line 4 was left out" in caplog.text) == (count == 2)


def test_a_total_is_no_cut_but_the_word_total_is(saved):
    cuts = "word,start,end\ndamn,1,2\nshit,5,5.5\n"
    assert len(read_cuts(saved(cuts + "Total,6,7.5\n"))) == 2
    assert read_cuts(saved(cuts + "total,8,9\n"))[2].word == "total"


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("yes Y yes 1.0 tidak No no FALSE", "yes yes yes yes no no no no"),
        ("Ya TIDAK ya tidak", "ya tidak ya tidak"),
        ("yes ya no maybe", "yes ya no maybe"),
        ("−1.5 #DIV/0! 2,5", "-1.5 None 2.5"),
        ("toxic #REF! clean", "toxic None clean"),
    ],
)
def test_labels(cells, labels):
    assert [
        str(row.label) for row in rows(pd.DataFrame({"text": "a", "label": cells.split()}))
    ] == labels.split()


@pytest.mark.parametrize(
    "typed",
    [
        "Audio\\Café 1.WAV",
        '"audio\\café 1.wav"',
        "'./audio/café 1.wav'",
        "“audio/café 1.wav”",
        "audio/café 1",
        '\u202a"C:\\Users\\Budi\\study\\Audio\\café 1.wav"',
        "d:/audio/café 1.wav",
        "\\\\server\\calls\\audio\\café 1.wav",
    ],
)
def test_a_path_typed_on_another_system(saved, typed):
    file = saved("", unicodedata.normalize("NFD", "audio/café 1.wav"))
    quoted = typed.replace('"', '""')
    assert rows(saved(f'file\n"{quoted}"\n'))[0].span.source == file


def test_two_windows_folders_never_become_one(saved, caplog):
    file = saved("", "audio/1.wav")
    first, missing, other = rows(
        saved("file\nC:\\a\\audio\\1.wav\nC:\\a\\audio\\2.wav\nC:\\b\\audio\\1.wav\n", "sheets/m.csv")
    )
    assert (first.span.source, missing.span.source) == (file, file.with_name("2.wav"))
    assert "Windows drive" in other.error and "Paths under C:\\a are read from" in caplog.text


def test_a_name_that_fits_two_files_fails_its_row(saved):
    for name in ("a.wav", "a.mp3", "b.wav", "b.txt"):
        file = saved("", name)
    unclear, clear = rows(saved("file\na\nb\n"))
    assert "several files" in unclear.error and clear.span.source == file.with_suffix(".wav")


def test_a_start_column_with_a_unit_is_not_ignored_in_silence(saved, caplog):
    rows(saved("file,Start (s),end_time\na.wav,1,2\n"))
    assert "'Start (s)' is not used" in caplog.text and "end_time" not in caplog.text


def test_a_failed_formula_is_an_empty_cell_but_no_time(tmp_path):
    lines = [[], [None, "file", "text", "start"], [None, "a.wav", "#N/A", 1], [None, "a.wav", "hi", "#REF!"]]
    good, bad = rows(workbook(tmp_path / "m.xlsx", lines))
    assert (good.text, good.error) == (None, None) and bad.error.startswith("row 4: start '#REF!'")


def test_an_opendocument_sheet(tmp_path):
    def line(*cells):
        filled = "".join(
            f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
            for cell in cells
        )
        empty = '<table:table-cell table:number-columns-repeated="16382"/>'
        return f"<table:table-row>{filled}{empty}</table:table-row>"

    rest = '<table:table-row table:number-rows-repeated="1048574"><table:table-cell/></table:table-row>'
    with zipfile.ZipFile(tmp_path / "m.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        table = line("Text", "Label") + line("halo", "clean") + rest
        book.writestr("content.xml", f'<table:table table:name="a">{table}</table:table>')
    assert [(row.text, row.label) for row in rows(tmp_path / "m.ods")] == [("halo", "clean")]


def test_a_remembered_header_serves_where_the_sheet_has_it(saved):
    known = {"text": "isi"}
    sheets = [saved("Isi,text\nhalo,note\n", "a.csv"), saved("text\nhai\n", "b.csv")]
    assert [row.text for row in read_inputs(sheets, SheetOptions(), known_columns=known).rows] == [
        "halo",
        "hai",
    ]
    assert (
        read_inputs(sheets[0], SheetOptions(text_column="text"), known_columns=known).rows[0].text == "note"
    )


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("w.txt", "# mine\r\ndamn\r\n\r\n go\u00a0away \r\ndon't\r\n", "utf-16"),
        ("w.txt", '“damn”, ‘go away’; "don\'t"', "cp1252"),
        ("w.txt", "1. damn  # mild\n- go away\n• don't\u200b\n", "utf-8-sig"),
        ("w.csv", "No;Kata;Level\n1;damn;low\n2;go away;high\n3;don't;low\n", "utf-8"),
        ("w.csv", "damn,go away\ndon't,\n", "utf-8"),
    ],
)
def test_word_lists(saved, name, text, encoding):
    assert read_word_list(saved(text, name, encoding), "--list", comments=True) == (
        "damn",
        "go away",
        "don't",
    )


@pytest.mark.parametrize(
    "lines", [[["damn"], ["go away", 86]], [["Word", "why"], ["damn", "x"], ["go away"], [86]]]
)
def test_a_word_list_in_a_workbook(tmp_path, lines):
    assert read_word_list(workbook(tmp_path / "w.xlsx", lines), "--list") == ("damn", "go away", "86")


def test_a_listed_word_is_taken_for_a_header_only_at_the_top_of_a_table(saved):
    assert read_word_list(saved("kata\ndamn\n", "w.txt"), "--list") == ("kata", "damn")
    assert read_word_list(saved("damn\nkata\n", "w.csv"), "--list") == ("damn", "kata")


def test_rich_text_is_named(saved):
    with pytest.raises(UsageError, match="rich text"):
        read_word_list(saved("{\\rtf1\\ansi damn}", "w.txt"), "--list")


@pytest.mark.parametrize("arrow", ["–>", "→"])
def test_subtitles_from_a_word_processor(saved, arrow):
    cues = read_transcript(saved(f"1\n00:00:01,000 {arrow} 00:00:02,000\nR&amp;B\n", "a.srt")).cues
    assert [(cue.text, cue.start, cue.end) for cue in cues] == [("R&B", 1, 2)]


def worksheets(path, **named):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in named.items():
        sheet = book.create_sheet(name)
        for cells in lines:
            sheet.append(cells)
    book.save(path)
    return path


def test_worksheets_with_the_same_headers_are_joined_by_column(tmp_path, caplog):
    path = worksheets(
        tmp_path / "m.xlsx",
        About=[["Calls of 2026"]],
        Jan=[["text", "label"], ["a", "x"], ["b", "y"]],
        Empty=[["text", "label"]],
        Feb=[["February"], ["Label ", "note", "TEXT"], ["y", "late", "c"], ["x", "lost", None]],
        Mar=[["text"], ["d"]],
        Results=[["text", "p_toxic"], ["a", 0.5]],
    )
    manifest = read_inputs(path, SheetOptions())
    assert manifest.table.to_dict("list") == {
        "text": ["a", "b", "c", None, "d"],
        "label": ["x", "y", "y", "x", None],
        "note": [None, None, "late", "lost", None],
    }
    assert manifest.rows[3].error.startswith("worksheet 'Feb', row 4: ")
    assert str(manifest.location(1)) == "worksheet 'Jan', row 3"
    assert "'Results' has other headers" in caplog.text and "About" not in caplog.text


def test_check_names_the_worksheet_of_every_row(tmp_path):
    lines = [["text", "label"], *([None, "x"] for _ in range(8))]
    result = nadakata.check(worksheets(tmp_path / "m.xlsx", Jan=lines, Feb=lines))
    assert set(result.rows.sheet.dropna()) == {
        f"{tmp_path / 'm.xlsx'}, worksheet '{name}'" for name in ("Jan", "Feb")
    }
    assert "worksheet 'Feb'" in str(result)


@pytest.mark.parametrize(
    ("parts", "line"),
    [
        ([("café\n", "cp1252"), ("goblok…\nbangsat😡\n", "utf-8")], 2),
        ([("café\n" * 30, "cp1252"), ("ok\nnaïve\n", "utf-8")], 33),
        ([("café\n" * 30, "utf-8"), ("ok\n“hi”\n", "cp1252")], 33),
        ([("café\r" * 2, "cp1252"), ("你好\r", "utf-8")], 4),
        ([("café ", "cp1252"), ("café\n", "utf-8")], 2),
        ([("plain\n", "utf-8"), ("appended\r\n", "utf-16-le")], 3),
    ],
)
def test_the_odd_line_of_a_sheet_in_two_encodings_is_named(tmp_path, parts, line):
    (tmp_path / "m.csv").write_bytes(b"text\n" + b"".join(text.encode(name) for text, name in parts))
    with pytest.raises(UsageError, match=f"line {line}: .* not all in one encoding"):
        rows(tmp_path / "m.csv")


def test_windows_text_that_is_utf_8_by_chance_is_not_refused(saved):
    texts = ["café", "JOSÉ’S", "«\u00a0été\u00a0»"]
    assert [row.text for row in rows(saved("\n".join(["text", *texts]), encoding="cp1252"))] == texts


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("m.csv", "\ufefftext,label\na,x\n\ufefftext,label\nb,y\n", "xy"),
        ("m.csv", '\ufeff"text","label"\na,x\n\ufeff"text","label"\n"b",y\n', "xy"),
        ("m.csv", "text,label\na,x\n Text,LABEL\nb,y\n", "xy"),
        ("m.csv", "text,label\na,x\n\ufefflabel,text\ny,b\n", "xy"),
        ("m.csv", "\ufefftext\na\n\ufefftext\nb\n", [None, None]),
        ("m.jsonl", '\ufeff{"text": "a"}\n\ufeff{"text": "b"}\n', [None, None]),
    ],
)
def test_joined_files_have_one_header(saved, name, text, labels):
    assert [(row.text, row.label) for row in rows(saved(text, name))] == list(zip("ab", labels, strict=True))


def test_a_byte_order_mark_inside_a_quoted_cell_begins_no_joined_file(saved):
    text = "a\n\ufefftext,label\nb"
    assert [row.text for row in rows(saved(f'text,label\n"{text}",x\n'))] == [text]


def test_a_joined_file_with_other_columns_is_refused(saved):
    with pytest.raises(UsageError, match="line 3: a second header has the column 'speaker'"):
        rows(saved("text,label\na,x\ntext,speaker\nb,Budi\n"))


def test_text_stored_as_bytes_is_decoded(tmp_path):
    table = pd.DataFrame({"text": ["bangsat kamu…".encode(), b"caf\xe9"], "label": [b"toxic", b"clean"]})
    table.to_parquet(tmp_path / "m.parquet")
    for source in (table, tmp_path / "m.parquet"):
        good, bad = rows(source)
        assert (good.text, good.label) == ("bangsat kamu…", "toxic") and "not UTF-8" in bad.error


@pytest.mark.parametrize("role", ["text", "file", "language"])
@pytest.mark.parametrize("cell", [["halo", "pak"], [], {"a": 1}])
def test_a_list_in_a_cell_fails_only_its_row(saved, role, cell):
    lines = [{role: cell}, {"text": "bangsat kamu"}]
    scores = nadakata.score(saved("\n".join(map(json.dumps, lines)), "m.jsonl"))
    assert "not one value" in scores.error[0] and scores.p_toxic[1] > 0.5


def test_columns_that_only_training_uses_fail_no_other_row(saved):
    path = saved('text,split,label\na,holdout,0.5\nb,unlabeled,1\nc,train,"1,250"\n')
    assert [row.error for row in rows(path)] == [None] * 3
    held, unknown, unclear = read_inputs(path, SheetOptions(), training=True).rows
    assert held.split == "test" and "neither train nor test" in unknown.error and "thousands" in unclear.error


@pytest.mark.parametrize(
    "texts", [["klik www.hadiah.com", "info di undian.net", "halo"], ["hadiah.com"], ["buka undangan.pdf"]]
)
def test_transcripts_that_end_in_an_address_are_texts(saved, texts):
    assert [row.text for row in rows(saved("\n".join(["transcript", *texts])))] == texts


@pytest.mark.parametrize("name", ["lost call.txt", "calls/1.docx", "there too.odd"])
def test_the_name_of_a_transcript_that_cannot_be_read_is_not_scored(saved, name):
    saved("halo", "there too.odd")
    assert "Cannot read" in rows(saved(f"transcript\n{name}\n-\n-\n"))[0].error


@pytest.mark.parametrize(
    ("name", "toxic"),
    [
        ("binary-text.parquet", [False, True]),
        ("two-worksheets.xlsx", [False, True]),
        ("joined-bom.csv", [False, True]),
        ("split-holdout.csv", [True, False]),
    ],
)
def test_sheets_that_were_once_misread(data, name, toxic):
    scores = nadakata.score(data.parent / "faults" / "sheets" / name)
    assert scores.error.isna().all() and list(scores.p_toxic > 0.5) == toxic
