import pytest

from nadakata.core.errors import UsageError
from nadakata.core.row import Row
from nadakata.core.target import infer_target


def task_of(labels, task=None):
    return infer_target([Row(label=str(label)) for label in labels], task)


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        (["toxic", "clean"], None, ("clean", "toxic")),
        ([10, 2, 1], None, ("1", "2", "10")),
        (range(20), None, tuple(map(str, range(20)))),
        (range(21), None, None),
        ([1, 1.5], None, None),
        ([1, 1.5], "classification", ("1", "1.5")),
        ([1, 2], "regression", None),
        (["inf", "nan"], None, ("inf", "nan")),
    ],
)
def test_labels_decide_the_task(labels, target, classes):
    assert task_of(labels, target).classes == classes


def test_a_word_among_measurements_is_named():
    with pytest.raises(UsageError, match="one is 'unknown'"):
        task_of([0.5, 0.7, 1.2, "unknown"])


def test_the_positive_class_may_be_typed_in_any_case_or_as_a_number():
    assert task_of(["toxic", "clean"]).with_positive("Toxic").positive == "toxic"
    assert task_of([0, 1]).with_positive(1).positive == "1"
    assert task_of([0, 1]).with_positive("1.0").positive == "1"


@pytest.mark.parametrize(
    "pair", ["no yes", "N Y", "tidak ya", "FALSE TRUE", "0 1", "benign attack", "non-toxic toxic"]
)
def test_of_two_classes_the_one_that_is_not_harmless_is_flagged(pair):
    target = task_of(pair.split())
    assert target.classes[target.flagged] == pair.split()[1]
