"""What each piece of shared work cost."""

import hashlib
import time
from collections.abc import Callable, Collection, Hashable
from typing import TypeVar

from nadakata.training.memo import Memo

T = TypeVar("T")
Costs = dict[str, float]


class TimedMemo(Memo):
    """Knows what each kept thing cost, so that a recipe is charged for the work that another did for it.

    A thing whose key mentions one of `used_once` is not kept: it would only push out what is needed again.
    """

    def __init__(self, most_bytes: int, used_once: Collection[str] = ()) -> None:
        super().__init__(most_bytes)
        self._used_once = used_once
        self._costs: dict[str, Costs] = {}
        self._using: Costs = {}
        self._counted = 0.0

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if _mentions(key, self._used_once):
            return make()
        name = digest(repr(key).encode(errors="replace"))

        def timed_make() -> T:
            value, self._costs[name] = self.timed(name, make)
            return value

        value = super().get(key, timed_make)
        self._using |= self._costs[name]
        return value

    def timed(self, name: str, make: Callable[[], T]) -> tuple[T, Costs]:
        """Under `name` stand the seconds that `make` spent outside the kept things, which have their own."""
        outer, self._using = self._using, {}
        start = time.perf_counter() - self._counted
        try:
            value = make()
            own = time.perf_counter() - self._counted - start
            self._counted += own
            return value, self._using | {name: own}
        finally:
            self._using = outer


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _mentions(key: Hashable, names: Collection[str]) -> bool:
    return any(_mentions(part, names) for part in key) if isinstance(key, tuple) else key in names
