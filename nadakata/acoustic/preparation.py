"""What is done to a recording before a branch measures it."""

from typing import Annotated

from pydantic import Field

from nadakata.core.audio import RATE
from nadakata.core.settings import Settings


class Preparation(Settings):
    """The steps, in the order in which they are taken."""

    rate: Annotated[int, Field(ge=1000, le=RATE)] | None = None
    reduce_noise: bool = False
    speech_only: bool = False
    trim: bool = False
    onset: bool = False
    seconds: Annotated[float, Field(ge=0.01, le=3600)] | None = None
    # For `trim`: how far under the loudest sound silence begins.
    silence_db: Annotated[float, Field(gt=0, le=120)] = 35.0
