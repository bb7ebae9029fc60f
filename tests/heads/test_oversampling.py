import numpy as np
import pytest
from scipy import sparse

from nadakata.heads.oversampling import oversample

pytestmark = pytest.mark.parametrize("method", ["smote", "adasyn"])


def corpus(sizes):
    """Two measures, then a column for each of 12 speakers, which shows a new row's parents."""
    random = np.random.default_rng(0)
    y = np.repeat(np.arange(len(sizes)), sizes)
    speakers = random.integers(12, size=len(y))
    X = np.column_stack([random.normal(size=(len(y), 2)) + y[:, None], np.eye(12)[speakers] / 10])
    return X.astype(np.float32), y, speakers


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_classes_even_out_and_no_row_joins_two_groups(method, form):
    X, y, speakers = corpus([200, 40, 25])
    more, labels, groups = oversample(method, form(X), y, speakers, seed=0)
    assert (type(more), more.dtype) == (type(form(X)), np.float32)
    more = sparse.csr_matrix(more).toarray()
    np.testing.assert_array_equal(more[: len(X)], X)
    assert np.bincount(labels) == pytest.approx([200] * 3, rel=0.1)
    parents = more[:, 2:] > 0
    assert (parents.sum(axis=1) == 2).any()
    assert len(set(groups)) == 5
    assert all(len(set(groups[rows])) == 1 for rows in parents.T)


@pytest.mark.parametrize("sizes", [[30, 1], [30, 2], [3, 2], [10, 10], [1, 1]])
def test_tiny_and_even_classes(method, sizes):
    X, y, speakers = corpus(sizes)
    for own in (speakers, np.zeros(len(y)), y):
        more, labels, groups = oversample(method, X, y, own, seed=0)
        assert len(more) == len(labels) == len(groups)
        assert np.bincount(labels) == pytest.approx([max(sizes)] * 2, abs=2)


def test_is_seeded(method):
    first, again, other = (oversample(method, *corpus([60, 20]), seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
