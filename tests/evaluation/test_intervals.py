"""How often intervals hold the true value, on simulated speakers who differ. `pytest -s` prints it."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import t

from nadakata.evaluation.intervals import SampleSize
from nadakata.evaluation.metrics import evaluate

TRIALS = 300


def simulate(random, speakers, *, skill=1.5, uneven=0.0, rare=False, numbers=False):
    groups = np.repeat(np.arange(speakers), np.ceil(40 * random.lognormal(0, uneven, speakers)).astype(int))
    ease, other = (0.4 * random.normal(size=speakers)[groups] for _ in range(2))
    noise = random.normal(size=(2, len(groups), 2))
    if numbers:
        targets, classes = other + noise[0, :, 0], None
        fusion = 0.7 * targets + ease + 0.5 * noise[0, :, 1]
        words = fusion + other + 0.5 * noise[1, :, 0]
    else:
        targets = (groups % 10 < 3).astype(int) if rare else random.integers(2, size=len(groups))
        classes, truth = ["a", "b"], np.eye(2)[targets]
        logits = truth * (skill + ease)[:, None] + noise[0]
        fusion = softmax(skill * logits, axis=1)
        words = softmax(logits + truth * other[:, None] + noise[1], axis=1)
    found = evaluate(targets, {"words": words, "fusion": fusion}, groups, classes=classes, seed=0)
    keys = ["rmse", "mae", "r2", "ccc"] if numbers else ["uar", "macro_f1", "auc", "calibration_error"]
    return {key: found["systems"]["fusion"][key] for key in keys} | {"paired": found["fusion_minus"]["words"]}


@pytest.mark.parametrize(
    "case", [{}, {"skill": 3.0}, {"uneven": 1.0}, {"rare": True}, {"numbers": True}], ids=str
)
def test_intervals_from_ten_speakers_hold_the_truth(case):
    random = np.random.default_rng(0)
    truth = simulate(random, 5000, **case)
    trials = [simulate(random, 10, **case) for _ in range(TRIALS)]
    covered = {
        key: sum(trial[key]["low"] <= figure["value"] <= trial[key]["high"] for trial in trials) / TRIALS
        for key, figure in truth.items()
    }
    print(case, {key: f"{truth[key]['value']:.2f} held {share:.0%}" for key, share in covered.items()})
    # Errors that are mostly a bias per speaker are skewed, and their intervals are known to run narrow.
    assert min(covered.values()) >= (0.85 if "numbers" in case else 0.92)
    if not case:
        assert 0.92 <= covered["uar"] <= 0.98


@pytest.mark.parametrize("groups", [4, 5, 10, 1000])
def test_the_reach_is_students_quantile(groups):
    expected = t.ppf(0.975, groups - 1) * np.sqrt(groups / (groups - 1))
    assert SampleSize(1000, groups, 1000).reach == pytest.approx(expected, rel=0.01)
