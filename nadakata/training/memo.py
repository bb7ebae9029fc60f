"""Work that several fits over the same rows would repeat."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

_SMALL_OBJECT_BYTES = 64


class Memo:
    """Forgets what was used least lately once it holds more than `most_bytes`, and keeps nothing larger."""

    def __init__(self, most_bytes: int = 1_500_000_000) -> None:
        self._most_bytes = self._room = most_bytes
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        value = make()
        size = _size(value)
        if size > self._most_bytes:
            return value
        self._kept[key] = value, size
        self._room -= size
        while self._room < 0:
            self._room += self._kept.popitem(last=False)[1][1]
        return value


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes + _SMALL_OBJECT_BYTES * (value.size if value.dtype == object else 1)
    items = list(value.values()) if isinstance(value, dict) else value
    if isinstance(items, list | tuple):
        plain = len(items) > 100 and isinstance(items[0], str | int | float)
        return _SMALL_OBJECT_BYTES * len(items) + (0 if plain else sum(map(_size, items)))
    return _size(vars(value)) if hasattr(value, "__dict__") and not isinstance(value, type) else 0
