"""Whether a model's arrays fit each other and its recipe, found out on loading. All raise ValueError."""

from typing import Any

import numpy as np

from nadakata.fusion.late import Joining
from nadakata.heads.scorers import TreeScorer
from nadakata.model.branch import Branch
from nadakata.model.decision import Verdicts
from nadakata.recipes.branch import BranchRecipe


def check_learnt(state: dict[str, Any]) -> None:
    """What a feature set has learnt is a term or a number for each of its columns."""
    learnt = [value for name, value in state.items() if name != "width"]  # A starter has only that.
    if not all(map(_is_terms_or_numbers, learnt)) or len(set(map(len, learnt))) > 1:
        raise ValueError("the arrays of a feature set do not fit together")


def _is_terms_or_numbers(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and value.dtype.kind == "f"
    return isinstance(value, list) and set(map(type, value)) <= {str}


def check_branch(branch: Branch, recipe: BranchRecipe, outputs: int) -> None:
    if branch.spread.shape[1:] != (outputs,):
        raise ValueError("a branch was trained for another number of classes")
    if recipe.form != "vector":
        return
    for part, learnt in zip(recipe.features, branch.columns.features, strict=True):
        if (names := getattr(part, "columns", None)) and len(names) != learnt.width:
            raise ValueError(f"{part.label} has {len(names)} columns, and {learnt.width} were learnt from")
    blank = branch.columns.narrow(np.zeros((1, sum(part.width for part in branch.columns.features))))
    scorer: Any = branch.scorer
    if isinstance(scorer, TreeScorer):
        _check_forest(scorer, blank.shape[1])
    if recipe.is_network:
        fits = (scorer.shape.width, scorer.shape.outputs) == (blank.shape[1], len(branch.spread))
    else:
        fits = scorer.scores(blank).shape == (1, len(branch.spread))
    if blank.ndim != 2 or not fits:
        raise ValueError("a head's arrays do not fit its features")


def _check_forest(forest: TreeScorer, features: int) -> None:
    """Trees that shared nodes could each walk through all of them."""
    nodes, splits = len(forest.feature), forest.feature >= 0
    reached = np.concatenate([forest.roots, forest.children[splits].ravel()])
    shapes = forest.threshold.shape, forest.children.shape, forest.value.shape[:-1]
    if shapes != ((nodes,), (nodes, 2), (nodes,)) or not np.array_equal(np.sort(reached), np.arange(nodes)):
        raise ValueError("a forest's nodes do not make up separate trees")
    if forest.value.dtype.kind != "f":
        raise ValueError("a forest's values are not real numbers")
    if forest.feature.max() >= features:
        raise ValueError("a tree asks for a feature that its branch lacks")


def check_joining(joining: Joining, verdicts: Verdicts, branches: int) -> None:
    """Takes a row of two stretches through the steps after the branches."""
    outputs = verdicts.target.outputs
    for subset, blend in joining.late.blends.items():
        if (blend.weights.shape, blend.bias.shape) != ((len(subset),), (outputs,)):
            raise ValueError("the fusion's arrays do not fit the branches")
    if verdicts.usual.shape != (max(outputs, 2),) or verdicts.tails.shape != (outputs, 2):
        raise ValueError("it was trained for another number of classes")
    with np.errstate(all="ignore"):
        evidence, _ = joining.stacked(np.zeros((branches, 2, outputs)))
        verdicts.scores(*verdicts.pool(evidence, np.array([2])))
