"""What keeps a model's files from asking for far more memory than they hold. All raise ValueError."""

import json
import stat
from pathlib import Path
from typing import Any

import numpy as np

from nadakata.acoustic.extractors import Layered
from nadakata.acoustic.spectra.settings import Framed
from nadakata.core import limits
from nadakata.core.nesting import nests_too_deep
from nadakata.heads.scorers import TreeScorer
from nadakata.recipes.definition.branch import BranchRecipe
from nadakata.recipes.definition.catalogue import Ngrams
from nadakata.recipes.definition.recipe import Recipe


class PastLimitError(ValueError):
    """The file may be whole, and is still refused."""


def check_most(what: str, amount: float, limit: int) -> None:
    if amount > limit:
        raise PastLimitError(f"{what}: {np.ceil(float(amount)):,.0f}, and the limit is {limit:,}")


def read_within(path: Path, megabytes: int) -> bytes:
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):  # A pipe or a device has no end.
        raise ValueError("it is not an ordinary file")
    check_most("its size in MB", found.st_size / 1e6, megabytes)
    return path.read_bytes()


def parse_json(content: bytes) -> Any:
    too_deep = PastLimitError(f"it is nested deeper than the limit of {limits.MOST_NESTING} levels")
    try:
        parsed = json.loads(content)
    except RecursionError:
        raise too_deep from None
    if nests_too_deep(parsed):
        raise too_deep
    return parsed


def check_settings(recipe: Recipe) -> None:
    """Those that take memory in scoring, and that no array's shape vouches for."""
    for network in (recipe.fusion, *(branch.head for branch in recipe.branches.values())):
        for setting in ("stride", "pool"):
            check_most(f"a network's {setting}", getattr(network, setting, 1), limits.MOST_STRIDE)
    for part in recipe.parts:
        if isinstance(part, Ngrams):
            check_most("the length of its n-grams", part.sizes[1], limits.LONGEST_NGRAM)
        if isinstance(part, Layered):
            check_most("an encoder's layers", len(part.layers or ()), limits.MOST_LAYERS)
    values = sum(map(_padded_values, recipe.branches.values()))
    check_most("the values in a clip that is filled to its length", values, limits.MOST_PADDED_VALUES)


def _padded_values(branch: BranchRecipe) -> float:
    seconds = (branch.prepare.seconds or 0) if branch.prepare else 0
    framed = (part for part in branch.features if isinstance(part, Framed) and not part.summary)
    return sum(seconds / part.step * part.width * (1 + part.deltas) for part in framed)


def check_forest(forest: TreeScorer, width: int) -> None:
    """Trees that shared nodes could each walk through all of them. `width` counts the features."""
    nodes, splits = len(forest.feature), forest.feature >= 0
    reached = np.concatenate([forest.roots, forest.children[splits].ravel()])
    shapes = forest.threshold.shape, forest.children.shape, forest.value.shape[:-1]
    if shapes != ((nodes,), (nodes, 2), (nodes,)) or not np.array_equal(np.sort(reached), np.arange(nodes)):
        raise ValueError("a forest's nodes do not make up separate trees")
    if forest.feature.max() >= width:
        raise ValueError("a tree asks for a feature that its branch lacks")


def check_columns(state: dict[str, Any]) -> None:
    """What a feature set has learnt is a term or a number for each of its columns."""
    numbers = [value for value in state.values() if isinstance(value, np.ndarray)]
    terms = [value for name, value in state.items() if name != "width" and not isinstance(value, np.ndarray)]
    fit = all(array.ndim == 1 and array.dtype.kind == "f" for array in numbers) and all(
        isinstance(own, list) and set(map(type, own)) <= {str} for own in terms
    )
    if not fit or len(set(map(len, [*numbers, *terms]))) > 1:
        raise ValueError("the arrays of a feature set do not fit together")
