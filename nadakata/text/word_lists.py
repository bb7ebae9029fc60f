"""The compact notation of the word lists."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def variants(text: str) -> dict[str, str]:
    """From "standard: variant variant; ..." to {variant: standard}."""
    entries = (entry.split(":") for entry in text.split(";"))
    return {variant: " ".join(standard.split()) for standard, others in entries for variant in others.split()}
