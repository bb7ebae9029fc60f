"""Between spaces, whose values may be lists or tables, and Optuna's parameters, which are scalars."""

import json
from collections.abc import Mapping
from typing import Any

from optuna import Trial

from nadakata.recipes.space import Space, tidy


def suggest(trial: Trial, spaces: Mapping[str, Space]) -> dict[str, Any]:
    """A value for each key that applies. A trial that was begun before keeps the values that it had."""
    values: dict[str, Any] = {}
    for key, space in spaces.items():
        if space.applies(values):
            values[key] = _value(space, _parameter(trial, key, space))
    return values


def values_of(parameters: Mapping[str, Any], spaces: Mapping[str, Space]) -> dict[str, Any]:
    return {key: _value(space, parameters[key]) for key, space in spaces.items() if key in parameters}


def as_parameter(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _parameter(trial: Trial, key: str, space: Space) -> Any:
    if space.low is None or space.high is None:
        return trial.suggest_categorical(key, [as_parameter(choice) for choice in space.choices or ()])
    steps = space.listed() if space.step else None
    high = steps[-1] if steps else space.high
    if space.whole:
        return trial.suggest_int(key, int(space.low), int(high), step=int(space.step or 1), log=space.log)
    return trial.suggest_float(key, space.low, high, step=space.step, log=space.log)


def _value(space: Space, parameter: Any) -> Any:
    if space.choices is not None:
        return next(choice for choice in space.choices if as_parameter(choice) == parameter)
    return tidy(parameter) if space.step and not space.whole else parameter
