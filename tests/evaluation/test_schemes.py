from dataclasses import replace

import numpy as np
import pytest

from nadakata.core.errors import UsageError
from nadakata.evaluation.metrics import Evaluator
from nadakata.evaluation.schemes import SCHEMES, Splitter, scheme_name
from nadakata.evaluation.splits import assign_folds

ROWS = 240


def make_cutter(seed=0, *, numbers=False, in_turn=False, **changes):
    random = np.random.default_rng(seed)
    groups = random.integers(12, size=ROWS)
    nobody = np.zeros(ROWS, dtype=bool)
    splitter = Splitter(
        targets=random.normal(size=ROWS) if numbers else random.integers(3, size=ROWS),
        groups=np.sort(groups) if in_turn else groups,
        classes=None if numbers else ("a", "b", "c"),
        named=~nobody,
        reserved=nobody,
        spent=nobody,
        times=None,
        folds=5,
        seed=seed,
    )
    return replace(splitter, **changes)


@pytest.mark.parametrize("name", SCHEMES)
@pytest.mark.parametrize("case", [{}, {"numbers": True}, {"in_turn": True}])
def test_no_speaker_is_on_both_sides_and_no_row_is_tested_twice(name, case):
    for seed in range(3):
        splitter = make_cutter(seed, **case)
        scheme = splitter.cut(name)
        for split in (*scheme.splits, *splitter.portions(scheme, 0.25)):
            assert not set(splitter.groups[split.trained]) & set(splitter.groups[split.tested])
        times_tested = np.sum([split.tested for split in scheme.splits], axis=0)
        assert set(times_tested) == ({0, 1} if name in ("hold-out", "time-ordered") else {scheme.repeats})


@pytest.mark.parametrize("name", SCHEMES)
def test_the_users_test_rows_are_never_trained_on_nor_tuned_rows_tested(name):
    splitter = make_cutter()
    splitter = replace(splitter, reserved=splitter.groups < 3, spent=splitter.groups > 9)
    for split in splitter.cut(name).splits:
        assert not (split.trained & splitter.reserved).any()
        assert not (split.tested & splitter.spent).any()
        assert (split.tested & splitter.reserved).sum() == (
            splitter.reserved.sum() if name == "hold-out" else 0
        )


def test_stratified_folds_are_those_of_train_and_the_other_schemes_reuse_them():
    splitter = make_cutter()
    folds = assign_folds(splitter.targets, splitter.groups, folds=5, seed=0)
    masks = {name: [split.tested.tolist() for split in splitter.cut(name).splits] for name in SCHEMES}
    assert masks["stratified"] == [(folds == fold).tolist() for fold in range(5)] == masks["repeated"][:5]
    assert masks["repeated"][5:10] != masks["stratified"]
    assert masks["hold-out"][0] in masks["stratified"]


@pytest.mark.parametrize(("in_turn", "splits"), [(True, 5), (False, 25)])
def test_time_ordered_models_know_only_the_past(in_turn, splits):
    times = np.arange(ROWS)[::-1] // 8
    times[:4] = -1
    scheme = make_cutter(in_turn=in_turn, times=times).cut("time-ordered")
    assert len(scheme.splits) == splits
    for split in scheme.splits:
        assert 0 <= times[split.trained].min() <= times[split.trained].max() < times[split.tested].min()
    assert "without a time were left out: 4" in scheme.method


def test_rows_without_a_speaker_get_no_folds_of_their_own():
    groups = np.r_[np.arange(200) % 4, 4 + np.arange(40)]
    scheme = make_cutter(groups=groups, named=groups < 4).cut("leave-one-speaker-out")
    assert [split.tested.sum() for split in scheme.splits] == [60] * 4


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("leave-one-speaker-out", {"named": np.zeros(ROWS, dtype=bool)}, "needs a speaker column"),
        ("time-ordered", {"times": np.zeros(ROWS, dtype=int)}, "different times"),
        ("time-ordered", {"targets": np.repeat([0, 1, 2], [110, 110, 20])}, "rows' order counts"),
    ],
)
def test_a_scheme_that_cannot_be_cut_says_why(name, changes, words):
    with pytest.raises(UsageError, match=words):
        make_cutter(**changes).cut(name)


def test_periods_whose_past_lacks_a_class_are_left_out_and_said():
    notes = make_cutter(in_turn=True, targets=np.repeat([0, 1, 2], [40, 40, 160])).cut("time-ordered").notes
    assert "splits were left out" in notes[0]
    assert "'a' or 'b'" in notes[1]


def test_names_may_be_spelt_loosely():
    assert list(map(scheme_name, ["Holdout", "k_fold", "LOSO", "time series"])) == [
        "hold-out", "k-fold", "leave-one-speaker-out", "time-ordered",
    ]  # fmt: skip
    with pytest.raises(UsageError, match="Did you mean 'stratified'"):
        scheme_name("stratifed")


@pytest.mark.parametrize("skill", [1, 99])
def test_repeating_rows_does_not_narrow_an_interval(skill):
    splitter = make_cutter()
    scores = skill * np.eye(3)[splitter.targets] + np.random.default_rng(0).normal(size=(ROWS, 3))
    once, thrice = (
        Evaluator(
            np.tile(splitter.targets, n), np.tile(splitter.groups, n), classes="abc", seed=0, repeats=n
        ).figures(np.tile(scores, (n, 1)))["uar"]
        for n in (1, 3)
    )
    assert thrice == pytest.approx(once)
