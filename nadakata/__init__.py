"""Score recorded speech by what is said and how it is said."""

from importlib import import_module
from typing import Any

from nadakata.core.forking import prepare_for_forks
from nadakata.core.imports import collector_paused

__version__ = "0.3.0"

# Loaded on first use, so that `import nadakata` and `nadakata --help` stay quick.
_HOMES = {
    "check": "workflows.check.command",
    "Checkup": "workflows.check.result",
    "train": "workflows.train",
    "score": "workflows.score.command",
    "transcribe": "workflows.transcribe.command",
    "features": "workflows.features.command",
    "rank": "workflows.rank.command",
    "compare": "workflows.compare.command",
    "tune": "workflows.tune.command",
    "censor": "workflows.censor.command",
    "fetch": "workflows.fetch",
    "cache": "workflows.cache",
    "load": "model.model",
    "list_recipes": "workflows.recipes",
    "recipe_text": "workflows.recipes",
    "Comparison": "workflows.compare.result",
    "Tuning": "workflows.tune.result",
    "Ranking": "workflows.rank.result",
    "AudioFeatures": "workflows.features.transformers",
    "TextEmbeddings": "workflows.features.transformers",
    "Batches": "workflows.streaming.batches",
    "Model": "model.model",
    "NadakataError": "core.errors",
    "UsageError": "core.errors",
    "RunError": "core.errors",
}
__all__ = list(_HOMES)

prepare_for_forks()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nadakata' has no attribute {name!r}")
    with collector_paused():
        return getattr(import_module(f"nadakata.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
