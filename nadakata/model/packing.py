"""Nested arrays and plain values as one safetensors file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from nadakata.core import limits
from nadakata.recipes.bounds import check_most, parse_json

_JSON = ".json"


def pack(tree: Mapping[str, Any]) -> bytes:
    """Nested dictionaries become paths. A value that is not an array is stored as the bytes of its JSON."""
    arrays = {}

    def add(prefix: str, node: Mapping[str, Any]) -> None:
        for name, value in node.items():
            if isinstance(value, Mapping) and value:
                add(f"{prefix}{name}/", value)
            elif isinstance(value, np.ndarray):
                arrays[prefix + name] = np.asarray(value, order="C")
            else:
                arrays[prefix + name + _JSON] = np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)

    add("", tree)
    return save(arrays)


def unpack(content: bytes) -> dict[str, Any]:
    """Raises ValueError."""
    try:
        arrays = load(content)
    except (SafetensorError, KeyError, AttributeError) as error:  # The last two: a type that NumPy lacks.
        raise ValueError(f"it holds no arrays that can be read: {error}") from error
    plain = sum(array.nbytes for path, array in arrays.items() if path.endswith(_JSON))
    check_most("its vocabularies in MB", plain / 1e6, limits.MOST_VOCABULARY_MEGABYTES)
    tree: dict[str, Any] = {}
    for path, array in arrays.items():
        check_most("its levels of nesting", path.count("/") + 1, limits.MOST_NESTING)
        if max(array.shape, default=0) > len(content):  # An empty array may claim any other side.
            raise ValueError(f"the shape of '{path}' is larger than the file")
        *parents, name = path.split("/")
        node = tree
        for parent in parents:
            if not isinstance(node := node.setdefault(parent, {}), dict):
                raise ValueError(f"'{parent}' is both a value and a group of them")
        node[name.removesuffix(_JSON)] = parse_json(array.tobytes()) if name.endswith(_JSON) else array
    return tree
