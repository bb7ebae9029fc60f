"""What the modules that work on single words share: the notation of word lists, and a bounded cache."""

from functools import lru_cache

# So many words make up nearly all of any text.
word_cache = lru_cache(maxsize=1 << 14)


def words(text: str) -> frozenset[str]:
    """The set of the words in `text`, which white space separates."""
    return frozenset(text.split())


def variants(text: str) -> dict[str, str]:
    """A table of {variant: standard}, from "standard: variant variant; ..."."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {variant: " ".join(standard.split()) for standard, others in entries for variant in others.split()}
