"""A fitted recipe as named arrays in the safetensors format. Reading them runs no code."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from nadakata.fusion.blend import Blend
from nadakata.fusion.late import LateFusion
from nadakata.recipes.branch import Branch
from nadakata.recipes.predictor import Predictor
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.task import Task

_JSON = ".json"


def pack(tree: Mapping[str, Any]) -> bytes:
    """Nested dictionaries become paths. A value that is not an array is stored as the bytes of its JSON."""
    arrays = {}

    def add(prefix: str, node: Mapping[str, Any]) -> None:
        for name, value in node.items():
            if isinstance(value, Mapping):
                add(f"{prefix}{name}/", value)
            elif isinstance(value, np.ndarray):
                arrays[prefix + name] = np.ascontiguousarray(value)
            else:
                arrays[prefix + name + _JSON] = np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)

    add("", tree)
    return save(arrays)


def unpack(content: bytes) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, array in load(content).items():
        *parents, name = path.split("/")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name.removesuffix(_JSON)] = json.loads(array.tobytes()) if name.endswith(_JSON) else array
    return tree


def pack_predictor(predictor: Predictor) -> bytes:
    branches = {
        name: {
            "features": {str(place): part.state() for place, part in enumerate(branch.features)},
            "head": vars(branch.scorer),
            "spread": branch.spread,
        }
        for name, branch in predictor.branches.items()
        if branch
    }
    fusion = {"+".join(map(str, subset)): vars(blend) for subset, blend in predictor.fusion.blends.items()}
    return pack({"branches": branches, "fusion": fusion, "usual": predictor.usual})


def unpack_predictor(content: bytes, recipe: Recipe, task: Task) -> Predictor:
    """Raises LookupError, TypeError or ValueError if the arrays are not those of this recipe and task."""
    tree = unpack(content)
    branches = {}
    for name, settings in recipe.branches.items():
        stored, features = tree["branches"][name], [part.build() for part in settings.features]
        for place, part in enumerate(features):
            part.load_state(stored["features"][str(place)])
        branch = Branch(features, settings.head.scorer(**stored["head"]), stored["spread"])
        blank = np.zeros((1, sum(part.width for part in features)))
        if (branch.scorer.scores(blank) @ branch.spread).shape != (1, task.outputs):
            raise ValueError(f"the branch '{name}' was trained for another number of classes")
        branches[name] = branch
    if len(branches) != len(tree["branches"]):
        raise ValueError("the recipe lacks a branch that was trained")
    blends = {tuple(map(int, key.split("+"))): Blend(**blend) for key, blend in tree["fusion"].items()}
    return Predictor(recipe, task, branches, LateFusion(blends), tree["usual"])
