"""The base of every part of a recipe, and the types of its numbers."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Settings that are checked strictly when read, and never change."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def named(value: Any) -> Any:
    """Expand a bare name: `"ridge"` is short for `{ name = "ridge" }`."""
    return {"name": value} if isinstance(value, str) else value
