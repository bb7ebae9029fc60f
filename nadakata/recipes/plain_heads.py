"""The heads that are not networks. Each reads one vector a row."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from nadakata.core.machine import Machine
from nadakata.core.settings import Count, Positive, Settings
from nadakata.heads.scorers import LinearScorer, Scorer, TreeScorer

if TYPE_CHECKING:
    from nadakata.heads.estimator import ClassifierHead, RegressorHead


class PlainHead(Settings):
    reads: ClassVar[frozenset[str]] = frozenset({"vector"})
    scorer: ClassVar[type] = LinearScorer

    def restore(self, state: Mapping[str, Any], machine: Machine) -> Scorer:
        return self.scorer(**state)


class Ridge(PlainHead):
    name: Literal["ridge"]
    alpha: Positive | None = None

    def classifier(self, *, balance: bool, seed: int) -> "ClassifierHead":
        from nadakata.heads.ridge import RidgeClassifierHead

        return RidgeClassifierHead(self.alpha, balance=balance)

    def regressor(self, *, seed: int) -> "RegressorHead":
        from nadakata.heads.ridge import RidgeRegressorHead

        return RidgeRegressorHead(self.alpha)


class Logistic(PlainHead):
    """Has no form for numbers: `Recipe.for_numbers` puts ridge in its place."""

    name: Literal["logistic"]
    c: Positive = 1.0

    def classifier(self, *, balance: bool, seed: int) -> "ClassifierHead":
        from nadakata.heads.logistic import LogisticHead

        return LogisticHead(self.c, balance=balance)


class Forest(PlainHead):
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
