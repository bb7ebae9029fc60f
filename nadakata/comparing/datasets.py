"""Each recipe's own dataset, from as few passes over the audio as can be."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from nadakata.comparing.cutters import Cutters
from nadakata.core.errors import NadakataError
from nadakata.recipes.recipe import Recipe
from nadakata.training.dataset import Dataset


def extract_datasets(
    recipes: Mapping[str, Recipe], cutters: Cutters
) -> tuple[dict[str, Dataset], dict[str, NadakataError], dict[int, str]]:
    """Recipes that hear and cut the audio alike share one pass over it, unless that pass fails.

    Also gives the errors of the recipes without a dataset, and those of the rows.
    """
    corpus, datasets, errors, failures = cutters.corpus, {}, dict[str, NadakataError](), dict[int, str]()
    passes: dict[Hashable, dict[str, Recipe]] = defaultdict(dict)
    for name, recipe in recipes.items():
        cut = corpus.cutting(recipe)
        passes[recipe.telephone, cut, cut and recipe.hears_audio][name] = recipe
    for together in passes.values():
        also = list(together.values())
        try:
            corpus.clips(also[0], also=also)
        except NadakataError as error:
            if len(also) == 1:
                errors |= dict.fromkeys(together, error)
                continue
            also = []
        for name, recipe in together.items():
            try:
                clips = corpus.clips(recipe, also=also)
                datasets[name] = corpus.dataset(recipe, folds=cutters.folds, seed=cutters.seed, also=also)
                failures |= {place: clip.error for place, clip in enumerate(clips) if clip.error}
            except NadakataError as error:
                errors[name] = error
    return {name: datasets[name] for name in recipes if name in datasets}, errors, failures
