import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import hstack
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from nadakata.core.errors import UsageError
from nadakata.core.transcript import Transcript
from nadakata.text.ngrams import NgramFeatures
from nadakata.text.sets import SETS
from nadakata.text.tokens import Preparation

NO_STEPS = dict.fromkeys(Preparation._fields, False)
CALLS = [
    "Dasar BAJINGAN, bayar utang lu Rp1.500.000!",
    "Selamat pagi, pembayaran Anda sudah kami terima",
    "gk usah banyak alasan, byr skrg 😡",
    "Terima kasih, selamat siang",
    "You're a f***ing idiot",
    "",
]
TEXTS = st.lists(
    st.lists(st.text("abc", min_size=1, max_size=4), max_size=8).map(" ".join), min_size=1, max_size=8
)


def row(features, text):
    matrix = features.transform([text])
    return dict(zip(features.get_feature_names_out()[matrix.indices], matrix.data.tolist(), strict=True))


@pytest.mark.parametrize("weighting", ["bow", "tfidf"])
@pytest.mark.parametrize("unit", ["word", "char"])
@given(
    train=TEXTS,
    test=TEXTS,
    ngrams=st.sampled_from([(1, 1), (1, 2), (2, 5), (4, 4)]),
    min_df=st.integers(1, 2),
)
def test_a_fold_equals_scikit_learn_fitted_on_its_training_rows(weighting, unit, train, test, ngrams, min_df):
    train = [*train, "ab ca b a", "ab ca b a"]
    oracle = CountVectorizer() if weighting == "bow" else TfidfVectorizer(sublinear_tf=True)
    oracle.set_params(ngram_range=ngrams, min_df=min_df)
    oracle.set_params(**({"token_pattern": r"\S+"} if unit == "word" else {"analyzer": "char_wb"})).fit(train)
    features = NgramFeatures(weighting, unit, ngrams, min_df=min_df, **NO_STEPS)
    counts = features.count(train + test)
    features.fit(counts[: len(train)])
    assert list(features.get_feature_names_out()) == list(oracle.get_feature_names_out())
    for rows in (counts[np.arange(len(train), len(counts))], test):
        matrix = features.transform(rows)
        assert (matrix.format, matrix.dtype) == ("csr", np.float32)
        np.testing.assert_allclose(matrix.toarray(), oracle.transform(test).toarray(), atol=1e-6)


def test_weighting_leaves_the_shared_counts_alone():
    features = NgramFeatures()
    counts = features.count(CALLS)
    before = counts.matrix.toarray()
    features.fit_transform(counts)
    np.testing.assert_array_equal(counts.matrix.toarray(), before)


def test_max_features_keeps_the_most_frequent_and_breaks_ties_by_name():
    features = NgramFeatures(max_features=2).fit(["zz zz zz yy", "xx"])
    assert list(features.get_feature_names_out()) == ["xx", "zz"]


def test_the_surface_form_is_a_feature_beside_its_stem():
    text = Transcript("kamu bajingan", "id")
    both = NgramFeatures("bow", ngrams=(1, 2)).fit([text])
    assert row(both, text) == dict.fromkeys(["kamu", "bajing", "bajingan", "kamu bajing", "kamu bajingan"], 1)
    assert set(row(NgramFeatures(keep_surface=False).fit([text]), text)) == {"kamu", "bajing"}


def test_a_rows_own_language_comes_before_the_setting_and_that_before_a_guess():
    features = NgramFeatures(language="en").fit(["2", Transcript("3", "id"), "kamu 4"])
    assert set(features.get_feature_names_out()) == {"two", "tiga", "kamu", "four"}


@pytest.mark.parametrize("name", SETS)
def test_a_row_is_the_same_alone_in_a_batch_and_after_reloading(name):
    features = NgramFeatures(**SETS[name])
    batch = features.fit_transform(CALLS).toarray()
    state = features.state()
    reloaded = clone(features).load_state(state | {"terms": json.loads(json.dumps(state["terms"]))})
    assert batch.any()
    np.testing.assert_array_equal(np.vstack([reloaded.transform([text]).toarray() for text in CALLS]), batch)


def test_the_paper_has_twelve_sets():
    assert len(SETS) == 12
    assert SETS["tfidf-char-2"] == {"weighting": "tfidf", "unit": "char", "ngrams": (2, 2)}


@pytest.mark.parametrize(("unit", "ngrams"), [("word", (1, 2)), ("char", (2, 5))])
def test_sources_cover_exactly_the_columns_of_the_row(unit, ngrams):
    features = NgramFeatures(unit=unit, ngrams=ngrams).fit(CALLS[:2])
    for text in CALLS:
        sources = features.sources(text)
        assert set(sources) == set(features.transform([text]).indices)
        assert all(words and all(word in text for word in words) for words in sources.values())


@pytest.mark.parametrize(
    ("unit", "ngrams", "term", "written"),
    [
        ("word", (1, 2), "bayar", ["Byr", "pembayaran"]),
        ("word", (1, 2), "juta", ["Rp. 2jt"]),
        ("word", (1, 2), "orang bodoh", ["org yg BODOOOH"]),
        ("char", (3, 3), "doh", ["BODOOOH"]),
    ],
)
def test_sources_are_the_words_as_written(unit, ngrams, term, written):
    text = "Byr pembayaran Rp. 2jt, org yg BODOOOH! Byr"
    features = NgramFeatures(unit=unit, ngrams=ngrams).fit([text])
    assert features.sources(text)[list(features.get_feature_names_out()).index(term)] == written


@pytest.mark.parametrize("unit", ["word", "char"])
def test_empty_texts_and_an_empty_vocabulary_still_train(unit):
    texts = ["", None, float("nan"), pd.NA, "...", Transcript("yang", "id")]
    model = make_pipeline(NgramFeatures(unit=unit), LogisticRegression()).fit(texts, [0, 1] * 3)
    np.testing.assert_allclose(model.predict_proba(["halo"]), 0.5)
    assert model[0].transform([]).shape == (0, 1)
    assert model[0].sources("halo") == {}


def test_works_in_scikit_learns_cross_validation():
    texts, labels = pd.Series(["kamu bodoh", "terima kasih"] * 6), [1, 0] * 6
    model = make_pipeline(NgramFeatures(), LogisticRegression()).set_params(ngramfeatures__unit="char")
    assert list(cross_val_predict(model, texts, labels, cv=3)) == labels
    with pytest.raises(NotFittedError):
        model[0].transform(texts)


@pytest.mark.parametrize(
    "setting",
    [
        {"weighting": "tf-idf"},
        {"unit": "chars"},
        {"ngrams": (2, 1)},
        {"ngrams": 2},
        {"min_df": 0.5},
        {"max_features": 0},
    ],
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        NgramFeatures(**setting).fit(CALLS)


@pytest.mark.parametrize("texts", ["one text", pd.DataFrame({"text": CALLS})], ids=["string", "table"])
def test_what_is_no_column_of_texts_is_refused(texts):
    with pytest.raises(UsageError, match="one text a row"):
        NgramFeatures().fit(texts)


@pytest.mark.parametrize(("sheet", "least"), [("id-abusive.csv", 0.88), ("id-scam-sms.csv", 0.92)])
def test_macro_f1_over_five_folds(data, sheet, least):
    table = pd.read_csv(data / "text" / sheet, keep_default_na=False).drop_duplicates("text")
    labels = pd.factorize(table.label)[0]
    sets = [NgramFeatures(ngrams=(1, 2)), NgramFeatures(unit="char", ngrams=(2, 5), min_df=2)]
    counted = [(features, features.count(table.text)) for features in sets]
    head = OneVsRestClassifier(
        LogisticRegression(C=5, solver="liblinear", dual=True, tol=0.01, random_state=0)
    )
    predicted = np.empty_like(labels)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels):
        head.fit(
            hstack([features.fit_transform(counts[train]) for features, counts in counted]), labels[train]
        )
        predicted[test] = head.predict(
            hstack([features.transform(counts[test]) for features, counts in counted])
        )
    macro_f1 = f1_score(labels, predicted, average="macro")
    print(f"{sheet}: macro-F1 {macro_f1:.3f}")
    assert macro_f1 >= least


@pytest.mark.parametrize(
    "settings", [{}, {"unit": "char", "ngrams": (2, 3), "min_df": 2, "max_features": 20}]
)
def test_fitting_in_batches_learns_the_same(settings):
    whole = NgramFeatures(**settings).fit(CALLS).state()
    batched = NgramFeatures(**settings).fit_in_batches([CALLS[:1], [], CALLS[1:]]).state()
    np.testing.assert_equal(batched, whole)
