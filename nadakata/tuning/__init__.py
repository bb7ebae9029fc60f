"""The engine of `tune`, and `ForestSampler`, which serves any Optuna study."""

from typing import Any

__all__ = ["ForestSampler"]


def __getattr__(name: str) -> Any:
    """The sampler loads Optuna, which the workers that only evaluate never need."""
    if name != "ForestSampler":
        raise AttributeError(f"module 'nadakata.tuning' has no attribute {name!r}")
    from nadakata.tuning.forest_sampler.sampler import ForestSampler

    return ForestSampler
