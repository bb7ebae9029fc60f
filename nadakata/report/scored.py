"""All that `score` knows of its rows. The tables and the review page are views of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row, Span
from nadakata.core.target import Target
from nadakata.io.tables.manifest import Manifest
from nadakata.model.model import Model
from nadakata.model.prediction import Prediction


@dataclass(frozen=True, eq=False)
class ScoredSegment:
    """A short row whole, or a piece of a long one. `span` is None for a text.

    `score` is the probability of `ScoredRows.target.positive`, or without one that of the `predicted` class, or the
    predicted number. `attributions` are by phrase, a written word being in double quotes; those above zero raise
    `score`. `agitation` is in deviations from the rest of the recording.
    """

    span: Span | None
    clip: ClipFeatures
    predicted: str | float | None
    score: float | None
    reasons: str | None
    attributions: Mapping[str, float]
    agitation: float | None = None


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """`results` holds our columns alone, a row a row.

    `predicted` may also be "unsure" or "not covered". A row that failed has no stretches. A long row has
    `worst_start`, `worst_end` and `worst_channel` in `results`. `target.positive` is the class that counts as
    flagged, if the user or the classes' names tell.
    """

    manifest: Manifest
    target: Target
    branches: Sequence[str]
    model_name: str
    results: pd.DataFrame
    segments: Sequence[Sequence[ScoredSegment]]


def scored_segments(row: Row, prediction: Prediction, model: Model) -> list[ScoredSegment]:
    """The segments of a row's prediction, as the review page shows them."""
    target, stretches = model.target, []
    for one in prediction.segments:
        span, seconds = row.span, (one.end or 0) - (one.start or 0)
        if span and prediction.is_long:
            span = replace(span, channel=one.channel, start=one.start or 0.0, end=one.end)
        if target.classes:
            score = one.probabilities.get(target.positive or one.likeliest or "")
            rises = target.positive in (None, one.likeliest)
        else:
            score = None if one.predicted is None else float(one.predicted)
            rises = score is not None and score >= model.predictor.priors[0]
        attributions = {
            phrase: attribution if rises else -attribution for phrase, attribution in one.attributions.items()
        }
        clip = ClipFeatures(one.transcript, duration=seconds, warnings=prediction.warnings, span=span)
        stretches.append(
            ScoredSegment(span, clip, one.predicted, score, one.reasons, attributions, one.agitation)
        )
    return stretches
