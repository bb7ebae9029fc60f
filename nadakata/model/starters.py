"""A starter as a whole model, in the format of the trained ones."""

import numpy as np

from nadakata import __version__
from nadakata.core.target import ClassTarget
from nadakata.extraction.request import Segmentation
from nadakata.fusion.blend import Blend
from nadakata.fusion.decision import DecisionRule
from nadakata.fusion.late import Fusion, LateFusion
from nadakata.heads.scorers import LinearScorer
from nadakata.model import folder
from nadakata.model.branch import Branch, FeatureUnion, build_features
from nadakata.model.coverage import Coverage
from nadakata.model.predictor import Predictor
from nadakata.model.weights import pack_predictor
from nadakata.recipes.recipe import FORMAT_VERSION, Recipe
from nadakata.recipes.request import feature_versions
from nadakata.starters.starter import Starter

# An insult takes a sentence, and a scam makes its moves over several.
_SEGMENTATIONS = {
    "toxic": Segmentation(seconds=4.0, longest=15.0, by_side=True),
    "scam-id": Segmentation(seconds=40.0, longest=50.0, by_side=True),
}
# How the bar rises in a long call. The English classifier strays more than rules do, but a plain insult
# must still flag half an hour. Chosen, not fitted.
_TAILS = {"toxic": (0.6, 3.0), "scam-id": (0.25, 5.0)}


def starter_model(starter: Starter) -> tuple[folder.Description, bytes]:
    """A starter's description and weights. Its head and its fusion hand on its log-odds unchanged."""
    target, even = ClassTarget(("clean", starter.positive), starter.positive), np.full(2, 0.5)
    words = {"features": starter.model_dump(), "head": "logistic"}
    recipe = Recipe.model_validate({"format_version": FORMAT_VERSION, "branches": {"words": words}})
    columns = FeatureUnion([build_features(recipe.branches["words"], starter)])
    branch = Branch(columns, LinearScorer(np.array([[-0.5, 0.5]]), np.zeros(2)), np.eye(2))
    fusion = Fusion(target, LateFusion({(0,): Blend(np.ones(1), np.zeros(2))}), even)
    rule = DecisionRule(target, True, even, np.tile(_TAILS[starter.name], (2, 1)))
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
        cutting=_SEGMENTATIONS[starter.name],
        feature_versions=feature_versions(recipe),
        weights_sha256=folder.sha256(weights),
    )
    return description, weights
