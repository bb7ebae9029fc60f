"""What is worked out for a word is kept, within a bound, so that a long job's memory stays flat."""

from functools import lru_cache

# So many words make up nearly all of any text.
remembered = lru_cache(maxsize=1 << 14)
