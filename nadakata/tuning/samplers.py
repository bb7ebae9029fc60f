"""The samplers that users can name."""

from typing import TYPE_CHECKING

from nadakata.core.errors import unknown_choice

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

SAMPLERS = ("forest", "tpe", "random")
DEFAULT_SAMPLER = "forest"


def check_sampler(name: str) -> None:
    if name not in SAMPLERS:
        raise unknown_choice("sampler", str(name), SAMPLERS)


def make_sampler(name: str, seed: int) -> "BaseSampler":
    from optuna.samplers import RandomSampler, TPESampler

    if name == "forest":
        from nadakata.tuning import ForestSampler

        return ForestSampler(seed=seed)
    return TPESampler(seed=seed) if name == "tpe" else RandomSampler(seed=seed)
