"""The ways in which a recipe can join its branches."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from nadakata.acoustic.settings import Contours, Mfcc
from nadakata.core.settings import Positive, Settings
from nadakata.extraction.request import FeatureSpec
from nadakata.fusion.joiners import stack, weighted_mean
from nadakata.fusion.late import Joiner
from nadakata.heads.networks.catalogue import Cnn1d, Lstm


class Stacking(Settings):
    name: Literal["stacking"]

    def build(self, branches: list[str]) -> Joiner:
        return stack


class Mean(Settings):
    name: Literal["mean"]
    weights: dict[str, Positive] = {}

    def build(self, branches: list[str]) -> Joiner:
        return weighted_mean(np.array([self.weights.get(branch, 1.0) for branch in branches]))


class GridFusion(Settings):
    """A network that reads a time grid, `step` seconds a row, and corrects the stacked branches."""

    step: Annotated[float, Field(ge=0.01, le=10)] = 0.05

    @property
    def specs(self) -> list[FeatureSpec]:
        """The frames that the grid holds beside the words."""
        return [FeatureSpec(Contours(step=self.step)), FeatureSpec(Mfcc(name="mfcc", step=self.step))]

    def build(self, branches: list[str]) -> Joiner:
        return stack


class LstmFusion(GridFusion, Lstm):
    name: Literal["lstm"]


class CnnFusion(GridFusion, Cnn1d):
    name: Literal["cnn"]  # type: ignore[assignment]
