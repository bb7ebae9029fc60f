"""A recipe: named branches, each of features and a head, and the fusion that joins them."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from nadakata.core.errors import unknown_choice
from nadakata.core.settings import Settings
from nadakata.recipes.branch import BranchRecipe
from nadakata.recipes.catalogue import FeaturePart, FusionSetting
from nadakata.recipes.fusions import GridFusion, Mean, Stacking
from nadakata.recipes.plain_heads import Logistic, Ridge
from nadakata.recipes.space import Search
from nadakata.recipes.tuned_on import TunedOn
from nadakata.starters.starter import Starter

FORMAT_VERSION = 1
# These name systems in metrics.json, or would make a result column ambiguous.
_RESERVED = ("fusion", "baseline", "input", "p")

Rate = Annotated[float, Field(gt=0, lt=1)]


class Recipe(Settings):
    format_version: Annotated[int, Field(ge=1)]
    description: str = ""
    balance: bool = True
    telephone: bool = False
    stretch_seconds: Annotated[float, Field(ge=0.5, le=600)] | Literal["whole"] | None = None
    false_alarms: Rate | None = None
    recall: Rate | None = None
    branches: Annotated[dict[str, BranchRecipe], Field(min_length=1)]
    fusion: FusionSetting = Stacking(name="stacking")
    search: Search = Field(default_factory=dict)
    tuned_on: TunedOn | None = None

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
        if self.false_alarms and self.recall:
            raise ValueError("one threshold cannot meet both false_alarms and recall. Choose one")
        return self

    @property
    def sources(self) -> frozenset[str]:
        return frozenset().union(*(branch.sources for branch in self.branches.values()))

    @property
    def parts(self) -> list[FeaturePart]:
        return [part for branch in self.branches.values() for part in branch.features]

    @property
    def starters(self) -> list[Starter]:
        return list(dict.fromkeys(part for part in self.parts if isinstance(part, Starter)))

    @property
    def hears_audio(self) -> bool:
        """Whether it reads more of a recording than its words."""
        return isinstance(self.fusion, GridFusion) or any(one.hears_audio for one in self.branches.values())

    @property
    def has_network(self) -> bool:
        return isinstance(self.fusion, GridFusion) or any(one.is_network for one in self.branches.values())

    def only(self, names: Collection[str]) -> Self:
        fusion = self.fusion
        if isinstance(fusion, Mean):
            fusion = Mean(name="mean", weights={k: v for k, v in fusion.weights.items() if k in names})
        branches = {name: branch for name, branch in self.branches.items() if name in names}
        return self.model_copy(update={"branches": branches, "fusion": fusion})

    def for_numbers(self) -> Self:
        """The recipe for regression: ridge wherever the head was logistic, and no oversampling."""
        branches = {}
        for name, branch in self.branches.items():
            head = Ridge(name="ridge") if isinstance(branch.head, Logistic) else branch.head
            branches[name] = branch.model_copy(update={"head": head, "oversample": None})
        return self.model_copy(update={"branches": branches})

    def with_values(self, values: Mapping[str, Any]) -> "Recipe":
        """The recipe with each dotted key set, in order. Raises UsageError if that gives no valid recipe."""
        from nadakata.recipes.values import changed

        return changed(self, values)
