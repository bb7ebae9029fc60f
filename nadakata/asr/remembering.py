"""Measuring something of a checkpoint once, and keeping it for later runs."""

from collections.abc import Callable

from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.digests import notes_folder


def remembered(measure: Callable[[], bytes], *key_parts: object) -> bytes:
    store, key = Cache(folder=notes_folder()), cache_key(*key_parts)
    if (stored := store.get(key)) is None:
        store.put(key, stored := measure())
    return stored
