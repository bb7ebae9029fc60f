"""Every part that a recipe can name: its settings, and how it is built.

Parts import their code when they are built, so reading a recipe loads no scikit-learn.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nadakata.acoustic import prosody_sets
from nadakata.fusion.joiners import stack, weighted_mean
from nadakata.fusion.late import Joiner
from nadakata.heads.scorers import LinearScorer, TreeScorer
from nadakata.recipes.features import TRANSCRIPT, Features
from nadakata.recipes.measure_features import ProsodyFeatures, VoiceFeatures

if TYPE_CHECKING:
    from nadakata.heads.estimator import ClassifierHead, RegressorHead

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Ngrams(Settings):
    source: ClassVar[str] = TRANSCRIPT
    name: Literal["ngrams"]
    weighting: Literal["tfidf", "bow"] = "tfidf"
    unit: Literal["word", "char"] = "word"
    sizes: Annotated[list[Count], Field(min_length=2, max_length=2)] = [1, 1]
    min_rows: Count = 1
    max_features: Count | None = 500_000
    stem: bool = True
    stop_words: bool = True

    @model_validator(mode="after")
    def _in_order(self) -> "Ngrams":
        if self.sizes[0] > self.sizes[1]:
            raise ValueError("sizes must be the shortest n-gram and then the longest, as in [1, 2]")
        return self

    @property
    def label(self) -> str:
        return "-".join([self.weighting, self.unit, *map(str, sorted(set(self.sizes)))])

    def build(self) -> Features:
        from nadakata.recipes.word_features import WordFeatures
        from nadakata.text.ngrams import NgramFeatures

        same = self.model_dump(exclude={"name", "sizes", "min_rows"})
        return WordFeatures(
            NgramFeatures(ngrams=(self.sizes[0], self.sizes[1]), min_df=self.min_rows, **same)
        )


class Prosody(Settings):
    source: ClassVar[str] = "prosody"
    name: Literal["prosody", "psr", "isr", "pisr"]

    @property
    def label(self) -> str:
        return self.name

    def build(self) -> Features:
        return ProsodyFeatures(prosody_sets.SETS[self.name])


class Voice(Settings):
    source: ClassVar[str] = "voice"
    label: ClassVar[str] = "voice"
    name: Literal["voice"]

    def build(self) -> Features:
        return VoiceFeatures()


class Ridge(Settings):
    scorer: ClassVar[type] = LinearScorer
    name: Literal["ridge"]
    alpha: Positive | None = None

    def classifier(self, *, balance: bool, seed: int) -> "ClassifierHead":
        from nadakata.heads.ridge import RidgeClassifierHead

        return RidgeClassifierHead(self.alpha, balance=balance)

    def regressor(self, *, seed: int) -> "RegressorHead":
        from nadakata.heads.ridge import RidgeRegressorHead

        return RidgeRegressorHead(self.alpha)


class Logistic(Settings):
    """Has no form for numbers: `Recipe.for_numbers` puts ridge in its place."""

    scorer: ClassVar[type] = LinearScorer
    name: Literal["logistic"]
    c: Positive = 1.0

    def classifier(self, *, balance: bool, seed: int) -> "ClassifierHead":
        from nadakata.heads.logistic import LogisticHead

        return LogisticHead(self.c, balance=balance)


class Forest(Settings):
    scorer: ClassVar[type] = TreeScorer
    name: Literal["forest"]
    trees: Count = 200
    max_depth: Count | None = None
    min_leaf: Count = 1

    def classifier(self, *, balance: bool, seed: int) -> "ClassifierHead":
        from nadakata.heads.forest import ForestClassifierHead

        return ForestClassifierHead(**self.model_dump(exclude={"name"}), balance=balance, random_state=seed)

    def regressor(self, *, seed: int) -> "RegressorHead":
        from nadakata.heads.forest import ForestRegressorHead

        return ForestRegressorHead(**self.model_dump(exclude={"name"}), random_state=seed)


class Stacking(Settings):
    name: Literal["stacking"]

    def build(self, branches: list[str]) -> Joiner:
        return stack


class Mean(Settings):
    name: Literal["mean"]
    weights: dict[str, Positive] = {}

    def build(self, branches: list[str]) -> Joiner:
        return weighted_mean(np.array([self.weights.get(branch, 1.0) for branch in branches]))


def _named(value: Any) -> Any:
    """`"ridge"` is short for `{ name = "ridge" }`."""
    return {"name": value} if isinstance(value, str) else value


FeatureSet = Annotated[Ngrams | Prosody | Voice, Field(discriminator="name"), BeforeValidator(_named)]
Head = Annotated[Ridge | Logistic | Forest, Field(discriminator="name"), BeforeValidator(_named)]
Fusion = Annotated[Stacking | Mean, Field(discriminator="name"), BeforeValidator(_named)]
