"""From recordings to a better model, through the commands and the page, with real models."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import nadakata
from nadakata.cli.app import app
from nadakata.core import limits
from nadakata.core.audio import RATE
from nadakata.core.errors import UsageError
from nadakata.report.review import timelines

RECIPE = """format_version = 1
[branches.words]
features = [{ name = "ngrams" }]
head = "logistic"
[branches.prosody]
features = ["prosody"]
head = "logistic"
"""


def word_times(page):
    return page.eval_on_selector_all("#said .word", "words => words.map(word => +word.dataset.start)")


@pytest.fixture
def paused(calls, decoded, write_wav, tmp_path):
    """Two sentences, of which the second begins at 5 s, with their transcript."""
    first, second = calls.iloc[0], calls[(calls.language == "en") & (calls.text != "")].iloc[1]
    samples = decoded(tmp_path / first.file).samples
    samples = np.concatenate(
        [np.pad(samples, (0, 5 * RATE - len(samples))), decoded(tmp_path / second.file).samples]
    )
    file = write_wav(tmp_path / "paused.wav", samples)
    table = pd.DataFrame({"file": [file], "text": f"{first.text} {second.text}", "language": "id"})
    return table, len(first.text.split())


def test_score_relabel_export_and_train(calls, visit, saved, tmp_path):
    chosen = calls.query("language == 'id' and text != ''").reset_index(drop=True)
    chosen.drop(columns="label").assign(team="=north").to_csv(sheet := tmp_path / "calls.csv", index=False)
    command = [
        "score",
        sheet,
        "--report",
        tmp_path / "review.html",
        "--by",
        "speaker",
        "--out",
        tmp_path / "s.csv",
    ]
    options = ["--asr", "openai/whisper-tiny", "--jobs", "1"]
    assert CliRunner().invoke(app, [*map(str, command), *options]).exit_code == 0
    assert set(pd.read_csv(tmp_path / "s.by-speaker.csv").speaker) == set(chosen.speaker)

    page, truth = visit(tmp_path / "review.html"), dict(zip(chosen.text, chosen.label, strict=True))
    assert page.locator("#said mark.raises").count() > 0
    assert page.locator("#contours .aside").count() == 0
    last = page.locator("#said .word").last
    last.click()
    page.wait_for_selector("#play[aria-label=Play]")
    began = page.eval_on_selector("audio", "audio => audio.played.start(0)")
    assert 0.8 < began == pytest.approx(word_times(page)[-1], abs=0.1)
    for _ in range(len(chosen)):
        page.keyboard.press("2" if truth[page.inner_text("#said").strip()] == "toxic" else "1")
    page.reload()

    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    trained = nadakata.train(saved(page, "#export"), recipe=recipe, folds=2, jobs=1).predictions
    kept = ["file", "label", "speaker", "language", "text"]
    assert trained[kept].to_numpy().tolist() == chosen[kept].to_numpy().tolist()
    assert trained.error.isna().all()
    assert set(trained.team) == {"=north"}


@pytest.mark.parametrize("beyond_the_limit", [True, False])
def test_words_that_are_not_aligned_are_placed_by_the_sound(
    paused, visit, monkeypatch, tmp_path, beyond_the_limit
):
    table, second_sentence = paused
    if beyond_the_limit:
        monkeypatch.setattr(timelines, "ALIGNED_HOURS", 0)
    (no_model := tmp_path / "empty").mkdir()
    nadakata.score(table, report=tmp_path / "review.html", asr=no_model, jobs=1)
    page = visit(tmp_path / "review.html")
    assert "estimates" in page.inner_text("#contours .aside")
    times = word_times(page)
    assert times == sorted(times)
    assert times[second_sentence - 2] < 3 and times[second_sentence + 1] > 5


def test_a_wrong_report_path_is_refused_before_the_work(tmp_path):
    table = pd.DataFrame({"text": ["halo"], "language": "id"})
    (tmp_path / "folder.html").mkdir()
    for name, complaint in [("scores.csv", "must end in .html"), ("folder.html", "it is a folder")]:
        with pytest.raises(UsageError, match=complaint):
            nadakata.score(table, report=tmp_path / name, out=tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("row", "rows", "complaint"),
    [
        ({"text": "halo"}, limits.MOST_REVIEW_ROWS + 1, "100,000 rows, and this job has 100,001"),
        ({"text": "x" * 1_000_000}, 26, "characters of text, and this job has 26,000,000"),
        ({"file": "call.wav", "start": 0, "end": 36_000}, 51, "500 hours of audio, and this job has 510"),
    ],
)
def test_a_job_too_large_for_one_page_is_refused_before_it_is_scored(tmp_path, row, rows, complaint):
    with pytest.raises(UsageError, match=complaint):
        nadakata.score(pd.DataFrame([row] * rows), report=tmp_path / "page.html", out=tmp_path / "out.csv")
    assert list(tmp_path.iterdir()) == []


def test_a_text_is_named_by_its_line_as_in_messages(visit, tmp_path):
    (sheet := tmp_path / "texts.csv").write_text("text,language,team\n\nkamu bodoh,id,north\n")
    scores = nadakata.score(sheet, report=tmp_path / "page.html", by="team")
    assert scores.attrs["by"][0]["worst"] == "line 3"
    assert visit(tmp_path / "page.html").inner_text(".row .title") == "line 3"
