"""The cache on disk: transcripts, features and fits that are kept between runs."""

from nadakata.io.cache.store import Cache, cache_folder, cache_key, cache_limit

__all__ = ["Cache", "cache_folder", "cache_key", "cache_limit"]
