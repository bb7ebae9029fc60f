import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from nadakata.heads.forest import as_arrays
from nadakata.heads.selection import forests
from nadakata.heads.selection.columns import top_columns
from nadakata.heads.selection.forests import Labels, grow_forest, shuffle_by_speaker
from nadakata.heads.selection.permutation import UNMOVED, HeldOut, added_losses, draw_donors


def table(rows=300, columns=12, filled=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = (random.random((rows, columns)) * (random.random((rows, columns)) < filled)).astype(np.float32)
    return X, X[:, 3] + X[:, 7] + 0.05 * random.normal(size=rows)


@pytest.mark.parametrize("classes", [None, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_short_cut_equals_predicting_everything_again(classes, form, monkeypatch):
    monkeypatch.setattr("nadakata.heads.selection.permutation._PAIRS_IN_A_BLOCK", 300)
    X, y = table(filled=0.4)
    X[:, 5] = 0
    labels = Labels(np.digitize(y, [0.2, 0.7]) if classes else y, classes)
    kind = RandomForestClassifier if classes else RandomForestRegressor
    forest = kind(8, random_state=0).fit(X[:200], labels.targets[:200])
    predict = forest.predict_proba if classes else lambda rows: forest.predict(rows)[:, None]
    rows = np.arange(200, 300)
    donors = draw_donors(100, np.arange(300), 2, np.random.default_rng(0))
    test = HeldOut(rows, labels.truth[rows], labels.weights[rows], donors, rows % 3)
    groupings = [np.arange(12), np.array([0, 0, UNMOVED, 1, 0, 2, UNMOVED, 1, 1, 3, 3, UNMOVED])]

    def losses(matrix):
        return np.bincount(test.bins, test.weights * ((predict(matrix) - test.truth) ** 2).sum(axis=1))

    for units, found in zip(
        groupings, added_losses(as_arrays(forest), form(X), test, groupings), strict=True
    ):
        for unit in range(units.max() + 1):
            permuted = np.mean([losses(np.where(units == unit, X[one], X[rows])) for one in donors], axis=0)
            assert found[:, unit] == pytest.approx(permuted - losses(X[rows]), abs=1e-12)


def test_a_forest_that_missed_a_class_or_never_split_still_answers():
    X, _ = table(rows=20)
    forest = grow_forest(X, Labels(np.full(20, 2), 3), 3, np.random.default_rng(0))
    assert (forest.scorer.scores(X) == [0, 0, 1]).all()
    rows = np.arange(20)
    test = HeldOut(rows, np.eye(3)[rows % 3], np.ones(20), rows[None, ::-1], rows * 0)
    assert not added_losses(forest.scorer, X, test, [np.arange(12)])[0].any()


@pytest.mark.parametrize(("columns", "filled", "form"), [(40, 1, np.asarray), (900, 0.15, sparse.csr_matrix)])
@pytest.mark.parametrize("classify", [True, False])
def test_top_columns_finds_the_telling_ones(columns, filled, form, classify):
    X, y = table(columns=columns, filled=filled)
    y = np.where(y > np.quantile(y, 0.75), "yes", "no") if classify else y

    def top(k, groups=np.arange(300) % 10):  # noqa: B008
        return top_columns(form(X), y, groups, k, classify=classify, seed=0).tolist()

    assert top(2) == top(2, np.zeros(300)) == [3, 7]
    assert top(10) == top(10) == sorted(top(10))
    assert set(top(10)) < set(top(600))
    assert len(top(600)) == min(600, columns)


def test_top_columns_finds_what_no_correlation_shows():
    X, _ = table()
    bent = np.abs(X[:, 9] - 0.5) > 0.25
    assert top_columns(X, bent, np.arange(300) % 10, 1, classify=True, seed=0).tolist() == [9]


def test_shuffling_keeps_a_speakers_labels_together():
    random = np.random.default_rng(0)
    speakers = random.integers(30, size=400)
    mixed = shuffle_by_speaker(Labels(speakers % 3, 3), speakers, random).targets
    assert all(len(set(mixed[speakers == one])) == 1 for one in range(30))
    assert np.mean(mixed == speakers % 3) < 0.6
    alone = shuffle_by_speaker(Labels(np.arange(400.0), None), np.arange(400), random).targets
    assert sorted(alone) == list(range(400))
    assert abs(np.corrcoef(alone, np.arange(400))[0, 1]) < 0.2


@pytest.mark.parametrize("classes", [4, None])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_private_builder_is_used_and_grows_the_public_forest(monkeypatch, form, classes):
    random = np.random.default_rng(0)
    X = form((random.random((150, 40)) * (random.random((150, 40)) < 0.3)).astype(np.float32))
    labels = Labels(random.choice([0, 2, 3], 150) if classes else random.normal(size=150), classes)
    assert forests.grower() is forests._built
    built = grow_forest(X, labels, 5, np.random.default_rng(1))
    monkeypatch.setattr(forests, "grower", lambda: forests._fitted)
    fitted = grow_forest(X, labels, 5, np.random.default_rng(1))
    np.testing.assert_equal(vars(built.scorer), vars(fitted.scorer))
    np.testing.assert_array_equal(built.impurity, fitted.impurity)


def test_another_private_builder_leaves_the_public_way(monkeypatch):
    monkeypatch.setattr(forests, "_ANY_DEPTH", 1)
    assert forests.grower.__wrapped__() is forests._fitted
    monkeypatch.delattr("sklearn.tree._criterion.Gini")
    assert forests.grower.__wrapped__() is forests._fitted
