"""docs/walkthrough.md, followed from an installed wheel, with whisper-tiny in place of whisper-small."""

import re
import shutil

import pandas as pd
import pytest

from tests.manual.pages import ROOT, blocks, follow, sections, shell

PAGE = "docs/walkthrough.md"


@pytest.fixture(scope="module")
def folder(from_wheel, examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkthrough")
    shutil.copytree(examples, folder / "examples")
    follow(PAGE, shell(from_wheel, folder))
    return folder


def test_it_installs_as_the_readme_does():
    (install,) = blocks(PAGE, "bash")
    assert install.strip() in (ROOT / "README.md").read_text(encoding="utf-8")


def test_every_file_that_it_names_is_there(folder):
    text = (ROOT / PAGE).read_text(encoding="utf-8")
    named = set(re.findall(r"`([\w/]+\.(?:csv|html|json|toml|safetensors))`", text))
    assert len(named) > 10
    assert [name for name in named if not (folder / name).is_file()] == []


def test_the_starter_flags_the_insult_and_the_polite_threat(folder):
    scores = pd.read_csv(folder / "starter.csv").set_index("text")
    assert scores.predicted["You are a useless idiot, pay the money now!"] == "toxic"
    assert scores.predicted["It would be a shame if your family found out."] == "toxic"
    assert {"p_toxic", "reasons"} <= set(scores)
    assert "Export manifest" in (folder / "review.html").read_text(encoding="utf-8")


def test_the_report_has_the_sections_to_read(folder):
    headings = re.findall(r"\*\*(.+?)\*\*", sections(PAGE)["6. Read the report"])
    report = (folder / "model" / "report.html").read_text(encoding="utf-8")
    assert headings
    assert [heading for heading in headings if f">{heading}</h2>" not in report] == []
    assert pd.read_csv(folder / "model" / "predictions.csv").p_toxic.count() == 40


def test_the_pages_hold_their_plots_and_script(folder):
    assert "<svg" in (folder / "model" / "report.html").read_text(encoding="utf-8")
    script = next((ROOT / "nadakata" / "report").rglob("main.js")).read_text(encoding="utf-8")
    assert script.strip() in (folder / "review.html").read_text(encoding="utf-8")


def test_both_recipes_are_compared(folder):
    results = pd.read_csv(folder / "comparison" / "results.csv")
    assert set(results.recipe) == {"default", "classic"}
    assert results.difference_low[1] <= results.difference_high[1]


def test_measures_and_words_are_ranked(folder):
    features = pd.read_csv(folder / "ranking" / "features.csv")
    assert set(features.set) == {"pisr", "bow-word-1"}
    assert (features.set == "pisr").sum() == 7
    assert features.claimed.dtype == bool


def test_the_study_was_continued(folder):
    assert pd.read_csv(folder / "study" / "trials.csv").number.tolist() == list(range(12))


def test_the_tuned_model_scores_new_recordings(folder):
    scores = pd.read_csv(folder / "scores.csv").set_index("file")
    assert scores[["text", "p_toxic", "reasons"]].count().tolist() == [5, 5, 5]
    assert scores.predicted["examples/new/new-3.opus"] == "toxic"
    assert scores.predicted["examples/new/new-2.opus"] == "clean"
