"""Nested arrays and plain values as one safetensors file."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors.numpy import load, save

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
    tree: dict[str, Any] = {}
    for path, array in load(content).items():
        *parents, name = path.split("/")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name.removesuffix(_JSON)] = json.loads(array.tobytes()) if name.endswith(_JSON) else array
    return tree
