import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from nadakata.evaluation.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def sample(rows, width, seed=0):
    """Targets, and rounded probabilities that are full of ties."""
    random = np.random.default_rng(seed)
    targets = random.choice(width, size=rows, p=np.arange(1, width + 1) / sum(range(width + 1)))
    counts = random.integers(1, 6, size=(rows, width)) + 2 * np.eye(width)[targets]
    return targets, counts / counts.sum(axis=1, keepdims=True)


def run(targets, scores, groups, width):
    return evaluate(targets, scores, groups, classes=width and list("abcdefg"[:width]), seed=0)


@pytest.mark.parametrize("width", [2, 7])
def test_classification_agrees_with_scikit_learn(width):
    targets, scores = sample(400, width)
    scores[:30] = np.nan
    found = run(targets, {"words": scores}, np.arange(400) % 10, width)["systems"]["words"]
    targets, scores = targets[30:], scores[30:]
    predicted = scores.argmax(axis=1)
    accuracy, confidence = calibration_curve(predicted == targets, scores.max(axis=1), n_bins=10)
    weights = [entry["rows"] for entry in found["calibration"]]
    expected = {
        "uar": oracle.balanced_accuracy_score(targets, predicted),
        "macro_f1": oracle.f1_score(targets, predicted, average="macro"),
        "accuracy": oracle.accuracy_score(targets, predicted),
        "auc": oracle.roc_auc_score(targets, scores[:, 1] if width == 2 else scores, multi_class="ovr"),
        "calibration_error": np.average(abs(accuracy - confidence), weights=weights),
    }
    assert {key: found[key]["value"] for key in expected} == pytest.approx(expected)
    assert found["rows"] == sum(weights) == 370
    assert [entry["confidence"] for entry in found["calibration"]] == pytest.approx(confidence)
    assert found["confusion"] == oracle.confusion_matrix(targets, predicted).tolist()
    *shares, support = oracle.precision_recall_fscore_support(targets, predicted)
    assert [entry["support"] for entry in found["classes"].values()] == support.tolist()
    for key, values in zip(("precision", "recall", "f1"), shares, strict=True):
        assert [entry[key]["value"] for entry in found["classes"].values()] == pytest.approx(values)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_regression_agrees_with_scikit_learn(offset):
    targets, noise = np.random.default_rng(0).normal(size=(2, 200))
    targets, predicted = offset + targets, offset + 0.6 * targets + 0.5 * noise + 0.2
    found = run(targets, {"words": predicted}, np.arange(200) % 10, None)["systems"]["words"]
    spread = targets.var() + predicted.var() + (targets - predicted).mean() ** 2
    expected = {
        "rmse": oracle.root_mean_squared_error(targets, predicted),
        "mae": oracle.mean_absolute_error(targets, predicted),
        "r2": oracle.r2_score(targets, predicted),
        "ccc": 2 * np.cov(targets, predicted, bias=True)[0, 1] / spread,
    }
    assert {key: found[key]["value"] for key in expected} == pytest.approx(expected)


def test_a_difference_is_paired_on_the_rows_that_both_scored():
    targets, fusion = sample(400, 3)
    voice = fusion.copy()
    voice[:200] = np.nan
    found = run(targets, {"voice": voice, "fusion": fusion}, np.arange(400) % 10, 3)
    assert found["systems"]["voice"]["uar"]["value"] != found["systems"]["fusion"]["uar"]["value"]
    assert found["fusion_minus"] == {"voice": {"metric": "uar", "rows": 200, "value": 0, "low": 0, "high": 0}}


def test_too_few_groups_give_no_interval_and_say_so():
    targets, scores = sample(400, 2)
    found = run(targets, {"fusion": scores}, np.arange(400) % 4, 2)
    assert found["systems"]["fusion"]["uar"]["value"] > 0.5
    assert found["systems"]["fusion"]["uar"]["low"] is None
    assert "no intervals" in found["intervals"]["statement"]


def test_a_perfect_score_is_not_certain():
    targets = np.arange(20) % 2
    uar = run(targets, {"fusion": np.eye(2)[targets]}, np.arange(20), 2)["systems"]["fusion"]["uar"]
    assert uar == {"value": 1, "low": pytest.approx(0.81, abs=0.03), "high": 1}


@given(st.integers(1, 14), st.sampled_from([None, 2, 5]), st.floats(0, 1), st.integers(0, 99))
def test_scant_data_gives_json_with_ordered_intervals(rows, width, missing, seed):
    targets, fusion = sample(rows, width or 2, seed)
    fusion = fusion if width else fusion[:, 0]
    words = fusion[::-1].copy()
    words[: int(missing * rows)] = np.nan
    scores = {"words": words, "fusion": fusion, "baseline": np.full_like(fusion, 1 / (width or 1))}

    def check(entry):
        if entry.get("low") is not None:
            assert entry["low"] <= entry["value"] <= entry["high"]
        return entry

    json.loads(json.dumps(run(targets, scores, np.arange(rows), width), allow_nan=False), object_hook=check)


def test_many_groups_take_little_memory_and_match_the_binomial():
    targets, scores = sample(25_000, 7)
    tracemalloc.start()
    found = run(targets, dict.fromkeys(["a", "b", "c", "fusion", "baseline"], scores), np.arange(25_000), 7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    value, low, high = found["systems"]["fusion"]["accuracy"].values()
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(value * (1 - value) / 25_000), rel=0.1)
