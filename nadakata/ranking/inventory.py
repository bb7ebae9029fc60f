"""The features of a ranking: each once, however many sets hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nadakata.ranking.own_columns import CONSTANT, EMPTY
from nadakata.ranking.sources import Category, Numbers, Source, Terms

Kind = Literal["measure", "term", "column"]
OWN_SET = "columns"


class Feature(NamedTuple):
    """`set` is the first that holds it. `levels` are a category's values."""

    name: str
    set: str
    meaning: str
    kind: Kind
    levels: Sequence[str] = ()


@dataclass
class FeatureSet:
    family: str
    members: list[int]


class Inventory:
    """`features` are in the order of `sources`. `left_out` ends a sentence about each that is not ranked."""

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self.features: list[Feature] = []
        self.sets: dict[str, FeatureSet] = {}
        self.left_out: dict[str, str] = {}
        self._names: set[str] = set()
        self._measured: dict[tuple[str, str], int] = {}

    def add_measures(
        self,
        name: str,
        family: str,
        origin: str,
        values: NDArray,
        columns: Sequence[str],
        meanings: Sequence[str],
    ) -> None:
        """Sets of one `origin` share the columns that have one name."""
        if np.isnan(values).all():
            self.left_out[name] = "could be measured in no row"
            return
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        new = []
        for place, column in enumerate(columns):
            if not lowest[place] < highest[place]:
                self.left_out[column] = EMPTY if np.isnan(lowest[place]) else CONSTANT
            elif (origin, column) not in self._measured:
                self._measured[origin, column] = self._add(Feature(column, name, meanings[place], "measure"))
                new.append(place)
        if new:
            self.sources.append(Numbers(values[:, new]))
        places = (self._measured.get((origin, column)) for column in columns)
        self._extend(name, family, (place for place in places if place is not None))

    def add_terms(self, name: str, family: str, source: Terms, *, characters: bool) -> None:
        if len(source.terms):
            self.sources.append(source)
        # A space at the edge of a word would be lost in a sheet.
        terms = (term.replace(" ", "_") if characters else term for term in source.terms)
        kind = "the letters " if characters else ""
        features = (Feature(f"{name}:{term}", name, f"{kind}“{term}”", "term") for term in terms)
        self._extend(name, family, map(self._add, features))

    def add_column(self, header: str, source: Numbers | Category) -> None:
        self.sources.append(source)
        levels = source.levels if isinstance(source, Category) else ()
        self._extend(OWN_SET, OWN_SET, [self._add(Feature(header, OWN_SET, header, "column", levels))])

    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """Each set's features, and then each family's, since sets of one family stand in for each other."""
        masks = {name: np.isin(np.arange(len(self.features)), own.members) for name, own in self.sets.items()}
        for family in dict.fromkeys(own.family for own in self.sets.values()):
            mask = np.any([masks[name] for name, own in self.sets.items() if own.family == family], axis=0)
            if not (mask.all() or any((mask == other).all() for other in masks.values())):
                masks[f"all {family} sets"] = mask
        return masks

    def _add(self, feature: Feature) -> int:
        while feature.name in self._names:
            feature = feature._replace(name=f"{feature.set}:{feature.name}")
        self._names.add(feature.name)
        self.features.append(feature)
        return len(self.features) - 1

    def _extend(self, name: str, family: str, members: Iterable[int]) -> None:
        if places := list(members):
            self.sets.setdefault(name, FeatureSet(family, [])).members.extend(places)
        else:
            self.left_out[name] = "has nothing that varies and is found in two rows"
