import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.utils.estimator_checks import check_estimator

from nadakata.heads import dual_ridge, ridge
from nadakata.heads.dual_ridge import DualRidge
from nadakata.heads.forest import ForestClassifierHead, ForestRegressorHead, as_arrays
from nadakata.heads.logistic import LogisticHead
from nadakata.heads.ridge import RidgeClassifierHead, RidgeRegressorHead
from nadakata.heads.scorers import TreeScorer

CLASSIFIERS = [RidgeClassifierHead(), LogisticHead(), ForestClassifierHead(5)]
FORMS = [np.asarray, sparse.csr_matrix]


def problem(rows=90, columns=12, classes=3):
    random = np.random.default_rng(0)
    shares = np.arange(1, classes + 1)
    y = random.choice(classes, rows, p=shares / shares.sum())
    return random.normal(size=(rows, columns)) + random.normal(size=(classes, columns))[y] + 3, y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("head", [*CLASSIFIERS, RidgeRegressorHead(), ForestRegressorHead(5)], ids=repr)
def test_estimator_contract(head):
    check_estimator(head)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("columns", [12, 400])
@pytest.mark.parametrize("dual_rows", [1500, 30], ids=["dual", "many rows"])
def test_ridge_agrees_with_scikit_learn(form, columns, dual_rows, monkeypatch):
    monkeypatch.setattr(ridge, "_DUAL_ROWS", dual_rows)
    X, y = problem(columns=columns)
    head = RidgeClassifierHead().fit(form(X), y)
    oracle = RidgeClassifier(head.alpha_, class_weight="balanced").fit(X, y)
    np.testing.assert_allclose(head.decision_function(form(X)), oracle.decision_function(X), atol=2e-3)


def test_held_out_error_is_that_of_really_refitting():
    X, y = problem(columns=200)
    weights, groups = np.linspace(0.5, 2, len(y)), np.arange(len(y)) // 9
    parts, error = dual_ridge._deal(groups), 0
    for part in parts:
        rest = np.setdiff1d(np.arange(len(y)), part)
        assert not set(groups[part]) & set(groups[rest])
        predicted = Ridge(7).fit(X[rest], y[rest], weights[rest]).predict(X[part])
        error += weights[part] @ (predicted - y[part]) ** 2
    assert DualRidge(X, y[:, None] * 1.0, weights)._held_out_error(7, parts) == pytest.approx(error)


def test_alpha_is_not_flattered_by_recognising_speakers():
    random = np.random.default_rng(0)
    speakers = np.arange(400) // 4
    X = random.normal(size=(100, 300))[speakers] + 0.1 * random.normal(size=(400, 300))
    y = random.normal(size=100)[speakers]
    assert RidgeRegressorHead().fit(X, y, speakers).alpha_ > 10 * RidgeRegressorHead().fit(X, y).alpha_


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_agrees_with_scikit_learn(classes):
    X, y = problem(classes=classes)
    oracle = LogisticRegression(C=0.3, class_weight="balanced", tol=1e-8, max_iter=1000).fit(X, y)
    np.testing.assert_allclose(
        LogisticHead(0.3).fit(X, y).predict_proba(X), oracle.predict_proba(X), atol=0.01
    )


@pytest.mark.parametrize("form", FORMS)
def test_forest_arrays_predict_as_scikit_learn_does(form):
    X, y = problem(rows=200)
    forest = RandomForestClassifier(20, random_state=0).fit(X[:100], y[:100])
    np.testing.assert_allclose(as_arrays(forest).scores(form(X)), forest.predict_proba(X), atol=1e-12)


def test_a_tree_with_a_loop_is_refused():
    zero = np.zeros(1, dtype=int)
    with pytest.raises(ValueError, match="leads back"):
        TreeScorer(zero, zero, np.zeros(1), np.zeros((1, 2), dtype=int), np.zeros((1, 2)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("head", CLASSIFIERS, ids=repr)
def test_effects_add_up_to_the_score(head, form):
    X, y = problem()
    scorer, directions = head.fit(X, y).scorer_, np.tile([1.0, 0, -1], (len(y), 1))
    explained = np.asarray(scorer.effects(form(X), directions).sum(axis=1)).ravel()
    assert np.ptp(explained) > 0.5
    assert np.ptp((scorer.scores(X) * directions).sum(axis=1) - explained) < 1e-9
