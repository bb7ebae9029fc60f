"""Users' text stays text, and the exported manifest reads back as the rows that were scored."""

import csv
import random
from dataclasses import replace

import pandas as pd

import nadakata
from nadakata.core.options import SheetOptions
from nadakata.core.target import ClassTarget
from nadakata.io.tables.cells import escape_formula
from nadakata.io.tables.manifest import read_inputs
from nadakata.report.group_rates import group_rates
from tests.made_up_scores import made_up

MARKUP = ["</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "{{ 1 + 1 }}"]


def test_markup_stays_text(show):
    target = ClassTarget((MARKUP[2], MARKUP[0]), MARKUP[0])
    table = pd.DataFrame({"text": MARKUP, MARKUP[2]: MARKUP})
    scored = made_up(table, [0.9, 0.8, 0.7, 0.1], target, attributions={f'"{MARKUP[0]}"': 1.0})
    page = show(replace(scored, model_name=MARKUP[2]), "<i>.html", group_rates(scored, MARKUP[2]))
    assert page.locator(".row .snippet").all_inner_texts() == MARKUP
    assert page.inner_text("#said mark") == page.inner_text("#cells dd") == MARKUP[0]
    page.keyboard.type("1g")
    assert sorted(page.locator("#group-rows th").all_inner_texts()) == sorted(MARKUP)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


def test_cells_are_guarded_as_the_csv_writer_guards_them(show, saved):
    draw = random.Random(0)
    letters = "''==++--@ \t\u00a0\x1c\ufeff1٣.,e%;\"\na"
    cells = ["".join(draw.choices(letters, k=draw.randint(1, 5))) for _ in range(1500)]
    table = pd.DataFrame({"text": "=1+1", "label": "toxic", "=cell": cells})
    file = saved(show(made_up(table, [0.9] * len(cells))), "#export")
    with file.open(encoding="utf-8", newline="") as stream:
        assert [line["'=cell"] for line in csv.DictReader(stream)] == [escape_formula(cell) for cell in cells]
    read = read_inputs(file, SheetOptions())
    assert list(read.table["=cell"]) == cells
    assert {row.text for row in read.rows} == {"=1+1"}


def test_the_manifest_needs_no_options_and_loses_no_column(show, saved, two_tones, tmp_path):
    (sheet := tmp_path / "calls.csv").write_text(
        "Berkas;Agen;START;end;channel;language;Label;Time;split;review;kode\n"
        "tones.wav;007;0:01;2,5;kanan;id-ID;TOXIC;2027-01-02;test;x;NA\n"
        "tones.wav;budi;3;4;left;EN;angry;2027-01-03;test;y;01\n"
        "tones.wav;budi;4;5;left;EN;angry;2027-01-04;test;z;02\n"
    )
    scored = made_up(sheet, [0.1, 0.9, 0.8], options={"file_column": "Berkas", "speaker_column": "Agen"})
    page = show(scored)
    page.keyboard.press("1")
    read = read_inputs(saved(page, "#export"), SheetOptions())
    given, corrected, _ = (replace(row, split=None) for row in scored.manifest.rows)
    assert read.rows == [replace(given, label="toxic"), replace(corrected, label="clean")]
    assert read.table.iloc[:, 7:].to_dict("list") == {
        "input_split": ["test", "test"],
        "review": ["given", "corrected"],
        "Agen": ["007", "budi"],
        "input_Label": ["TOXIC", "angry"],
        "time": ["2027-01-02", "2027-01-03"],
        "input_review": ["x", "y"],
        "kode": ["NA", "01"],
    }


def test_a_split_with_both_sides_is_kept(show, saved):
    table = pd.DataFrame({"text": ["a", "b"], "label": "clean", "split": ["latih", "uji"]})
    read = read_inputs(saved(show(made_up(table, [0.1, 0.2])), "#export"), SheetOptions())
    assert [row.split for row in read.rows] == ["train", "test"]


def test_the_export_leads_to_evaluating_the_starter(visit, saved, tmp_path):
    texts = pd.DataFrame({"text": ["Dasar bodoh, goblok kamu!", "Terima kasih, selamat pagi."]})
    nadakata.score(texts, language="id", report=tmp_path / "review.html")
    page = visit(tmp_path / "review.html")
    page.keyboard.type("22")
    file = saved(page, "#export")
    assert "nadakata evaluate review.manifest.csv --model toxic" in page.inner_text("#message")
    metrics = nadakata.evaluate(file, out=tmp_path / "evaluation").metrics
    assert metrics["flagging"]["recall"]["value"] == 0.5
    assert any("review page" in note for note in metrics["notes"])
    page.goto((tmp_path / "evaluation/report.html").as_uri())
    assert "finds 50.0%" in page.inner_text("h1")
