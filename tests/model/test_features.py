import numpy as np
import pytest

from nadakata.core.clip import ClipFeatures
from nadakata.core.transcript import Transcript
from nadakata.heads.networks.estimators import NetworkClassifier
from nadakata.model.features import FrameFeatures
from nadakata.model.weights import pack, unpack
from nadakata.model.word_features import TokenFeatures
from nadakata.text.ngrams import NgramFeatures

TEXTS = ["Kamu bodoh sekali, bodoh!", "kamu sangat menyenangkan", "", "bodoh kamu", "terima kasih banyak"]


def said(texts):
    return [ClipFeatures(transcript=Transcript(text, "id")) for text in texts]


def fitted(texts, *settings):
    ngrams = NgramFeatures(*settings)
    features = TokenFeatures(ngrams)
    features.fit(features.prepare(said(texts)))
    return features, ngrams


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("unit", ["word", "char"])
@pytest.mark.parametrize("weighting", ["bow", "tfidf"])
def test_weighted_tokens_add_up_to_the_sets_own_vector(weighting, unit, size):
    features, ngrams = fitted(TEXTS[:4], weighting, unit, (size, size))
    X = features.transform(features.prepare(said(TEXTS))[np.arange(5)])
    vectors = ngrams.transform([Transcript(text, "id") for text in TEXTS]).toarray()
    for tokens, weights, vector in zip(X.tokens, X.weights, vectors, strict=True):
        sums = np.bincount(tokens, weights, X.vocabulary)
        np.testing.assert_allclose(sums[1:] * vector.sum(), vector * len(tokens), rtol=1e-5)
        assert bool(len(tokens)) == vector.any()


def test_tokens_keep_the_order_said_and_survive_storing():
    features, ngrams = fitted(TEXTS, "bow", "word", (1, 2))
    stored = TokenFeatures(NgramFeatures("bow", "word", (1, 2)))
    stored.load_state(unpack(pack(features.state())))
    tokens = stored.transform(stored.prepare(said(["bodoh kamu zebra"]))).tokens[0]
    assert ngrams.terms_[tokens - 1].tolist() == ["bodoh", "bodoh kamu", "kamu"]


@pytest.mark.parametrize(("unit", "size"), [("word", 1), ("char", 3)])
def test_attributions_go_to_the_written_word(unit, size):
    texts = [f"{who} {what}" for who in ("kamu", "mereka") for what in ("baik", "bodoh")] * 8
    features, _ = fitted(texts, "tfidf", unit, (size, size))
    X = features.transform(features.prepare(said(texts)))
    head = {"name": "lstm", "units": 8, "epochs": 3, "learning_rate": 0.01}
    scorer = NetworkClassifier(head).fit(X, np.arange(32) % 2).scorer_
    clips = said(["Kamu BODOH"])
    attributions = scorer.attributions(features.transform(features.prepare(clips)), np.array([[-1.0, 1.0]]))
    named = features.name_attributions(clips[0], attributions.indices, attributions.data)
    assert max(named, key=named.get) == '"BODOH"'


def test_frames_are_standardised_on_training_rows_alone():
    random = np.random.default_rng(0)
    rows = [random.normal(-60, 9, (steps, 4)).astype(np.float32) for steps in (30, 0, 50, 20)]
    for row in rows:
        row[::3, 1], row[:, 2], row[:, 3] = np.nan, np.nan, -100
    rows[3] += 1000
    features = FrameFeatures("key", "log-mel")
    prepared = features.prepare([ClipFeatures(features={"key": row}) for row in rows])
    features.fit(prepared[np.arange(3)])
    *training, other = features.transform(prepared).frames
    training, unscaled = np.concatenate(training), np.concatenate(rows[:3])[:, :2]
    expected = np.nan_to_num((unscaled - np.nanmean(unscaled, axis=0)) / np.nanstd(unscaled, axis=0))
    np.testing.assert_allclose(training[:, :2], expected, atol=1e-4)
    assert not training[:, 2:].any()
    assert (other[:, 0] == 8).all()
    assert np.isnan(rows[0][0, 1])
