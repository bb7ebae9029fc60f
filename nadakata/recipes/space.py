"""A recipe's `[search]` table: the values that `tune` may give each setting."""

from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from nadakata.core.settings import Settings

Number = int | Annotated[float, Field(allow_inf_nan=False)]


class Space(Settings):
    """The values that a search may give one setting.

    It is either `choices`, or a range from `low` to `high`, which is of whole numbers if both ends are. With
    `when`, the key is searched only while each key named there has one of the values listed.
    """

    low: Number | None = None
    high: Number | None = None
    log: bool = False
    step: Number | None = None
    choices: list[JsonValue] | None = None
    when: dict[str, list[JsonValue]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _is_table(cls, given: Any) -> Any:
        if not isinstance(given, dict | Space):
            raise ValueError("write a table, as in { choices = [1, 2] } or { low = 0.1, high = 10.0 }")
        return given

    @field_validator("when", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        conditions = flattened(given, lambda table: False)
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

    @property
    def whole(self) -> bool:
        """Whether it is a range of whole numbers."""
        return all(isinstance(number, int) for number in (self.low, self.high, self.step or 1))

    def applies(self, values: Mapping[str, Any]) -> bool:
        """Whether the key is searched in a trial whose other keys have these `values`."""
        return all(key in values and values[key] in allowed for key, allowed in self.when.items())

    def holds(self, value: Any) -> bool:
        """Whether a search could give this value."""
        if self.low is None or self.high is None:
            return value in (self.choices or ())
        if isinstance(value, bool) or not isinstance(value, int | float):
            return False
        steps = (value - self.low) / self.step if self.step else 0
        return self.low <= value <= self.high and abs(steps - round(steps)) < 1e-8

    def listed(self) -> Sequence[Any] | None:
        """Every value, or None for a range of fractions without a step."""
        if self.low is None or self.high is None:
            return self.choices
        if self.whole:
            return range(int(self.low), int(self.high) + 1, int(self.step or 1))
        if self.step is None:
            return None
        count = int((self.high - self.low) / self.step + 1e-8) + 1
        return [tidy(self.low + number * self.step) for number in range(count)]


def tidy(number: float) -> float:
    """The number without rounding noise: three steps of 0.1 are 0.3."""
    return float(f"{number:.12g}")


def flattened(table: Mapping[str, Any], is_leaf: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
    """Nested tables as one with dotted keys. TOML reads an unquoted dotted key as nested tables."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and not is_leaf(value):
            flat |= {f"{key}.{rest}": leaf for rest, leaf in flattened(value, is_leaf).items()}
        else:
            flat[key] = value
    return flat


def conditions_first(spaces: Mapping[str, Space]) -> dict[str, Space]:
    """Each key after those that it depends on. Raises graphlib.CycleError."""
    order = TopologicalSorter({key: space.when for key, space in spaces.items()}).static_order()
    return {key: spaces[key] for key in order}


def _is_space(table: dict[str, Any]) -> bool:
    """Whether a table is a space. A feature set has a `step` too, but there it leads on to a table."""
    return not table or any(key in Space.model_fields and not isinstance(table[key], dict) for key in table)


def _dotted(given: Any) -> Any:
    return flattened(given, _is_space) if isinstance(given, dict) else given


Search = Annotated[dict[str, Space], BeforeValidator(_dotted)]
