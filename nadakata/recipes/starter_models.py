"""A starter as a whole model, in the format of the trained ones."""

import numpy as np

from nadakata import __version__
from nadakata.fusion.blend import Blend
from nadakata.fusion.late import LateFusion
from nadakata.heads.scorers import LinearScorer
from nadakata.recipes.branch import Branch, Columns
from nadakata.recipes.coverage import Coverage
from nadakata.recipes.definition.recipe import FORMAT_VERSION, Recipe
from nadakata.recipes.features.branch_input import build_features
from nadakata.recipes.hearing.cutting import Cutting
from nadakata.recipes.hearing.needs import feature_versions
from nadakata.recipes.predictor import Predictor
from nadakata.recipes.starters.part import Starter
from nadakata.recipes.storage import model_files
from nadakata.recipes.storage.weights import pack_predictor
from nadakata.recipes.task import Task
from nadakata.recipes.verdicts import Joining, Verdicts

# An insult takes a sentence, and a scam makes its moves over several.
_CUTTING = {
    "toxic": Cutting(seconds=4.0, longest=15.0, by_side=True),
    "scam-id": Cutting(seconds=40.0, longest=50.0, by_side=True),
}
# How the bar rises in a long call. The English classifier strays more than rules do, but a plain insult
# must still flag half an hour. Chosen, not fitted.
_TAILS = {"toxic": (0.6, 3.0), "scam-id": (0.25, 5.0)}


def starter_model(starter: Starter) -> tuple[model_files.Description, bytes]:
    """Its head and its fusion hand on the starter's log-odds unchanged."""
    task, even = Task(("clean", starter.positive), starter.positive), np.full(2, 0.5)
    words = {"features": starter.model_dump(), "head": "logistic"}
    recipe = Recipe.model_validate({"format_version": FORMAT_VERSION, "branches": {"words": words}})
    columns = Columns([build_features(recipe.branches["words"], starter)])
    branch = Branch(columns, LinearScorer(np.array([[-0.5, 0.5]]), np.zeros(2)), np.eye(2))
    joining = Joining(task, LateFusion({(0,): Blend(np.ones(1), np.zeros(2))}), even)
    verdicts = Verdicts(task, True, even, np.tile(_TAILS[starter.name], (2, 1)))
    weights = pack_predictor(Predictor(recipe, {"words": branch}, joining, verdicts, coverage=Coverage()))
    description = model_files.Description(
        format_version=model_files.FORMAT_VERSION,
        nadakata_version=__version__,
        classes=list(task.classes or ()),
        positive=task.positive,
        scores_silence=False,
        languages=[],
        recipe=recipe,
        checkpoint=None,
        cutting=_CUTTING[starter.name],
        feature_versions=feature_versions(recipe),
        weights_sha256=model_files.sha256(weights),
    )
    return description, weights
