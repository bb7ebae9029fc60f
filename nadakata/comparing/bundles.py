"""Which fits belong in one process."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from nadakata.comparing.bench import Fit
from nadakata.recipes.catalogue import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.training.dataset import Dataset


def bundled(fits: Sequence[Fit], datasets: Mapping[str, Dataset]) -> list[list[Fit]]:
    """Fits that can use each other's work stay together: those of related recipes on one set of folds."""
    kin = _kin({name: data.recipe for name, data in datasets.items()})
    bundles: dict[Hashable, list[Fit]] = defaultdict(list)
    for fit in fits:
        split, (family, inner_folds) = fit.split, kin[fit.recipe]
        linked = inner_folds and not np.isin(split.folds[split.tested], split.folds[split.trained]).any()
        bundles[family, fit.mixed, split.folds.tobytes() if linked else fit.sides].append(fit)
    return sorted(bundles.values(), key=len)


def _kin(recipes: Mapping[str, Recipe]) -> dict[str, tuple[frozenset[str], bool]]:
    """Each recipe's family, as all the branches of those that share any, and whether it has inner folds."""
    families: dict[frozenset[str], list[str]] = {}
    for name, recipe in recipes.items():
        branches, names = frozenset(one.model_dump_json() for one in recipe.branches.values()), [name]
        for other in [other for other in families if other & branches]:
            branches, names = branches | other, names + families.pop(other)
        families[branches] = names

    def inner_folds(recipe: Recipe) -> bool:
        first, *others = recipe.branches.values()
        return bool(others) or not first.is_network or isinstance(recipe.fusion, GridFusion)

    return {
        name: (branches, any(inner_folds(recipes[one]) for one in names))
        for branches, names in families.items()
        for name in names
    }
