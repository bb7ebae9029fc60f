"""A recipe: named branches, each of features and a head, and the fusion that joins them."""

import re
from collections.abc import Collection
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from nadakata.core.errors import unknown_choice
from nadakata.recipes.catalogue import FeatureSet, Fusion, Head, Logistic, Mean, Ridge, Settings, Stacking

FORMAT_VERSION = 1
# These name systems in metrics.json, or would make a result column ambiguous.
_RESERVED = ("fusion", "baseline", "input", "p")


class BranchRecipe(Settings):
    features: Annotated[list[FeatureSet], Field(min_length=1)]
    head: Head

    @field_validator("features", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]

    @property
    def sources(self) -> frozenset[str]:
        """What a row must have for this branch to score it."""
        return frozenset(features.source for features in self.features)


class Recipe(Settings):
    format_version: Annotated[int, Field(ge=1)]
    description: str = ""
    balance: bool = True
    telephone: bool = False
    branches: Annotated[dict[str, BranchRecipe], Field(min_length=1)]
    fusion: Fusion = Stacking(name="stacking")

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        for name in self.branches:
            if name in _RESERVED or not re.fullmatch(r"[\w-]+", name):
                raise ValueError(
                    f"'{name}' cannot name a branch. Use letters, digits, _ and -, "
                    f"and none of: {', '.join(_RESERVED)}"
                )
        for name in self.fusion.weights if isinstance(self.fusion, Mean) else ():
            if name not in self.branches:
                raise ValueError(f"fusion.weights: {unknown_choice('branch', name, self.branches)}")
        return self

    @property
    def sources(self) -> frozenset[str]:
        return frozenset().union(*(branch.sources for branch in self.branches.values()))

    def only(self, names: Collection[str]) -> Self:
        fusion = self.fusion
        if isinstance(fusion, Mean):
            fusion = Mean(name="mean", weights={k: v for k, v in fusion.weights.items() if k in names})
        branches = {name: branch for name, branch in self.branches.items() if name in names}
        return self.model_copy(update={"branches": branches, "fusion": fusion})

    def for_numbers(self) -> Self:
        """The recipe for regression, with ridge wherever the head was logistic."""
        ridge = {"head": Ridge(name="ridge")}
        branches = {
            name: branch.model_copy(update=ridge) if isinstance(branch.head, Logistic) else branch
            for name, branch in self.branches.items()
        }
        return self.model_copy(update={"branches": branches})
