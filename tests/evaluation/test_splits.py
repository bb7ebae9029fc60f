import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.errors import UsageError
from nadakata.evaluation.splits import assign_folds, check_splittable, leaking_rows


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 14)), min_size=1, max_size=60),
    st.integers(3, 8),
    st.integers(0, 99),
)
def test_groups_stay_whole_and_every_training_side_has_every_class(rows, folds, seed):
    targets, groups = np.array(rows).T
    assigned = assign_folds(targets, groups, folds=folds, seed=seed)
    assert set(assigned) == set(range(min(folds, len(set(groups)))))
    assert all(len(set(assigned[groups == group])) == 1 for group in groups)
    for target in set(targets):
        assert len(set(assigned[targets == target])) >= min(2, len(set(groups[targets == target])))


def test_classes_that_two_folds_cannot_separate_are_refused():
    with pytest.raises(UsageError, match="Raise --folds"):
        assign_folds([0, 1, 1, 2, 2, 0], [0, 0, 1, 1, 2, 2], folds=2, seed=0)


def test_each_seed_pairs_ten_speakers_differently_and_evenly():
    groups = np.repeat(np.arange(10), np.arange(36, 76, 4))
    targets = np.random.default_rng(0).integers(7, size=len(groups))
    partitions = set()
    for seed in range(5):
        assigned = assign_folds(targets, groups, folds=5, seed=seed)
        assert (assigned == assign_folds(targets, groups, folds=5, seed=seed)).all()
        assert [len(set(groups[assigned == fold])) for fold in range(5)] == [2] * 5
        partitions.add(frozenset(frozenset(groups[assigned == fold]) for fold in range(5)))
    assert len(partitions) == 5


@pytest.mark.parametrize("rows_a_group", [1, 4])
def test_many_groups_are_stratified_evenly(rows_a_group):
    targets = np.random.default_rng(0).choice(3, size=100_000, p=[0.9, 0.099, 0.001])
    assigned = assign_folds(targets, np.arange(100_000) // rows_a_group, folds=5, seed=0)
    for target in range(3):
        counts = np.bincount(assigned[targets == target])
        assert np.ptp(counts) <= 2 + 0.005 * counts.mean()


def test_numbers_are_split_into_even_folds():
    targets, groups = np.linspace(0, 1, 60), np.arange(60) // 3
    check_splittable(targets, groups, folds=5, stratify=False)
    assert np.bincount(assign_folds(targets, groups, folds=5, seed=0, stratify=False)).tolist() == [12] * 5


@pytest.mark.parametrize(
    ("labels", "speakers", "folds", "message"),
    [
        ("", "", 2, "No usable row has a label"),
        ("abab", "1234", 1, "at least 2"),
        ("aaaa", "1234", 2, "only one class: every row has the label 'a'"),
        ("aaabb", "12345", 3, r"the class 'b' \(2 rows\).*--folds 2"),
        ("abcdefg", "1234567", 2, r"'e' \(1 row\) and 2 more.*rare classes\.$"),
        ("aabb", "1233", 2, "Only one speaker has the class 'b'"),
        ("abab", "1111", 2, "one speaker.*in its file"),
        ("ababab", "112222", 3, "2 speakers are too few for 3 folds. Use --folds 2"),
    ],
)
def test_unsplittable_data_is_named_with_the_fix(labels, speakers, folds, message):
    with pytest.raises(UsageError, match=message):
        check_splittable(list(labels), list(speakers), folds=folds)


def test_class_indices_are_reported_by_name():
    with pytest.raises(UsageError, match="'scam'"):
        check_splittable([0, 0, 1], [1, 2, 3], folds=2, classes=["calm", "scam"])


def test_training_rows_of_tested_groups_are_marked():
    leaking = leaking_rows(list("ababab"), list("112223"), [False, False, False, False, True, True])
    assert leaking.tolist() == [False, False, True, True, False, False]


@pytest.mark.parametrize(
    ("labels", "speakers", "sides", "message"),
    [
        ("ab", "12", "..", "split 'test'"),
        ("ab", "12", "TT", "split 'train'"),
        ("abab", "1212", "..TT", "Every training row shares a speaker"),
        ("abab", "1232", "..TT", "No training row has the class 'b'.*left out"),
        ("abc", "123", "..T", r"No training row has the class 'c' \(1 row\)\. "),
        ("aaa", "123", "..T", "only one class"),
    ],
)
def test_an_unusable_split_says_why(labels, speakers, sides, message):
    with pytest.raises(UsageError, match=message):
        leaking_rows(list(labels), list(speakers), [side == "T" for side in sides])
