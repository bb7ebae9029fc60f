from functools import partial

import numpy as np
import pytest
from scipy.special import expit, softmax

from nadakata.core.target import ClassTarget, NumberTarget
from nadakata.fusion.late import fit_fusion, stack, weighted_mean


def as_scores(*margins):
    return np.stack([np.column_stack([-margin, margin]) / 2 for margin in margins])


def fitted(scores, y, join=stack):
    shares = np.bincount(y) / len(y)
    return fit_fusion(
        scores, y, partial(ClassTarget(("a", "b")).loss, shares), join, [tuple(range(len(scores)))]
    ), shares


def logits(y, strength, seed):
    """A margin whose true log-likelihood ratio is `strength` times itself."""
    return strength * (y - 0.5) + np.random.default_rng(seed).normal(size=len(y))


RARE = (np.random.default_rng(9).random(6000) < 0.15).astype(int)


def test_stacking_finds_the_true_weights_and_ignores_useless_branches():
    scores = as_scores(logits(RARE, 2, 0), logits(RARE, 1, 1), logits(RARE, 0, 2), logits(RARE, -1, 3))
    weights = fitted(scores, RARE)[0].blends[0, 1, 2, 3].weights
    np.testing.assert_allclose(weights, [2, 1, 0, 0], atol=0.15)
    assert weights[3] == 0


def test_rows_that_lack_a_branch_stay_calibrated():
    first, second = logits(RARE, 2, 0), logits(RARE, 1, 1)
    fusion, shares = fitted(as_scores(first, second), RARE)
    fused, weights = fusion.fuse(as_scores(np.full(len(RARE), np.nan), second))
    truth = expit(second + np.log(0.15 / 0.85))
    assert np.abs(softmax(fused + np.log(shares), axis=1)[:, 1] - truth).mean() < 0.015
    assert not weights[0].any()


def test_a_row_without_any_branch_gets_no_score():
    fusion, _ = fitted(as_scores(logits(RARE, 2, 0), logits(RARE, 1, 1)), RARE)
    fused, _ = fusion.fuse(as_scores(np.array([np.nan, 1]), np.array([np.nan, 1])))
    assert np.isnan(fused).tolist() == [[True, True], [False, False]]


def test_either_branch_can_raise_the_flag():
    random = np.random.default_rng(0)
    causes = random.random((2, 1000)) < 0.25
    y = causes.any(axis=0).astype(int)
    scores = as_scores(*(causes + 0.1 * random.normal(size=causes.shape)))
    fusion, _ = fitted(scores, y)
    assert (fusion.fuse(scores)[0].argmax(axis=1) == y).mean() > 0.99
    assert (fusion.alone(scores).argmax(axis=2) == y).mean(axis=1).max() < 0.85


def test_a_few_faultless_rows_do_not_give_certainty():
    y = np.arange(10) % 2
    fusion, _ = fitted(scores := as_scores(y - 0.5), y)
    assert 0.8 < softmax(fusion.fuse(scores)[0], axis=1).max() < 0.97


def test_weighted_mean_keeps_its_proportions():
    scores = as_scores(logits(RARE, 2, 0), logits(RARE, 1, 1))
    blends = fitted(scores, RARE, weighted_mean(np.array([1.0, 3.0])))[0].blends
    first, second = blends[0, 1].weights / np.r_[blends[0,].weights, blends[1,].weights]
    assert second / first == pytest.approx(3)


def test_numbers_are_fused_by_least_squares():
    parts = np.random.default_rng(0).normal(size=(2, 2000, 1))
    y = 0.8 * parts[0, :, 0] + 0.4 * parts[1, :, 0] + 0.1
    blend = fit_fusion(parts, y, partial(NumberTarget().loss, np.array([0, 1])), stack, [(0, 1)]).blends[0, 1]
    np.testing.assert_allclose([*blend.weights, *blend.bias], [0.8, 0.4, 0.1], atol=0.01)
