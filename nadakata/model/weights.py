"""A fitted recipe as named arrays. Reading them runs no code.

The fields of the classes that `vars` stores here are names in the file format. tests/formats pins them.
"""

from typing import Any

from pydantic import TypeAdapter

from nadakata.core.machine import Machine
from nadakata.core.options import SheetOptions
from nadakata.fusion.blend import Blend
from nadakata.fusion.grid import GridCoder
from nadakata.fusion.late import Joining, LateFusion
from nadakata.fusion.threshold import Threshold
from nadakata.model.branch import Branch, Columns
from nadakata.model.coverage import Coverage
from nadakata.model.decision import Verdicts
from nadakata.model.features.branch_input import build_features
from nadakata.model.grid_fusion import Grid
from nadakata.model.packing import pack, unpack
from nadakata.model.predictor import Predictor
from nadakata.model.soundness import check_branch, check_joining, check_learnt
from nadakata.model.target import Target
from nadakata.recipes.branch import BranchRecipe
from nadakata.recipes.recipe import Recipe

_COVERAGE = TypeAdapter(Coverage)


def pack_predictor(predictor: Predictor) -> bytes:
    joining, verdicts, grid = predictor.joining, predictor.verdicts, predictor.joining.grid
    branches = {
        name: {
            "features": {str(place): part.state() for place, part in enumerate(branch.columns.features)},
            "kept": branch.columns.kept,
            "head": _state(branch.scorer),
            "spread": branch.spread,
        }
        for name, branch in predictor.branches.items()
        if branch
    }
    return pack(
        {
            "branches": branches,
            "fusion": {"+".join(map(str, subset)): vars(one) for subset, one in joining.late.blends.items()},
            "grid": grid
            and {"coder": vars(grid.coder), "head": _state(grid.scorer), "blend": vars(grid.blend)},
            "usual": verdicts.usual,
            "tails": verdicts.tails,
            "peaks": list(verdicts.peaks),
            "calibration": verdicts.calibration and vars(verdicts.calibration),
            "threshold": verdicts.threshold and vars(verdicts.threshold),
            "coverage": predictor.coverage and vars(predictor.coverage),
        }
    )


def build_predictor(tree: dict[str, Any], recipe: Recipe, target: Target, machine: Machine) -> Predictor:
    """The predictor in a tree of weights that `migrate` has completed.

    Call it within `reading`: arrays that do not fit the recipe and the task raise in many ways.
    """
    branches = {name: _branch(tree["branches"][name], own, machine) for name, own in recipe.branches.items()}
    if len(branches) != len(tree["branches"]):
        raise ValueError("the recipe lacks a branch that was trained")
    for name, branch in branches.items():
        check_branch(branch, recipe.branches[name], target.outputs)
    blends = {tuple(map(int, key.split("+"))): Blend(**blend) for key, blend in tree["fusion"].items()}
    grid = None
    if stored := tree["grid"]:
        scorer = recipe.fusion.restore(stored["head"], machine)  # type: ignore[union-attr]
        grid = Grid(GridCoder(**stored["coder"]), scorer, Blend(**stored["blend"]))
    verdicts = Verdicts(
        target,
        recipe.balance,
        tree["usual"],
        tree["tails"],
        tuple(tree["peaks"]),
        Blend(**stored) if (stored := tree["calibration"]) else None,
        Threshold(**stored) if (stored := tree["threshold"]) else None,
    )
    joining = Joining(target, LateFusion(blends), tree["usual"], grid)
    check_joining(joining, verdicts, len(branches))
    coverage = _COVERAGE.validate_python(tree["coverage"])
    return Predictor(recipe, branches, joining, verdicts, coverage=coverage)


def _state(scorer: Any) -> dict[str, Any]:
    return scorer.state() if hasattr(scorer, "state") else vars(scorer)


def _branch(stored: dict[str, Any], recipe: BranchRecipe, machine: Machine) -> Branch:
    features = [build_features(recipe, part) for part in recipe.features]
    for place, part in enumerate(features):
        state = stored["features"][str(place)]
        check_learnt(state)
        part.load_state(state)
    columns = Columns(features, stored.get("kept"))
    return Branch(columns, recipe.head.restore(stored["head"], machine), stored["spread"])


def with_columns(weights: bytes, sheet: SheetOptions) -> bytes:
    """The weights with the user's own headers for `file` and `text`, so that a like sheet needs no options.

    They lie in this file, whose readers pass over what they do not know. model.json has no such room.
    """
    named = {"file": sheet.file_column, "text": sheet.text_column}
    columns = {role: str(header) for role, header in named.items() if header is not None}
    return pack(unpack(weights) | {"columns": columns}) if columns else weights
