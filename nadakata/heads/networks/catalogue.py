"""The networks that a recipe can name. Each is its settings, and imports torch when it is built."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

from nadakata.core.machine import Machine
from nadakata.core.settings import Settings

# Takes an epoch's number and its loss on held-out speakers. It may raise, to stop a trial.
OnEpoch = Callable[[int, float], None]


class NetworkPart(Settings):
    """`reads` holds the forms of features that it takes: "vector", "frames", "tokens".

    An estimator's `fit(X, y, groups)` takes a dense matrix or `Sequences`, and sets `scorer_`, `classes_`,
    `held_out_` (the rows kept for early stopping), `history_` (a dictionary of numbers an epoch) and
    `warnings_` (sentences). A scorer has `scores(X)`, `effects(X, directions)` and `state()`.
    """

    reads: ClassVar[frozenset[str]]

    def classifier(self, *, balance: bool, seed: int, machine: Machine, on_epoch: OnEpoch | None) -> Any:
        raise NotImplementedError

    def regressor(self, *, seed: int, machine: Machine, on_epoch: OnEpoch | None) -> Any:
        raise NotImplementedError

    def restore(self, state: Mapping[str, Any], machine: Machine) -> Any:
        """The scorer whose `state()` this is."""
        raise NotImplementedError


class Lstm(NetworkPart):
    reads: ClassVar[frozenset[str]] = frozenset({"vector", "frames", "tokens"})
    name: Literal["lstm"]


class Cnn1d(NetworkPart):
    reads: ClassVar[frozenset[str]] = frozenset({"frames", "tokens"})
    name: Literal["cnn1d"]


Network = Lstm | Cnn1d
