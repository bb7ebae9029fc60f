"""Measure recordings: a row for each, and a column a feature."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nadakata.core.clip import Clip
from nadakata.core.errors import UsageError
from nadakata.core.transcript import Transcript
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import Measure, Needs
from nadakata.io.results.tables import check_output, write_table
from nadakata.io.sheets.manifest import Inputs, read_inputs
from nadakata.text import sets as text_sets
from nadakata.workflows.features.sets import (
    EXTRACTORS,
    Table,
    as_vector,
    measure_table,
    read_extractor,
    read_preparation,
)
from nadakata.workflows.keywords import read_options
from nadakata.workflows.listing import listing

# A table has a cell for every zero too, so it holds only the commonest n-grams.
_MOST_NGRAMS = 2000


def features(
    inputs: Inputs,
    sets: Table | Sequence[Table] = (),
    *,
    out: str | Path | None = None,
    prepare: Table | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each of `sets` is a name, or settings as in a recipe. Frames come as their mean and deviation.

    What cannot be measured is NaN. An `error` column is added if a row fails.
    """
    settings, preparation, ngram_sets = read_options(options), read_preparation(prepare), list(text_sets.SETS)
    wanted = [
        one
        if isinstance(one, str) and one in ngram_sets
        else Measure(as_vector(read_extractor(one, ngram_sets)), preparation)
        for one in ([sets] if isinstance(sets, str | Mapping) else sets)
    ]
    if not wanted:
        raise UsageError(
            f"Name a feature set with --set. Choose from: {', '.join([*EXTRACTORS, *ngram_sets])}."
        )
    if out is not None:
        check_output(out)
    manifest = read_inputs(inputs, settings, out=out)
    needs = Needs(
        transcript=any(isinstance(one, str) for one in wanted),
        features=frozenset(one for one in wanted if isinstance(one, Measure)),
    )
    clips = list(extract(manifest.rows, needs, settings))
    results = _side_by_side(wanted, clips)
    if any(clip.error for clip in clips):
        results = results.assign(error=pd.Series([clip.error for clip in clips], dtype=object))
    table = listing(manifest, results, list(range(len(clips))))
    if out is not None:
        write_table(table, out)
    return table


def _side_by_side(wanted: Sequence[str | Measure], clips: Sequence[Clip]) -> pd.DataFrame:
    """A column that sets share comes once. A set given again with other settings ends in `#2`."""
    tables, seen = [], dict[str, list[Measure]]()
    for one in wanted:
        if isinstance(one, str):
            tables.append(_ngrams(one, clips))
            continue
        if one not in (kin := seen.setdefault(one.family, [])):
            kin.append(one)
        table, number = measure_table(one, clips), kin.index(one) + 1
        tables.append(table.add_suffix(f"#{number}") if number > 1 else table)
    results = pd.concat(tables, axis=1)
    return results.loc[:, ~results.columns.duplicated()]


def _ngrams(name: str, clips: Sequence[Clip]) -> pd.DataFrame:
    from nadakata.text.ngrams import NgramFeatures

    ngrams = NgramFeatures(**text_sets.SETS[name], max_features=_MOST_NGRAMS)
    values = ngrams.fit_transform([clip.transcript or Transcript("") for clip in clips]).toarray()
    values[[clip.transcript is None for clip in clips]] = np.nan
    return pd.DataFrame(values, columns=[f"{name}:{term}" for term in ngrams.get_feature_names_out()])
