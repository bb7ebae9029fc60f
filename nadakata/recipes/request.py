"""What a recipe needs of extraction."""

from nadakata.acoustic.extractors import FeatureSettings
from nadakata.extraction.request import ExtractionRequest, versions
from nadakata.model.grid_fusion import grid_measures
from nadakata.recipes.branch import hears_audio
from nadakata.recipes.catalogue import Ngrams
from nadakata.recipes.fusions import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.text import sets as text_sets


def request_of(recipe: Recipe, *, training: bool = False) -> ExtractionRequest:
    """Only `training` takes augmented copies."""
    measures = {
        branch.measure(part, copy)
        for branch in recipe.branches.values()
        for part in branch.features
        if isinstance(part, FeatureSettings)
        for copy in range(1 + branch.copies * training)
    }
    grid = grid_measures(recipe.fusion) if isinstance(recipe.fusion, GridFusion) else []
    return ExtractionRequest(
        transcript=bool(grid) or not all(map(hears_audio, recipe.parts)),
        word_times=bool(grid),
        features=frozenset([*measures, *grid]),
        telephone=recipe.telephone,
    )


def feature_versions(recipe: Recipe) -> dict[str, int]:
    """The versions of whatever defines a column of the model. A better transcript changes none."""
    text = {"text": text_sets.VERSION} if any(isinstance(part, Ngrams) for part in recipe.parts) else {}
    starters = {part.name: part.version for part in recipe.starters}
    return versions(request_of(recipe)) | text | starters
