"""Some items of a sequence, without a copy of them."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Selection(Sequence[T]):
    """`places` rise."""

    def __init__(self, items: Sequence[T], places: np.ndarray) -> None:
        self._items, self._places = items, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return Selection(self._items, self._places[place])
        return self._items[int(self._places[place])]

    def __iter__(self) -> Iterator[T]:
        if len(self._places) == len(self._items):
            return iter(self._items)
        return (self._items[int(place)] for place in self._places)
