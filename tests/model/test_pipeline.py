"""The pipeline: loaded once, and called with audio or text in any form."""

import gc
import io
import json
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.asr import loading
from nadakata.core.audio import RATE
from nadakata.core.errors import log
from tests.formats.calls import join_clips

TINY = {"asr": "openai/whisper-tiny", "jobs": 2}
_opened = []
sys.addaudithook(lambda event, given: _opened and event == "open" and _opened[0].append(given[0]))


@contextmanager
def opened_files():
    _opened.append(files := [])
    try:
        yield files
    finally:
        _opened.clear()


@pytest.fixture(scope="module")
def timit(data):
    rows = pd.read_csv(data / "timit/manifest.csv")
    return (
        rows[rows.duration < 3.3].drop_duplicates("text").assign(file=lambda own: data / "timit" / own.file)
    )


@pytest.fixture(scope="module")
def model(timit):
    """Its three branches make every probability depend on the words and on the sound."""
    rows = timit.iloc[:12].assign(label=["clean", "toxic"] * 6).drop(columns="speaker")
    return nadakata.train(rows, positive="toxic", folds=2, progress=False, **TINY)


@pytest.fixture(scope="module")
def pipeline(model):
    with nadakata.Pipeline(model, language="en", **TINY) as pipeline:
        yield pipeline.warm()


@pytest.fixture(scope="module")
def clips(timit):
    """Files of 16-bit samples, which the model never saw."""
    return timit.file.iloc[12:15].tolist()


def test_audio_in_any_form_gets_the_score_of_its_file(pipeline, model, clips, decoded):
    import torch

    file, samples = clips[0], decoded(clips[0]).samples
    row = model.score(file, language="en", **TINY).iloc[0]
    forms = [
        str(file),
        file.read_bytes(),
        io.BytesIO(file.read_bytes()),
        samples,
        samples.astype(np.float64),
        (samples * 2**15).astype(np.int16),
        torch.from_numpy(samples)[None],
        {"array": samples, "sampling_rate": RATE},
    ]
    for one in pipeline(forms, sample_rate=RATE):
        assert (one.error, one.text, one.predicted, one.reasons) == (
            None,
            row.text,
            row.predicted,
            row.reasons,
        )
        assert one.probabilities["toxic"] == pytest.approx(row.p_toxic, abs=1e-9)
        assert one.branches["voice"]["toxic"] == pytest.approx(row.voice_p_toxic, abs=1e-9)


def test_a_warm_call_on_an_array_opens_no_file(pipeline, clips, decoded):
    samples = decoded(clips[1]).samples
    with opened_files() as files:
        prediction = pipeline(samples, sample_rate=RATE)
    assert len(prediction.text.split()) > 2
    assert files == []
    with opened_files() as files:
        pipeline(clips[1])
    assert str(clips[1]) in map(str, files)


def test_a_score_is_the_same_alone_in_a_batch_and_from_any_thread(pipeline, clips):
    together = pipeline(clips)
    with ThreadPoolExecutor(3) as threads:
        alone = list(threads.map(pipeline, clips))
    assert len({one.probabilities["toxic"] for one in together}) == 3
    for one, other in zip(alone, together, strict=True):
        assert one.text == other.text
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-6)


def test_language_and_hints_differ_by_item(pipeline, clips, monkeypatch):
    from nadakata.asr.whisper.hints import Hints

    asked, context = [], Hints.context
    monkeypatch.setattr(Hints, "context", lambda hints, said: asked.append(said) or context(hints, said))
    plain, hinted, other = pipeline(
        [clips[0], {"audio": clips[1], "hints": ["nadakata"]}, {"audio": clips[2], "language": "de"}]
    )
    assert [one.language for one in (plain, hinted, other)] == ["en", "en", "de"]
    assert asked == [hinted.text]


def test_a_bad_item_fails_alone_and_a_lone_one_is_refused(pipeline, clips, tmp_path):
    wrong = {
        "sample_rate": np.zeros(RATE),
        "empty": {"array": np.zeros(0), "sampling_rate": RATE},
        "shape": {"array": np.zeros((2, 3, 400)), "sampling_rate": RATE},
        "language code": {"audio": clips[0], "language": "not a code"},
        "channel": {"audio": clips[0], "channel": 0},
        "neither": {"text": None},
        "Did you mean 'language'": {"audio": clips[0], "langauge": "de"},
        "list of strings": {"audio": clips[0], "hints": 3},
        "text=": "You are an idiot",
    }
    *failed, missing, good = pipeline([*wrong.values(), tmp_path / "gone.wav", clips[0]])
    for (cause, item), one in zip(wrong.items(), failed, strict=True):
        assert one.predicted is None and one.error.startswith("item") and cause in one.error
        with pytest.raises(nadakata.UsageError, match=cause):
            pipeline(item)
    assert "gone.wav" in missing.error
    assert good.error is None and good.predicted in good.probabilities
    assert pipeline([]) == []
    with pytest.raises(nadakata.UsageError, match="one text for each"):
        pipeline(clips, text=["one"])


def test_the_records_of_a_table_are_items_and_their_texts_can_be_timed(pipeline, timit, decoded):
    table = timit.iloc[12:14].assign(channel=[1, None], language=pd.array(["en", None], "string"))
    table = table.assign(file=[decoded(file).samples for file in table.file], sampling_rate=RATE)
    for one, text in zip(pipeline(table.to_dict("records"), word_times=True), table.text, strict=True):
        assert [word.text for part in one.transcript.segments for word in part.words] == text.split()


def test_half_an_emoji_fails_nothing():
    texts = ["you stupid idiot \ud83d", "thank you"]
    assert [one.predicted for one in nadakata.Pipeline(language="en")(text=texts)] == ["toxic", "clean"]
    table = pd.DataFrame({"text": pd.Series(texts, dtype=object)})
    assert nadakata.score(table, language="en").predicted.tolist() == ["toxic", "clean"]


def test_warnings_come_back_in_the_prediction(pipeline, awkward, monkeypatch):
    monkeypatch.setattr(log, "warning", pytest.fail)
    (warning,) = pipeline(awkward / "audio/special/cut-short.wav").warnings
    assert "cut short" in warning


def test_a_long_call_has_segments_and_agrees_with_score(timit, tmp_path):
    call = join_clips(timit.file.iloc[:6], tmp_path / "call.wav")
    one = nadakata.Pipeline(language="en", **TINY)(call)
    table = nadakata.score(call, language="en", segments=True, **TINY)
    assert (one.predicted, one.is_long, len(one.segments) > 3) == ("clean", True, True)
    assert one.worst is max(one.segments, key=lambda part: part.probabilities["toxic"])
    assert [part.probabilities["toxic"] for part in one.segments] == table.p_toxic.tolist()
    assert [part.agitation for part in one.segments] == [None if pd.isna(x) else x for x in table.agitation]
    assert json.loads(json.dumps(one.to_dict(), allow_nan=False))["worst"]["start"] == one.worst.start


def test_texts_are_scored_with_the_users_decision_rule():
    texts = ["Dasar bodoh!", "Selamat pagi, apa kabar?", ""]
    rude, polite, blank = nadakata.Pipeline("toxic", language="id")(text=texts)
    assert [one.predicted for one in (rude, polite, blank)] == ["toxic", "clean", None]
    assert '"bodoh"' in rude.reasons and rude.segments[0].attributions['"bodoh"'] > 0
    assert blank.error is None
    assert (
        nadakata.Pipeline(language="id", threshold=polite.probabilities["toxic"] / 2)(text=texts[1]).predicted
        == "toxic"
    )
    unsure = nadakata.Pipeline(language="id", unsure=1 - polite.probabilities["toxic"] / 2)(text=texts[1])
    assert (unsure.predicted, unsure.likeliest) == ("unsure", "clean")
    assert (
        nadakata.Pipeline("scam-id")(text="Guten Tag, wie geht es Ihnen?", language="de").predicted
        == "not covered"
    )


def test_only_a_pipeline_with_a_cache_writes_one(model, clips, tmp_path, monkeypatch, pipeline):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "users"))
    expected = pipeline(clips[0])
    with nadakata.Pipeline(model, language="en", cache=tmp_path / "own", **TINY) as caching:
        caching(clips[0])
    assert [folder.name for folder in tmp_path.iterdir()] == ["own"]
    monkeypatch.setattr(loading, "load_recognizer", pytest.fail)
    again = nadakata.Pipeline(model, language="en", cache=tmp_path / "own", **TINY)(clips[0])
    assert again.probabilities == expected.probabilities


def test_pipelines_keep_their_own_networks_until_they_are_closed(pipeline, model, clips, monkeypatch):
    engines, load = [], loading.load_engine
    monkeypatch.setattr(
        loading, "load_engine", lambda *given: engines.append(weakref.ref(one := load(*given))) or one
    )
    before = set(threading.enumerate())
    with nadakata.Pipeline(model, language="en", **TINY | {"jobs": 1}) as other:
        for one in (other, pipeline, other):
            assert one(clips[0]).error is None
        own = set(set(threading.enumerate()) - before)
    gc.collect()
    assert [engine() for engine in engines] == [None]
    assert not all(thread.is_alive() for thread in own)
    with pytest.raises(nadakata.UsageError, match="closed"):
        other(clips[0])
