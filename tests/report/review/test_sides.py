"""The sides of a call on the page: their lanes and figures, and swapping their roles."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.audio import RATE
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Transcript
from nadakata.extraction.extractor import Extractor
from nadakata.io.options import read_options
from nadakata.model.prediction import Prediction
from nadakata.recipes.files import read_recipe
from nadakata.report.review.page import write_reviews
from nadakata.report.scored import scored_segments
from nadakata.training.corpus import read_corpus
from tests.made_up_calls import diarised
from tests.made_up_scores import made_up
from tests.report.review.conftest import press

SAID = [
    (1, 1, 5, "Good morning, this is the bank, how can I help?"),
    (2, 6, 8, "You lost my card, idiot"),
    (1, 10, 16, "I am sorry to hear that, let me block it"),
    (2, 15, 18, "No, I found it"),
    (1, 20, 22, "Very well, goodbye"),
]
ROLES = ("agent", "customer")


def without_speakers(said):
    segments = tuple(replace(one, speaker=None) for one in said.segments)
    return Transcript(said.text, "en", segments)


CALLS = {
    "mono.wav": diarised(SAID, roles=ROLES),
    "stereo.wav": diarised(SAID, roles=ROLES, stereo=True, confidence=1.0, source="stated"),
    "doubtful.wav": diarised(SAID, roles=["unknown"] * 2, confidence=0.6, source=None),
    "channels.wav": without_speakers(diarised(SAID, stereo=True)),
    "plain.wav": without_speakers(diarised(SAID)),
}


def write(folder, write_wav, names, role=None):
    """A page on which the calls are in this order. With a `role`, only that side is scored."""
    model, scores = nadakata.Model.starter(), []
    for place, name in enumerate(names):
        said, tone = CALLS[name], 0.3 * np.sin(2 * np.pi * (150 + 20 * place) * np.arange(24 * RATE) / RATE)
        file = write_wav(folder / name, np.stack([tone, tone], axis=1) if said.segments[0].channel else tone)
        segments = tuple(
            Prediction(
                "toxic" if "idiot" in one.text else "clean",
                {"toxic": 0.9 - place / 100 if "idiot" in one.text else 0.1},
                transcript=Transcript(one.text, "en", (one,)),
                **{field: getattr(one, field) for field in ("start", "end", "channel", "speaker")},
            )
            for one in said.segments
            if role in (None, one.role)
        )
        whole = Prediction(start=0.0, end=24.0, segments=segments, is_long=True, transcript=said)
        scores.append(scored_segments(Row(Span(file)), whole, model))
    scored = made_up(pd.DataFrame({"file": [folder / name for name in names]}), scores)
    options = read_options({"jobs": 1, "role": role})
    write_reviews([scored], folder / "calls.html", Extractor.for_command(options), options, {})
    return folder / "calls.html"


@pytest.fixture(scope="module")
def page_file(tmp_path_factory, write_wav):
    return write(tmp_path_factory.mktemp("sides"), write_wav, CALLS)


def lanes(page):
    return [lane.locator("text").all_text_contents() for lane in page.locator(".side-lane").all()]


def figures(page):
    return dict(zip(*(page.locator(f"#sides {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


def test_each_side_has_a_lane_with_its_role_and_a_line_of_figures(visit, page_file):
    page = visit(page_file)
    assert lanes(page) == [["Agent", "speaker 1", "93% by words"], ["Customer", "speaker 2", "93% by words"]]
    assert figures(page) == {
        "Agent": "talks 12.0 s (71%) · longest monologue 6.0 s · 115 words a minute · answers in 2.0 s",
        "Customer": "talks 5.0 s (29%) · longest monologue 3.0 s · 108 words a minute · answers in 1.0 s"
        " · interrupts once",
        "Call": "silence 8.0 s (33%) · longest silence 2.0 s · 1 interruption",
    }
    tops = page.eval_on_selector_all(".stretch .frame", "bars => bars.map(bar => +bar.getAttribute('y'))")
    assert tops[::2] == [tops[0]] * 3 and tops[1::2] == [tops[1]] * 2 and tops[0] < tops[1]
    assert page.inner_text("#stretch-bar h3").startswith("0:06–0:08, customer")

    press(page, "j")
    assert lanes(page) == [["Agent", "channel 1", "as stated"], ["Customer", "channel 2", "as stated"]]
    assert "overlap 1.0 s" in (stereo := figures(page))["Call"]
    press(page, "j")
    assert lanes(page) == [["Speaker 1", "role unknown"], ["Speaker 2", "role unknown"]]
    press(page, "j")
    assert lanes(page) == [["Channel 1"], ["Channel 2"]]
    assert list(figures(page).values()) == list(stereo.values())
    press(page, "j", "x")
    assert lanes(page) == [["All speakers"]] and not figures(page)
    assert "no two sides" in page.inner_text("#message")


def test_a_key_swaps_the_roles_everywhere_and_can_be_undone(visit, page_file):
    page = visit(page_file)
    before = lanes(page), figures(page)
    press(page, "x")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert lanes(page) == [["Customer", "speaker 1", "set by you"], ["Agent", "speaker 2", "set by you"]]
    assert figures(page)["Agent"] == before[1]["Customer"]
    assert page.inner_text("#stretch-bar h3").startswith("0:06–0:08, agent")
    assert page.text_content("#turn-0 .when") == "0:01 · customer"
    page.click("#swap")
    assert (lanes(page), figures(page)) == before
    press(page, "u")
    assert lanes(page)[0][0] == "Customer"


def test_the_export_and_the_review_file_keep_the_roles(visit, page_file, saved, tmp_path):
    page = visit(page_file)
    press(page, "x", "Shift+2", "j", "x", "2", "x", "j", "x", "x")
    table = pd.read_csv(saved(page, "#export"), dtype=str, keep_default_na=False)
    assert table[["start", "label", "agent_channel", "agent_at", "role", "review"]].to_numpy().tolist() == [
        ["", "", "", "16.5", "", "roles"],
        ["6", "toxic", "", "", "agent", "confirmed"],
        ["", "toxic", "2", "", "", "confirmed"],
        ["", "", "", "13", "", "roles"],
        ["", "", "2", "", "", "roles"],
    ]
    assert "2 reviewed labels, with the roles that you set in 4 calls" in page.inner_text("#message")

    file, html = saved(page, "#save"), page_file.read_text("utf-8")
    content = json.loads(file.read_text("utf-8"))
    assert [entry["agent"] for entry in content["reviews"] if entry["agent"]] == [
        *["speaker 2", "channel 2", "speaker 1", "channel 2"]
    ]
    content["reviews"][-1]["agent"] = "speaker 7"
    file.write_text(json.dumps(content), "utf-8")
    (copy := tmp_path / "colleague.html").write_text(html.replace('{"id":"', '{"id":"other-', 1), "utf-8")
    colleague = visit(copy)
    colleague.set_input_files("#review-file", file)
    colleague.wait_for_selector("#message:has-text('1 with roles for sides that this page does not tell')")
    assert lanes(colleague)[1] == ["Agent", "speaker 2", "set by you"]


def test_under_one_role_the_other_side_can_be_heard_and_a_swap_outdates_the_scores(
    visit, write_wav, tmp_path
):
    page = visit(write(tmp_path, write_wav, ["mono.wav"], "agent"))
    assert len(lanes(page)) == 2 and page.locator(".stretch").count() == 3
    lane = page.locator(".lane").last
    lane.click(position={"x": lane.bounding_box()["width"] * 7 / 24, "y": 9})
    page.wait_for_selector("#clock:text-matches('^0:0(7.[5-9]|[89])')")
    assert page.eval_on_selector("audio", "audio => audio.played.start(0)") == pytest.approx(7, abs=0.3)
    assert page.locator("#sides .callout").count() == 0
    press(page, "x")
    assert "No score here is the agent’s" in page.inner_text("#sides .callout")


def test_scoring_and_training_read_the_exported_roles(data, visit, saved, tmp_path):
    """In both calls the customer insults the agent, so after the swap it is the agent who does."""
    files = [data.parent / "faults" / "calls" / f"{name}.flac" for name in ("mono", "stereo")]
    options = {"role": "agent", "agent_channel": 1, "asr": "openai/whisper-tiny", "language": "en", "jobs": 1}
    assert set(nadakata.score(files, report=tmp_path / "calls.html", **options).predicted) == {"clean"}
    page = visit(tmp_path / "calls.html")
    for _ in files:
        assert [lane[0] for lane in lanes(page)] == ["Agent", "Customer"]
        assert "words a minute" in figures(page)["Customer"]
        assert page.locator(".pitch, .agitation").count() == 0
        page.click("#labels button:has-text('toxic')")
        press(page, "x", "Shift+1", "j")
    exported = saved(page, "#export")
    scores = nadakata.score(exported, **options)
    # Each call is followed by its labelled stretch, which is now the customer's.
    assert scores.predicted.tolist() == ["toxic", None] * 2 and scores.error.isna().all()
    corpus = read_corpus(exported, read_options(options))
    clips = corpus.clips(read_recipe("toxic-plus")[1].without_voice("toxic-plus"))
    assert ["idiot" in clip.transcript.text for clip in clips] == [True, False] * 2
