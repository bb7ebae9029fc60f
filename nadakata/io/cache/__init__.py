"""Results kept between runs."""

from nadakata.io.cache.settings import cache_folder, cache_limit
from nadakata.io.cache.store import Cache, cache_key

__all__ = ["Cache", "cache_folder", "cache_key", "cache_limit"]
