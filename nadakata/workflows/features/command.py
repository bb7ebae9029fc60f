"""Measure recordings: a row for each, and a column a feature."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal, Unpack, overload

import pandas as pd

from nadakata.core.errors import UsageError, log
from nadakata.core.options import Keywords
from nadakata.core.row import Row
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import PROSODY, ExtractionRequest, FeatureSpec
from nadakata.io.options import read_options
from nadakata.io.results.journal import Outcome
from nadakata.io.results.tables import check_output
from nadakata.io.tables.manifest import Inputs, read_inputs
from nadakata.text import sets as text_sets
from nadakata.workflows.features.sets import EXTRACTORS, Table, as_vector, read_extractor, read_preparation
from nadakata.workflows.features.table import FeatureTable, Wanted, as_outcome
from nadakata.workflows.listing import named_index
from nadakata.workflows.streaming.batches import Batches, deliver
from nadakata.workflows.streaming.job import finishing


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
    """Each of `sets` is a name, or settings as in a recipe. Frames come as their mean and deviation.

    What cannot be measured is NaN. An `error` column is added if a row fails. With `stream`, the table stays
    on disk and comes in batches.
    """
    settings, wanted = read_options(options), _read_sets(sets, prepare)
    manifest = read_inputs(inputs, settings.sheet, out=out)
    if out is not None:
        check_output(out, rows=len(manifest))
    request = ExtractionRequest(
        transcript=any(isinstance(one, str) for one in wanted),
        features=frozenset(one for one in wanted if isinstance(one, FeatureSpec)),
    )
    extractor = Extractor.for_command(settings)

    def work(rows: Sequence[Row]) -> Generator[list[Outcome], None, None]:
        with closing(extract_rows(extractor, rows, request, show=settings.progress)) as clips:
            yield from ([as_outcome(clip, wanted)] for clip in clips)

    models = [measure.model or "" for measure in request.features]
    families = {measure.family for measure in request.features}
    with finishing(manifest, work, settings, out=out, asked=("features", wanted), models=models) as finished:
        table = FeatureTable(wanted, finished)
        if PROSODY.family in families and (voiceless := sum(one.cells["voiceless"] for one in finished)):
            log.warning(
                f"No voice was found in {voiceless:,} of {len(manifest):,} rows, so their prosody is missing."
            )
        batches = Batches(finished, table, len(table.columns))
        return deliver(batches, out, stream=stream, index=named_index(inputs))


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
