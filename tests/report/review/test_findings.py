"""Kinds, moves and categories on the review page."""

from dataclasses import replace

import pandas as pd
import pytest

from nadakata.core.row import Span
from nadakata.model.prediction import Finding
from nadakata.report.group_rates import group_rates
from tests.made_up_scores import made_up, segment
from tests.report.review.conftest import listed

ODD = "<b>promise</b>"


def with_findings(one, *findings):
    return replace(one, prediction=replace(one.prediction, channel=one.span.channel, findings=findings))


def test_findings_are_shown_filtered_played_and_counted(show, two_tones):
    promise = Finding("category", ODD, 0.8, True, "<i>Friday</i>", 4.5, 5.2, 2)
    earlier = replace(promise, score=0.6, text="soon", start=2.2, end=2.8)
    threat = Finding("kind", "threat", 0.9, True, "or else", 0.5, 1.5, 1)
    greeting = Finding("category", "greeting", 0, False, required=True)
    call = [
        with_findings(segment(Span(two_tones, 1, 0, 2), "pay or else", 0.9), threat),
        with_findings(segment(Span(two_tones, 2, 2, 4), "maybe soon", 0.1), earlier),
        with_findings(segment(Span(two_tones, 2, 4, 6), "on Friday", 0.1), promise),
    ]
    table = pd.DataFrame({"file": [two_tones, None, None], "text": [None, "hello", "?"], "team": list("aab")})
    greeted = replace(greeting, score=1, found=True, text="hello")
    findings = [(threat, promise, greeting), (replace(threat, found=False), greeted), ()]
    scored = replace(made_up(table, [call, 0.2, None]), findings=findings)
    rates = group_rates(scored, "team")
    assert rates.iloc[0, -4:].to_dict() == {"threat": 1, ODD: 1, "greeting": 1, "greeting_missing": 1}

    page = show(scored, rates=rates)
    offered = ["Any finding", "threat (1)", f"{ODD} (1)", "greeting (1)", "greeting not said (1)"]
    assert page.locator("#finding option").all_text_contents() == offered
    assert page.locator("#findings .chip").all_inner_texts() == ["threat", ODD, "greeting not said"]
    assert page.locator("#findings q").all_inner_texts() == ["or else", "<i>Friday</i>", "soon"]

    page.click("#findings q >> text=soon")
    page.wait_for_function(
        "() => document.querySelector('audio').played.length && document.querySelector('audio').paused"
    )
    first = page.eval_on_selector("audio", "sound => sound.played.start(0)")
    assert first == pytest.approx(2.05, abs=0.1)
    assert 2.8 <= float(page.input_value("#position")) <= 3
    assert page.inner_text("#said").strip() == "maybe soon"

    page.select_option("#finding", label=offered[2])
    assert listed(page) == ["<i>Friday</i>"]
    assert page.inner_text("#said").strip() == "on Friday"

    page.click("#groups-tab")
    page.click("#groups .outcomes button >> text=/^greeting 1/")
    assert listed(page) == ["hello"]
    assert page.inner_text("#findings .aside") == "Not found: threat."
