"""N-grams as a branch's features, with their effects credited to the words as they were written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nadakata.core.clip import Clip
from nadakata.heads.scorers import Matrix
from nadakata.recipes.features.protocol import Effects
from nadakata.text.counts import Counts
from nadakata.text.ngrams import NgramFeatures


class WordFeatures:
    def __init__(self, ngrams: NgramFeatures) -> None:
        self._ngrams = ngrams

    @property
    def width(self) -> int:
        return len(self._ngrams.terms_)

    def prepare(self, clips: Sequence[Clip]) -> Counts:
        return self._ngrams.count([clip.transcript for clip in clips])

    def fit(self, prepared: Counts) -> None:
        self._ngrams.fit(prepared)

    def transform(self, prepared: Counts) -> Matrix:
        return self._ngrams.transform(prepared)

    def name_effects(self, clip: Clip, columns: np.ndarray, effects: np.ndarray) -> Effects:
        """An n-gram's effect is shared among the words that hold it. One that is absent has no name."""
        sources = self._ngrams.sources(clip.transcript)
        totals: Effects = defaultdict(float)
        for column, effect in zip(columns.tolist(), effects.tolist(), strict=True):
            for word in (words := sources.get(column, [])):
                totals[word] += effect / len(words)
        return {f'"{word}"': total for word, total in totals.items()}

    def state(self) -> dict[str, Any]:
        return self._ngrams.state()

    def load_state(self, state: Mapping[str, Any]) -> None:
        self._ngrams.load_state(state)
