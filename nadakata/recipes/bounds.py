"""What keeps a model's files from asking for far more memory than they hold. All raise ValueError."""

import json
import stat
from pathlib import Path
from typing import Any

import numpy as np

from nadakata.acoustic.settings import Framed, Layered
from nadakata.core import limits
from nadakata.core.limits import nests_too_deep
from nadakata.recipes.branch import BranchRecipe
from nadakata.recipes.catalogue import Ngrams
from nadakata.recipes.recipe import Recipe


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
