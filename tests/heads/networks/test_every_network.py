"""What holds for every network and every pooling."""

import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from nadakata.core.machine import Machine
from nadakata.heads.networks.catalogue import network_part
from nadakata.heads.networks.estimators import NetworkClassifier
from nadakata.model.weights import pack, unpack
from tests.heads.networks.samples import NETWORKS, VOCABULARY, WIDTH, rows_of

pytestmark = pytest.mark.parametrize("name", NETWORKS)
MEMORISE = {"epochs": 25, "held_out": 0.0, "dropout": 0.0, "learning_rate": 0.02, "warmup": 1}
LABELS = np.arange(32) % 3
AWKWARD = [0, 1, 2, 3, 5, 8, 13, 16, 17, 31, 32, 50]


@cache
def trained(name):
    head, form = NETWORKS[name]
    X = rows_of(form, np.arange(32) // 3 + 9)
    return NetworkClassifier(head | MEMORISE, device="cpu", cores=1).fit(X, LABELS), X


def test_overfits_32_rows_with_arbitrary_labels(name):
    model, X = trained(name)
    assert (model.predict(X) == LABELS).all()
    assert not model.warnings_


def test_a_row_scores_the_same_alone_and_among_longer_rows(name):
    scorer, X = trained(name)[0].scorer_, rows_of(NETWORKS[name][1], AWKWARD, seed=1)
    alone = np.concatenate([scorer.scores(X[np.array([row])]) for row in range(len(AWKWARD))])
    assert np.isfinite(alone).all()
    np.testing.assert_allclose(scorer.scores(X), alone, atol=2e-4)


def test_stored_and_pickled_scorers_score_the_same(name):
    model, X = trained(name)
    restored = network_part(model.network).restore(unpack(pack(model.scorer_.state())), Machine("cpu"))
    for scorer in (restored, pickle.loads(pickle.dumps(model.scorer_))):
        np.testing.assert_array_equal(scorer.scores(X), model.scorer_.scores(X))


def test_attributions_are_the_slope_of_the_score_along_the_input(name):
    form, scorer = NETWORKS[name][1], trained(name)[0].scorer_
    X, directions = rows_of(form, [0, 4, 9, 14, 20], seed=2), np.random.default_rng(0).normal(size=(5, 3))

    def score(factor):
        if form == "vector":
            return scorer.scores(X * factor)
        scaled = {
            key: [row * factor for row in rows] for key in ("frames", "weights") if (rows := getattr(X, key))
        }
        return scorer.scores(replace(X, **scaled))

    attributions = scorer.attributions(X, directions)
    assert sparse.issparse(attributions) == (form in ("tokens", "both"))
    assert attributions.shape == (5, {"tokens": VOCABULARY, "both": WIDTH + VOCABULARY}.get(form, WIDTH))
    # A ReLU or a maximum may have its kink on one side.
    slopes = [((score(1 + step) - score(1)) * directions).sum(axis=1) / step for step in (-0.001, 0.001)]
    assert np.isclose(np.ravel(attributions.sum(axis=1)), slopes, rtol=0.1, atol=0.1).any(axis=0).all()
