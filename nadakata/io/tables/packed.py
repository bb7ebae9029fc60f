"""Long sequences that take little memory."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar, overload

T = TypeVar("T")

_BLOCK = 64  # Small enough that reading items in any order stays quick.


class View(Sequence[T]):
    """Makes each item when it is asked for. A slice is another view."""

    def __init__(self, make: Callable[[int], T], places: range) -> None:
        self._make, self._places = make, places

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> "View[T]": ...
    def __getitem__(self, index: int | slice) -> "T | View[T]":
        if isinstance(index, slice):
            return View(self._make, self._places[index])
        return self._make(self._places[index])

    def __iter__(self) -> Iterator[T]:
        return map(self._make, self._places)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View | list) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets only these items, as a list."""
        return list, (list(self),)


def pack(items: Iterable[T]) -> View[T]:
    """The items, compressed in blocks. The pickles never leave this process's memory."""
    remaining, blocks, count = iter(items), [], 0
    while block := list(islice(remaining, _BLOCK)):
        blocks.append(zlib.compress(pickle.dumps(block), level=1))
        count += len(block)

    @lru_cache(maxsize=4)
    def unpacked(number: int) -> list[T]:
        return list(pickle.loads(zlib.decompress(blocks[number])))

    return View(lambda place: unpacked(place // _BLOCK)[place % _BLOCK], range(count))
