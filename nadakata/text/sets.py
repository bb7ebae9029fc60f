"""Named text feature sets, as arguments of `NgramFeatures`. Imports nothing heavy."""

from typing import Any

# Raise it whenever the same text would give other terms: saved models record it.
VERSION = 1

# The 12 sets of Gumelar et al. 2024.
SETS: dict[str, dict[str, Any]] = {
    f"{weighting}-{unit}-{size}": {"weighting": weighting, "unit": unit, "ngrams": (size, size)}
    for weighting in ("bow", "tfidf")
    for unit in ("word", "char")
    for size in (1, 2, 3)
}
