"""Measure recordings: a row for each, and a column a feature."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nadakata.acoustic import prosody_sets
from nadakata.core.clip import Clip
from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.transcript import Transcript
from nadakata.extraction.columns import feature_names
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import PROSODY, VOICE, Needs
from nadakata.io.manifest import Inputs, read_inputs
from nadakata.io.tables import check_output, write_table
from nadakata.text import sets as text_sets
from nadakata.workflows.keywords import read_options
from nadakata.workflows.listing import listing

_EXTRACTORS = dict.fromkeys(prosody_sets.SETS, "prosody") | {"voice": "voice"}
_KNOWN = [*_EXTRACTORS, *text_sets.SETS]
# A table has a cell for every zero too, so it holds only the commonest n-grams.
_MOST_NGRAMS = 2000


def features(
    inputs: Inputs, sets: str | Sequence[str] = (), *, out: str | Path | None = None, **options: Any
) -> pd.DataFrame:
    """What cannot be measured is NaN. An `error` column is added if a row fails."""
    settings = read_options(options)
    names = list(dict.fromkeys([sets] if isinstance(sets, str) else sets))
    if not names:
        raise UsageError(f"Name a feature set with --set. Choose from: {', '.join(_KNOWN)}.")
    for name in names:
        if name not in _KNOWN:
            raise unknown_choice("feature set", name, _KNOWN)
    if out is not None:
        check_output(out)
    manifest = read_inputs(inputs, settings, out=out)
    needs = Needs(
        transcript=any(name in text_sets.SETS for name in names),
        features=frozenset(VOICE if name == "voice" else PROSODY for name in names if name in _EXTRACTORS),
    )
    clips = list(extract(manifest.rows, needs, settings))
    results = pd.concat(
        [(_measures if name in _EXTRACTORS else _ngrams)(name, clips) for name in names], axis=1
    )
    results = results.loc[:, ~results.columns.duplicated()]
    if any(clip.error for clip in clips):
        results = results.assign(error=pd.Series([clip.error for clip in clips], dtype=object))
    table = listing(manifest, results, list(range(len(clips))))
    if out is not None:
        write_table(table, out)
    return table


def _measures(name: str, clips: Sequence[Clip]) -> pd.DataFrame:
    extractor = _EXTRACTORS[name]
    shape = next((clip.features[extractor].shape for clip in clips if clip.features), (0, 0, 0))
    columns = feature_names((VOICE if name == "voice" else PROSODY).extractor, shape)
    values = np.full((len(clips), len(columns)), np.nan, np.float32)
    for row, clip in zip(values, clips, strict=True):
        if clip.features:
            row[:] = clip.features[extractor].ravel()
    table = pd.DataFrame(values, columns=columns, copy=False)
    return table[list(prosody_sets.SETS[name])] if extractor == "prosody" else table


def _ngrams(name: str, clips: Sequence[Clip]) -> pd.DataFrame:
    from nadakata.text.ngrams import NgramFeatures

    ngrams = NgramFeatures(**text_sets.SETS[name], max_features=_MOST_NGRAMS)
    values = ngrams.fit_transform([clip.transcript or Transcript("") for clip in clips]).toarray()
    values[[clip.transcript is None for clip in clips]] = np.nan
    return pd.DataFrame(values, columns=[f"{name}:{term}" for term in ngrams.get_feature_names_out()])
