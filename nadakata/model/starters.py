"""A starter as a whole model, in the format of the trained ones, and the kinds that it finds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Literal

import numpy as np

from nadakata import __version__
from nadakata.core.clip import ClipFeatures
from nadakata.core.target import ClassTarget
from nadakata.extraction.request import Segmentation
from nadakata.fusion.blend import Blend
from nadakata.fusion.decision import DecisionRule
from nadakata.fusion.late import Fusion, LateFusion
from nadakata.heads.scorers import LinearScorer
from nadakata.model import folder
from nadakata.model.branch import Branch, FeatureUnion, build_features
from nadakata.model.coverage import Coverage
from nadakata.model.prediction import Finding, Prediction
from nadakata.model.predictor import Predictor
from nadakata.model.weights import pack_predictor
from nadakata.recipes.recipe import FORMAT_VERSION, Recipe
from nadakata.recipes.request import feature_versions
from nadakata.starters.starter import KINDS, TAILS, Starter

# About a sentence, which is what they learnt from.
_SEGMENTATION = Segmentation(seconds=4.0, longest=15.0, by_side=True)
_GROUPS: dict[str, Literal["kind", "move"]] = {"toxic": "kind", "scam": "move"}


def starter_model(starter: Starter) -> tuple[folder.Description, bytes]:
    """A starter's description and weights. Its head and its fusion hand on its log-odds unchanged."""
    target, even = ClassTarget(("clean", starter.positive), starter.positive), np.full(2, 0.5)
    words = {"features": starter.model_dump(), "head": "logistic"}
    recipe = Recipe.model_validate({"format_version": FORMAT_VERSION, "branches": {"words": words}})
    columns = FeatureUnion([build_features(recipe.branches["words"], starter)])
    branch = Branch(columns, LinearScorer(np.array([[-0.5, 0.5]]), np.zeros(2)), np.eye(2))
    fusion = Fusion(target, LateFusion({(0,): Blend(np.ones(1), np.zeros(2))}), even)
    rule = DecisionRule(target, True, even, np.tile(TAILS[starter.positive], (2, 1)))
    weights = pack_predictor(Predictor(recipe, {"words": branch}, fusion, rule, coverage=Coverage()))
    description = folder.Description(
        format_version=folder.FORMAT_VERSION,
        nadakata_version=__version__,
        classes=list(target.classes or ()),
        positive=target.positive,
        scores_silence=False,
        languages=[],
        recipe=recipe,
        checkpoint=None,
        cutting=_SEGMENTATION,
        feature_versions=feature_versions(recipe),
        weights_sha256=folder.sha256(weights),
    )
    return description, weights


def kinds_sought(recipe: Recipe) -> dict[str, tuple[str, ...]]:
    """The names that the recipe's trained starters can find, by their group."""
    return {_GROUPS[one.positive]: KINDS[one.positive] for one in recipe.starters if one.trained}


def with_kinds(
    prediction: Prediction, clip: ClipFeatures, recipe: Recipe, positive: str | None
) -> Prediction:
    """The prediction with a finding for each of its starters' kinds, in each segment and at its best."""
    if not (prediction.probabilities and prediction.segments):
        return prediction
    each = [
        [
            Finding(_GROUPS[starter.positive], name, score, False, text, one.start, one.end, one.channel)
            for starter in recipe.starters
            for name, (score, text) in part.kinds.get(starter.key, {}).items()
        ]
        for one, part in zip(prediction.segments, clip.segments or [clip], strict=True)
    ]
    best: dict[tuple[str, str], Finding] = {}
    for one in chain(*each):
        best[one.group, one.name] = max(best.get((one.group, one.name), one), one, key=attrgetter("score"))
    segments = (_found(*pair, positive) for pair in zip(prediction.segments, each, strict=True))
    return _found(prediction.with_segments(segments), list(best.values()), positive)


def _found(prediction: Prediction, findings: Sequence[Finding], positive: str | None) -> Prediction:
    """A kind is found only in what is flagged, where it scores a half, or as much as any other kind."""
    is_flagged = prediction.likeliest == positive if positive else True
    bar = min(0.5, max((one.score for one in findings), default=0)) if positive else 0.5
    findings = [replace(one, found=is_flagged and one.score >= bar) for one in findings]
    return replace(prediction, findings=(*findings, *prediction.findings))
