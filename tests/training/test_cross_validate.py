"""The one loop over folds, and the one cache of fits."""

import numpy as np
import pandas as pd
import pytest

from nadakata.core.options import Options
from nadakata.recipes.files import read_recipe
from nadakata.training import clip_fitting
from nadakata.training.corpus import read_corpus
from nadakata.training.fit_cache import FitCache
from nadakata.training.fitter import Fitter
from nadakata.training.validation import cross_validate, in_row_order, splits_of

ROWS = np.arange(48)
LABELS = np.random.default_rng(0).integers(2, size=len(ROWS))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "words.toml"
    path.write_text('format_version = 1\n[branches.words]\nfeatures = "tfidf-word-1"\nhead = "logistic"\n')
    texts = [f"{('stop', 'pots')[label]} {'x' * (row % 5 + 2)} {row}" for row, label in enumerate(LABELS)]
    frame = pd.DataFrame({"text": texts, "label": LABELS, "speaker": ROWS % 8, "language": "de"})
    return read_corpus(frame, Options()).dataset(read_recipe(path)[1], folds=4, seed=0)


def test_the_scores_are_the_same_with_reasons_and_without(data):
    plain, explained = (
        in_row_order(list(cross_validate(Fitter(data, 0), splits_of(data), explain=explain)))
        for explain in (False, True)
    )
    np.testing.assert_allclose(plain.values, explained.values)
    assert plain.decisive[0].argmax(axis=1).tolist() == LABELS.tolist()
    assert all(explained.reasons) and not any(plain.reasons)


def test_a_fold_is_fitted_only_when_asked_for_and_never_on_its_test_rows(data, monkeypatch):
    trained, fit_branch = [], clip_fitting.fit_branch
    monkeypatch.setattr(
        clip_fitting, "fit_branch", lambda *given: trained.append(given[2]) or fit_branch(*given)
    )
    folds = cross_validate(Fitter(data, 0), splits_of(data))
    first = next(folds)
    assert len(trained) == 1 + 3 and not np.any(trained, axis=0)[first.rows].any()
    assert len(list(folds)) == 3 and len(trained) == 4 + 6


def test_whoever_uses_cached_work_is_charged_for_it():
    cache = FitCache()

    def shared():
        return cache.get("outer", lambda: cache.get("inner", list))

    first, second = (cache.timed(name, shared)[1] for name in ("first", "second"))
    assert len(first) == len(second) == 3 and len(first.items() & second.items()) == 2
    assert list(cache.timed("alone", list)[1]) == ["alone"]


def test_results_outlive_the_cache_object_only_on_disk(data, monkeypatch, tmp_path):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))
    FitCache().store(data, "key", {"scores": ROWS}, ["warning"])
    assert FitCache(on_disk=True).load(data, "key") is None
    FitCache(on_disk=True).store(data, "key", {"scores": ROWS}, ["warning"])
    arrays, details = FitCache(on_disk=True).load(data, "key")
    assert (arrays["scores"].tolist(), details) == (ROWS.tolist(), ["warning"])
    assert FitCache().load(data, "key") is FitCache(on_disk=True).load(data, "other") is None
