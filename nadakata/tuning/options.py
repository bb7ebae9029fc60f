"""The values of `--sampler` and `--time`. The command line imports this, so Optuna is loaded late."""

import re
from datetime import timedelta
from typing import TYPE_CHECKING

from nadakata.core.errors import UsageError, unknown_choice

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

SAMPLERS = ("forest", "tpe", "random")
DEFAULT_SAMPLER = "forest"
_UNITS = {"d|days?": 86_400, "h|hrs?|hours?": 3600, "m|mins?|minutes?": 60, "s|secs?|seconds?": 1}
_NUMBER = r"(\d+(?:[.,]\d+)?|\.\d+)"
_DURATION = re.compile("".join(rf"(?:{_NUMBER}\s*(?:{unit})\s*)?" for unit in _UNITS), re.IGNORECASE)


def check_sampler(name: str) -> None:
    """Raise UsageError unless a sampler has this name."""
    if name not in SAMPLERS:
        raise unknown_choice("sampler", str(name), SAMPLERS)


def make_sampler(name: str, seed: int) -> "BaseSampler":
    """The Optuna sampler of this name."""
    from optuna.samplers import RandomSampler, TPESampler

    if name == "forest":
        from nadakata.tuning import ForestSampler

        return ForestSampler(seed=seed)
    return TPESampler(seed=seed) if name == "tpe" else RandomSampler(seed=seed)


def parse_duration(given: str | float | timedelta) -> float:
    """A length of time in seconds. As text it needs a unit, since `--time 8` could mean any."""
    seconds = 0.0
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
    elif isinstance(given, int | float):
        seconds = given
    elif match := _DURATION.fullmatch(str(given).strip()):
        amounts = (float(amount.replace(",", ".")) for amount in match.groups("0"))
        seconds = sum(amount * unit for amount, unit in zip(amounts, _UNITS.values(), strict=True))
    if not seconds > 0:
        raise UsageError(
            f"--time must be a length of time with its unit, such as 90s, 45m, 8h or 1h30m, not '{given}'."
        )
    return seconds
