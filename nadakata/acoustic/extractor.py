"""What every extractor tells of itself."""

from typing import ClassVar

from nadakata.core.settings import Settings


class BaseFeatureSettings(Settings):
    """Each also has a `name`, `columns` (None where a model decides) and, if it gives frames, a `step`."""

    # Raise it whenever the same audio would give another result: caches and saved models go by it.
    version: ClassVar[int] = 1
    reads_text: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return str(vars(self)["name"])

    @property
    def form(self) -> str:
        """Either "vector", one array a clip, or "frames", of shape (steps, width)."""
        return "vector"

    def describe(self, column: str) -> str:
        """The column in plain words."""
        return column.replace("_", " ")
