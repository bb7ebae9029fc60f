"""`nadakata features`: a table with a row for each recording and a column for each feature."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Unpack, overload

import numpy as np
import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError, log
from nadakata.core.options import Keywords
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.agents import with_agent_voices
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows, first_pass
from nadakata.extraction.request import PROSODY, ExtractionRequest, FeatureSpec
from nadakata.io.options import read_options
from nadakata.io.results.journal import RowResult
from nadakata.io.results.tables import check_output, rows_per_batch
from nadakata.io.tables.manifest import Inputs, Manifest, read_inputs
from nadakata.recipes.feature_sets import (
    EXTRACTORS,
    Table,
    as_numbers,
    as_vector,
    column_names,
    read_extractor,
    read_preparation,
)
from nadakata.text import sets as text_sets
from nadakata.workflows.jobs import Batches, FinishedJob, deliver, run_job
from nadakata.workflows.tables import listing, named_index

# Each is a feature spec, or the name of a set of n-grams.
Wanted = Sequence[FeatureSpec | str]

# A table has a cell for every zero too, so it holds only the commonest n-grams.
_MOST_NGRAMS = 2000


@overload
def features(
    inputs: Inputs,
    sets: Table | Sequence[Table] = (),
    *,
    out: str | Path | None = None,
    prepare: Table | None = None,
    stream: Literal[False] = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame: ...
@overload
def features(
    inputs: Inputs,
    sets: Table | Sequence[Table] = (),
    *,
    out: str | Path | None = None,
    prepare: Table | None = None,
    stream: Literal[True],
    **options: Unpack[Keywords],
) -> Batches: ...
def features(
    inputs: Inputs,
    sets: Table | Sequence[Table] = (),
    *,
    out: str | Path | None = None,
    prepare: Table | None = None,
    stream: bool = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame | Batches:
    """Extract features, into a table with a row for each input row.

    Each of `sets` is a name, or settings as in a recipe. Frames come as their mean and deviation. What cannot
    be measured is NaN. An `error` column is added if a row fails. With `stream`, the table stays on disk and
    comes in batches.
    """
    settings, wanted = read_options(options), _read_sets(sets, prepare)
    manifest = read_inputs(inputs, settings.sheet, out=out)
    if out is not None:
        check_output(out, rows=len(manifest))
    request = ExtractionRequest(
        transcript=any(isinstance(one, str) for one in wanted),
        features=frozenset(one for one in wanted if isinstance(one, FeatureSpec)),
    ).of_side(settings.side)
    extractor = Extractor.for_command(settings)
    if settings.sheet.agent_column:
        extract = first_pass(extractor, show=settings.progress)
        manifest = replace(manifest, rows=with_agent_voices(manifest.rows, extract, request))

    def work(rows: Sequence[Row]) -> Generator[list[RowResult], None, None]:
        with closing(extract_rows(extractor, rows, request, show=settings.progress)) as clips:
            yield from ([_row_result(clip, wanted)] for clip in clips)

    models = [spec.model or "" for spec in request.features]
    families = {spec.family for spec in request.features}
    with run_job(manifest, work, settings, out=out, asked=("features", wanted), models=models) as finished:
        table = FeatureTable(wanted, finished)
        if PROSODY.family in families and (voiceless := sum(one.cells["voiceless"] for one in finished)):
            log.warning(
                f"No voice was found in {voiceless:,} of {len(manifest):,} rows, so their prosody is missing."
            )
        batches = Batches(finished, table, len(table.columns))
        return deliver(batches, out, stream=stream, index=named_index(inputs, len(manifest)))


def _read_sets(sets: Table | Sequence[Table], prepare: Table | None) -> Wanted:
    preparation, ngram_sets = read_preparation(prepare), list(text_sets.SETS)
    wanted = [
        one
        if isinstance(one, str) and one in ngram_sets
        else FeatureSpec(as_vector(read_extractor(one, ngram_sets)), preparation)
        for one in ([sets] if isinstance(sets, str | Mapping) else sets)
    ]
    if not wanted:
        raise UsageError(
            f"Name a feature set with --set. Choose from: {', '.join([*EXTRACTORS, *ngram_sets])}."
        )
    return wanted


def _row_result(clip: ClipFeatures, wanted: Wanted) -> RowResult:
    """A clip's numbers for the journal. N-grams wait for all the rows' words."""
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
    return RowResult(cells, clip.error, b"".join(numbers))


class FeatureTable:
    """Lays out a job's results with every set's columns side by side.

    A column that sets share comes once. A set given again with other settings ends in `#2`.
    """

    def __init__(self, wanted: Wanted, finished: FinishedJob) -> None:
        self._has_errors = bool(len(finished.failed_indices))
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

    def __call__(self, manifest: Manifest, row_results: list[RowResult]) -> pd.DataFrame:
        values = np.full((len(row_results), len(self.columns)), np.nan, np.float32)
        for row, result in zip(values, row_results, strict=True):
            numbers = np.frombuffer(result.numbers, np.float32)
            for indices in compress(self._places, result.cells["shapes"]):
                own = row[indices]
                own[:], numbers = numbers[: len(own)], numbers[len(own) :]
        spoken = [index for index, result in enumerate(row_results) if result.cells["said"]]
        for at, ngrams in self._ngrams.items() if spoken else ():
            counted = ngrams.transform(_transcripts(row_results[index] for index in spoken))
            values[spoken, self._places[at]] = counted.toarray()
        results = pd.DataFrame(values, columns=self.columns, copy=False).loc[:, ~self.columns.duplicated()]
        if self._has_errors:
            results = results.assign(error=pd.Series([result.error for result in row_results], dtype=object))
        return listing(manifest, results, list(range(len(row_results))))


def _shape(index: int, row_results: Iterable[RowResult]) -> tuple[int, ...]:
    shapes = (result.cells["shapes"][index] for result in row_results)
    return tuple(next(filter(None, shapes), (0,)))


def _fit_ngrams(name: str, finished: FinishedJob) -> Any:
    from nadakata.text.ngrams import NgramFeatures

    ngrams = NgramFeatures(**text_sets.SETS[name], max_features=_MOST_NGRAMS)
    return ngrams.fit_in_batches(
        _transcripts(row_results) for _, row_results in finished.parts(rows_per_batch(1))
    )


def _transcripts(row_results: Iterable[RowResult]) -> list[Transcript]:
    return [Transcript(*(result.cells["said"] or [""])) for result in row_results]
