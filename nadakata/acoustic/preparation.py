"""What is done to a recording before a branch measures it."""

from nadakata.core.settings import Positive, Settings


class Preparation(Settings):
    seconds: Positive | None = None
