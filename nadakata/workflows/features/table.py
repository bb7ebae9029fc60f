"""The table that `features` gives: every set's columns, side by side."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.transcript import Transcript
from nadakata.extraction.request import FeatureSpec
from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import rows_a_part
from nadakata.io.tables.manifest import Manifest
from nadakata.text import sets as text_sets
from nadakata.workflows.features.sets import as_numbers, column_names
from nadakata.workflows.listing import listing
from nadakata.workflows.streaming.job import Finished

# A measure, or the name of a set of n-grams.
Wanted = Sequence[FeatureSpec | str]

# A table has a cell for every zero too, so it holds only the commonest n-grams.
_MOST_NGRAMS = 2000


def as_outcome(clip: ClipFeatures, wanted: Wanted) -> Outcome:
    """N-grams wait for all the rows' words."""
    arrays = [clip.features.get(one.key) if isinstance(one, FeatureSpec) else None for one in wanted]
    numbers = [
        as_numbers(one, array).astype(np.float32).tobytes()
        for one, array in zip(wanted, arrays, strict=True)
        if isinstance(one, FeatureSpec) and array is not None
    ]
    said = clip.transcript if any(isinstance(one, str) for one in wanted) else None
    shapes = [None if array is None else array.shape for array in arrays]
    voiceless = any(
        array is not None
        and isinstance(one, FeatureSpec)
        and one.family == "prosody"
        and np.isnan(array).all()
        for one, array in zip(wanted, arrays, strict=True)
    )
    cells = {"said": said and [said.text, said.language], "shapes": shapes, "voiceless": voiceless}
    return Outcome(cells, clip.error, b"".join(numbers))


class FeatureTable:
    """A column that sets share comes once. A set given again with other settings ends in `#2`."""

    def __init__(self, wanted: Wanted, finished: Finished) -> None:
        self._has_errors = bool(len(finished.failed_places))
        self._ngrams = {
            at: _fit_ngrams(name, finished) for at, name in enumerate(wanted) if isinstance(name, str)
        }
        self._places: list[slice] = []
        names: list[str] = []
        families = defaultdict[str, list[FeatureSpec]](list)
        for at, one in enumerate(wanted):
            if isinstance(one, str):
                own = [f"{one}:{term}" for term in self._ngrams[at].get_feature_names_out()]
            else:
                if one not in (kin := families[one.family]):
                    kin.append(one)
                suffix = f"#{kin.index(one) + 1}" if kin.index(one) else ""
                own = [name + suffix for name in column_names(one, _shape(at, finished))]
            self._places.append(slice(len(names), len(names) + len(own)))
            names += own
        self.columns = pd.Index(names)

    def __call__(self, manifest: Manifest, outcomes: list[Outcome]) -> pd.DataFrame:
        values = np.full((len(outcomes), len(self.columns)), np.nan, np.float32)
        for row, outcome in zip(values, outcomes, strict=True):
            numbers = np.frombuffer(outcome.numbers, np.float32)
            for places in compress(self._places, outcome.cells["shapes"]):
                own = row[places]
                own[:], numbers = numbers[: len(own)], numbers[len(own) :]
        spoken = [place for place, outcome in enumerate(outcomes) if outcome.cells["said"]]
        for at, ngrams in self._ngrams.items() if spoken else ():
            counted = ngrams.transform(_transcripts(outcomes[place] for place in spoken))
            values[spoken, self._places[at]] = counted.toarray()
        results = pd.DataFrame(values, columns=self.columns, copy=False).loc[:, ~self.columns.duplicated()]
        if self._has_errors:
            results = results.assign(error=pd.Series([outcome.error for outcome in outcomes], dtype=object))
        return listing(manifest, results, list(range(len(outcomes))))


def _shape(place: int, outcomes: Iterable[Outcome]) -> tuple[int, ...]:
    shapes = (outcome.cells["shapes"][place] for outcome in outcomes)
    return tuple(next(filter(None, shapes), (0,)))


def _fit_ngrams(name: str, finished: Finished) -> Any:
    from nadakata.text.ngrams import NgramFeatures

    ngrams = NgramFeatures(**text_sets.SETS[name], max_features=_MOST_NGRAMS)
    return ngrams.fit_in_batches(_transcripts(outcomes) for _, outcomes in finished.parts(rows_a_part(1)))


def _transcripts(outcomes: Iterable[Outcome]) -> list[Transcript]:
    return [Transcript(*(outcome.cells["said"] or [""])) for outcome in outcomes]
