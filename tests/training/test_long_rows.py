from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Span
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.extraction.long_calls import cut_at_sentences
from nadakata.fusion.decision import SegmentPooling, fit_tails
from nadakata.heads.multiple_instance import MultipleInstanceRidge
from nadakata.model.weights import pack_predictor
from nadakata.recipes.recipe import Recipe
from nadakata.training.fitter import Fitter
from nadakata.training.validation import train_and_test
from tests.made_up_clips import corpus, dataset, reloaded


def call(segments, number=0):
    placed = [
        replace(one, span=Span(Path("call.wav"), 2, 5.0 * i, 5.0 * i + 4)) for i, one in enumerate(segments)
    ]
    return ClipFeatures(fingerprint=f"call-{number}", duration=5.0 * len(placed), segments=tuple(placed))


@pytest.fixture
def calls():
    """Calls of 8 segments. In a toxic one, the segment at `places` is toxic, or `everywhere` all are."""

    def make(count=60, seed=0, everywhere=False):
        rows, clips = corpus(24 * count, seed=seed)
        kinds = {
            label: iter([c for r, c in zip(rows, clips, strict=True) if r.label == label])
            for label in ("clean", "toxic")
        }
        places, made = np.random.default_rng(seed).integers(8, size=count), []
        labels = ["toxic" if number // 10 % 2 else "clean" for number in range(count)]
        for number, (label, place) in enumerate(zip(labels, places, strict=True)):
            made.append(
                call([next(kinds[label if everywhere or i == place else "clean"]) for i in range(8)], number)
            )
        return [replace(row, label=label) for row, label in zip(rows, labels, strict=False)], made, places

    return make


def test_one_label_a_call_teaches_the_moment(calls):
    data = dataset(*calls()[:2])
    model = reloaded(pack_predictor(Fitter(data, 0).fit(data.trained)), data)
    rows, clips, places = calls(40, seed=1)
    scores, toxic = model.predict(clips), np.array([row.label == "toxic" for row in rows])
    assert model.rule.peaks == (1,)
    assert (scores.decisive[0].argmax(axis=1) == toxic).mean() >= 0.85
    assert (scores.worst == places)[toxic].mean() >= 0.85
    assert all("on channel 2" in reason for reason in scores.reasons)


def test_a_label_that_holds_throughout_is_pooled_by_the_mean(calls):
    data = dataset(*calls(40, everywhere=True)[:2])
    assert Fitter(data, 0).fit(data.trained).rule.peaks == ()


def test_tested_calls_choose_no_key_instance(calls):
    data = dataset(*calls(40)[:2], folds=2)
    training, others = data.folds == 0, calls(40, seed=1)[1]
    clips = [clip if kept else other for clip, other, kept in zip(data.clips, others, training, strict=True)]
    spoiled = replace(data, clips=clips, targets=np.where(training, data.targets, 1 - data.targets))
    assert pack_predictor(Fitter(data, 0).fit(training)) == pack_predictor(Fitter(spoiled, 0).fit(training))


def test_numbers_are_learnt_from_long_rows(calls):
    rows, clips, _ = calls(40, everywhere=True)
    rows = [replace(row, label="7.5" if row.label == "toxic" else "1.5") for row in rows]
    outcome = train_and_test(dataset(rows, clips, folds=2), seed=0, progress=False)
    assert outcome.figures["systems"]["fusion"]["rmse"]["value"] < 1.5


@pytest.mark.parametrize("separation", [2.0, 4.0])
def test_a_harmless_call_is_not_flagged_for_its_length(separation):
    random = np.random.default_rng(0)

    def logits(count, sign=-1):
        odds = random.normal(sign * separation**2 / 2, separation, count)
        return np.stack([np.zeros(count), odds], axis=1)

    clips = logits(1000)
    pooling = SegmentPooling((1,), fit_tails(clips, np.zeros(1000, int), np.zeros(2)))
    for length in (10, 100, 1000):
        flagged = np.mean([pooling.pool(logits(length))[0].argmax() for _ in range(200)])
        assert flagged <= max(0.05, (clips[:, 1] > 0).mean()) + 0.06
    assert pooling.pool(np.vstack([logits(90), logits(10, sign=1)]))[0].argmax() == 1


@given(
    st.lists(
        st.tuples(st.floats(0, 3), st.floats(0.05, 1), st.sampled_from(["a", "b,", "c."]), st.integers(1, 2)),
        min_size=1,
    ),
    st.floats(1, 30),
)
def test_cutting_keeps_every_word_once_and_on_its_channel(said, seconds):
    time, channels = 0.0, {1: [], 2: []}
    for pause, length, text, channel in said:
        channels[channel].append(Word(text, time + pause, time := time + pause + length, 1.0))
    segments = tuple(Segment("", 0, time, channel, tuple(words)) for channel, words in channels.items())
    pieces = cut_at_sentences(Span(Path("a.wav")), Transcript("", "en", segments), seconds, time)
    for channel, words in channels.items():
        own = [(span, text.segments[0].words) for span, text in pieces if span.channel == channel]
        assert [word for _, held in own for word in held] == words
        assert all(
            span.start <= held[0].start + 1e-3 and held[-1].end <= span.end + 1e-3 for span, held in own
        )
        assert all(held[-1].end - held[0].start <= 2.5 * seconds for _, held in own)


def test_the_weight_settles_on_a_faint_moment_among_many_features():
    random, owners = np.random.default_rng(0), np.repeat(np.arange(80), 10)
    X, targets = random.normal(size=(800, 200)), owners // 10 % 2
    places = random.integers(10, size=80)
    X[(10 * np.arange(80) + places)[targets[::10] == 1], :50] += 1.0
    first, last = MultipleInstanceRidge(X, owners, owners % 10).scores(targets, 0, 2)
    before, after = (
        (s[:, 1].reshape(80, 10).argmax(axis=1) == places)[targets[::10] == 1] for s in (first, last)
    )
    assert after.mean() >= 0.8 > before.mean()


@pytest.mark.parametrize("features", ["bow-word-1", "contours"])
def test_a_network_learns_from_long_rows(calls, features):
    rows, clips, _ = calls(20)
    frames = np.random.default_rng(0).normal(size=(20, 8, 5, 3)).astype(np.float32)
    clips = [
        replace(
            clip,
            segments=tuple(
                replace(s, features={"contours": f}) for s, f in zip(clip.segments, own, strict=True)
            ),
        )
        for clip, own in zip(clips, frames, strict=True)
    ]
    branch = {"features": features, "head": {"name": "lstm", "epochs": 1, "units": 4}}
    recipe = Recipe.model_validate({"format_version": 1, "branches": {"b": branch}})
    data = dataset(rows, clips, recipe, folds=2)
    assert np.isfinite(Fitter(data, 0).fit(data.trained).predict(clips).values).all()
