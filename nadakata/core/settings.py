"""What every part of a recipe is: settings that are checked when read, and never change."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def named(value: Any) -> Any:
    """`"ridge"` is short for `{ name = "ridge" }`."""
    return {"name": value} if isinstance(value, str) else value
