"""A recipe's `[search]` table: the values that `tune` may give each dotted key."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from nadakata.core.settings import Settings

Number = int | Annotated[float, Field(allow_inf_nan=False)]


class Space(Settings):
    """Either `choices`, or a range from `low` to `high`, which is of whole numbers if both ends are.

    With `when`, the key is searched only while each key named there has one of the values listed.
    """

    low: Number | None = None
    high: Number | None = None
    log: bool = False
    step: Number | None = None
    choices: list[JsonValue] | None = None
    when: dict[str, list[JsonValue]] = {}

    @field_validator("when", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        conditions = _flattened(given, lambda table: False)
        return {key: value if isinstance(value, list) else [value] for key, value in conditions.items()}

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.choices is not None:
            if self.log or (self.low, self.high, self.step) != (None, None, None):
                raise ValueError("give either choices, or low and high")
            if not self.choices or len(set(map(repr, self.choices))) < len(self.choices):
                raise ValueError("choices must list one value or more, each once")
        elif self.low is None or self.high is None:
            raise ValueError("give low and high, as in { low = 0.1, high = 10.0, log = true }, or choices")
        elif self.low >= self.high:
            raise ValueError("low must be less than high")
        elif self.log and (self.low <= 0 or self.step is not None):
            raise ValueError("a range with log = true must begin above 0 and have no step")
        elif self.step is not None and not 0 < self.step <= self.high - self.low:
            raise ValueError("step must be above 0 and at most high - low")
        return self


def _flattened(table: Mapping[str, Any], is_leaf: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """TOML reads a dotted key without quotes as tables within tables."""
    flat = {}
    for key, value in table.items():
        if isinstance(value, dict) and not is_leaf(value):
            flat |= {f"{key}.{rest}": leaf for rest, leaf in _flattened(value, is_leaf).items()}
        else:
            flat[key] = value
    return flat


def _is_space(table: dict[str, Any]) -> bool:
    return not table or not all(isinstance(value, dict) for value in table.values())


def _dotted(given: Any) -> Any:
    return _flattened(given, _is_space) if isinstance(given, dict) else given


Search = Annotated[dict[str, Space], BeforeValidator(_dotted)]
