"""What a recipe needs of extraction."""

from nadakata.acoustic.extractors import Extractor
from nadakata.extraction.needs import Needs, versions
from nadakata.recipes.definition.branch import hears_audio
from nadakata.recipes.definition.catalogue import Ngrams
from nadakata.recipes.definition.fusions import GridFusion
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.grid_fusion import grid_measures
from nadakata.text import sets as text_sets


def needs_of(recipe: Recipe, *, training: bool = False) -> Needs:
    """Only `training` takes augmented copies."""
    measures = {
        branch.measure(part, copy)
        for branch in recipe.branches.values()
        for part in branch.features
        if isinstance(part, Extractor)
        for copy in range(1 + branch.copies * training)
    }
    grid = grid_measures(recipe.fusion) if isinstance(recipe.fusion, GridFusion) else []
    return Needs(
        transcript=bool(grid) or not all(map(hears_audio, recipe.parts)),
        word_times=bool(grid),
        features=frozenset([*measures, *grid]),
        telephone=recipe.telephone,
    )


def feature_versions(recipe: Recipe) -> dict[str, int]:
    """The versions of whatever defines a column of the model. A better transcript changes none."""
    text = {"text": text_sets.VERSION} if any(isinstance(part, Ngrams) for part in recipe.parts) else {}
    starters = {part.name: part.version for part in recipe.starters}
    return versions(needs_of(recipe)) | text | starters
