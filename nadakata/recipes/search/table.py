"""A recipe's `[search]` table: the values that `tune` may give each dotted key."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from nadakata.tuning.space import Space, flattened

__all__ = ["Search", "Space"]


def _is_space(table: dict[str, Any]) -> bool:
    """A feature set has a `step` too, but in a dotted key that leads on to a table."""
    return not table or any(key in Space.model_fields and not isinstance(table[key], dict) for key in table)


def _dotted(given: Any) -> Any:
    return flattened(given, _is_space) if isinstance(given, dict) else given


Search = Annotated[dict[str, Space], BeforeValidator(_dotted)]
