"""What the modules that work on single words share: the notation of word lists, and a bounded cache."""

from functools import lru_cache


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def variants(text: str) -> dict[str, str]:
    """From "standard: variant variant; ..." to {variant: standard}."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {variant: " ".join(standard.split()) for standard, others in entries for variant in others.split()}


# So many words make up nearly all of any text.
word_cache = lru_cache(maxsize=1 << 14)
