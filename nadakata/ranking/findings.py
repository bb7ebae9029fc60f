"""The tables of a ranking: features, groups, sets and the curve."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nadakata.evaluation.metrics import Evaluator
from nadakata.heads.selection.forests import Labels
from nadakata.ranking.importance import Importances, importances
from nadakata.ranking.inventory import Feature, Inventory
from nadakata.ranking.study import PermutationStudy, StudyResults

NO_DIRECTION = "no one direction"
_FIGURES = ["importance", "low", "high", "gini", "claimed", "rank", "rank_low", "rank_high", "top5_share"]
_WHOLE = dict.fromkeys(["rank", "rank_low", "rank_high"], "Int64")
_ALL = "all"


@dataclass(frozen=True, eq=False)
class Findings:
    """A ranking's tables. `scores` holds the `metric` of the forest on "all" features and of "guessing"."""

    features: pd.DataFrame
    groups: pd.DataFrame
    sets: pd.DataFrame
    curve: pd.DataFrame
    line: float
    metric: str
    scores: dict[str, Any]
    intervals: dict[str, Any]


def find(
    study: PermutationStudy,
    inventory: Inventory,
    classes: Sequence[str] | None,
    positive: str | None,
    *,
    cores: int,
    progress: bool,
) -> Findings:
    """Run the `study` on all features, on each set alone and without each set, and make its tables."""
    masks, everything = inventory.masks(), np.ones(len(inventory.features), dtype=bool)
    subsets: dict[Hashable, NDArray[np.bool_]] = {_ALL: everything}
    for name, mask in masks.items():
        subsets |= {(name, "alone"): mask} | ({} if mask.all() else {(name, "without"): ~mask})
    results = study.run(subsets, cores=cores, progress=progress)
    found, evaluator = importances(study, results), _Scores(study, classes, results)
    features, groups = _named(found, study, results, inventory, Directions(study.labels, classes, positive))
    curve = pd.DataFrame(
        {"features": size, "metric": evaluator.metric, **_ends("score", evaluator.score(predicted))}
        for size, predicted in (results.curve | {study.room: results.predictions[_ALL]}).items()
    )
    scores = {
        "all": evaluator.score(results.predictions[_ALL]),
        "guessing": evaluator.score(evaluator.guess)["value"],
    }
    sets = _sets(masks, results, evaluator, found.features["gini"])
    return Findings(features, groups, sets, curve, found.line, evaluator.metric, scores, evaluator.intervals)


class Directions:
    """Says in words which way a feature points, such as "higher in anger"."""

    def __init__(self, labels: Labels, classes: Sequence[str] | None, positive: str | None) -> None:
        self._classes = classes
        self._positive = classes.index(positive) if classes and positive else None
        self._noise = 2 / np.sqrt(len(labels))
        shares = labels.truth.mean(axis=0) if classes else 0.5
        # Turns a correlation with a class into that class's mean, in deviations of the feature.
        self._to_means = np.sqrt((1 - shares) / shares)

    def of(self, feature: Feature, correlations: NDArray) -> tuple[str, float]:
        """The words, and the correlation behind them. `correlations` is (the feature's columns, outputs).

        It is with the positive class if there is one, and otherwise with the first class in the words.
        """
        wanted = correlations.max(axis=1) if self._positive is None else correlations[:, self._positive]
        own = correlations[column := int(wanted.argmax())]
        means = own * self._to_means
        most, least = int(means.argmax()), int(means.argmin())
        value = float(own[most if self._positive is None else self._positive])
        if np.abs(own).max() < self._noise:
            return NO_DIRECTION, value
        subject = f"“{feature.levels[column]}” is " if feature.levels else ""
        occurs = bool(feature.levels) or feature.kind == "term"
        more, top, bottom = ("commoner", "commonest", "rarest") if occurs else ("higher", "highest", "lowest")
        if self._classes is None:
            return f"{subject}{more} at {'high' if value > 0 else 'low'} labels", value
        if len(self._classes) == 2:
            return f"{subject}{more} in {self._classes[most]}", value
        return f"{subject}{top} in {self._classes[most]}, {bottom} in {self._classes[least]}", value


def _named(
    found: Importances,
    study: PermutationStudy,
    results: StudyResults,
    inventory: Inventory,
    pointing: Directions,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of features and of groups.

    A group is named after its first feature, which unlike its best does not change with the seed.
    """
    own = [inventory.features[index] for index in found.features.index]
    starts, ends = (
        study.layout.feature_of.searchsorted(found.features.index, side) for side in ("left", "right")
    )
    directions = [
        pointing.of(feature, results.correlations[start:end])
        for feature, start, end in zip(own, starts, ends, strict=True)
    ]
    features = found.features.assign(
        feature=[feature.name for feature in own],
        set=[feature.set for feature in own],
        meaning=[feature.meaning for feature in own],
        direction=[words for words, _ in directions],
        correlation=[value for _, value in directions],
    )
    members = features.groupby("group")
    groups = found.groups.assign(
        group=members["feature"].first(), size=members.size(), members=members["feature"].agg(" | ".join)
    )
    features = features.assign(
        **{
            name: groups[name.removeprefix("group_")].to_numpy()[features["group"]]
            for name in ("group", "group_importance", "group_claimed")
        }
    )
    described = ["direction", "correlation", "group", "group_importance", "group_claimed", "meaning"]
    return (
        _best_first(features[["feature", "set", *_FIGURES, *described]]),
        _best_first(groups[["group", "size", *_FIGURES, "members"]]),
    )


def _best_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(_WHOLE).sort_values("importance", ascending=False, kind="stable", ignore_index=True)


class _Scores:
    """UAR or RMSE of predictions for the tested rows."""

    def __init__(self, study: PermutationStudy, classes: Sequence[str] | None, results: StudyResults) -> None:
        targets = study.labels.targets[study.tested]
        self._evaluator = Evaluator(targets, study.speakers[study.tested], classes=classes, seed=study.seed)
        self._outputs = slice(None) if classes else 0
        self._all = results.predictions[_ALL][:, self._outputs]
        self.metric, self.intervals = self._evaluator.metric, self._evaluator.intervals
        guess = study.labels.truth[study.tested[0]] if classes else [targets.mean()]
        self.guess = np.tile(guess, (len(targets), 1))

    def score(self, predicted: NDArray) -> dict[str, Any]:
        return self._evaluator.figures(predicted[:, self._outputs])[self.metric]

    def lost(self, predicted: NDArray) -> dict[str, Any]:
        """Positive where `predicted` is worse than what all features give."""
        pair = self._all, predicted[:, self._outputs]
        return self._evaluator.difference(*(pair if self.metric == "uar" else pair[::-1]))


def _sets(
    masks: Mapping[str, NDArray], results: StudyResults, evaluator: _Scores, gini: pd.Series
) -> pd.DataFrame:
    rows = []
    for name, mask in masks.items():
        alone, without = (
            results.predictions[name, "alone"],
            results.predictions.get((name, "without"), evaluator.guess),
        )
        sharing = [other for other, theirs in masks.items() if other != name and (theirs & mask).any()]
        rows.append(
            {"set": name, "features": int(mask.sum()), "metric": evaluator.metric}
            | _ends("alone", evaluator.score(alone))
            | {"without": evaluator.score(without)["value"]}
            | _ends("lost", evaluator.lost(without))
            | {"gini": gini[mask[gini.index]].sum(), "overlaps": " | ".join(sharing)}
        )
    table = pd.DataFrame(rows)
    return table.sort_values("alone", ascending=evaluator.metric != "uar", kind="stable", ignore_index=True)


def _ends(name: str, figure: Mapping[str, Any]) -> dict[str, float]:
    keys = {name: "value", f"{name}_low": "low", f"{name}_high": "high"}
    return {column: np.nan if figure[key] is None else figure[key] for column, key in keys.items()}
