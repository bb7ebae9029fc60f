"""The starters' judgements of the transcripts, as one more feature of every segment."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from nadakata.acoustic.settings import Meaning
from nadakata.core.clip import ClipFeatures, segments_of
from nadakata.extraction.batches import Clips, embed_texts, in_batches
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import FeatureSpec
from nadakata.starters.starter import Starter

_JUDGED_AT_ONCE = 1000


def with_starters(clips: Clips, starters: Sequence[Starter], plan: Plan) -> Clips:
    """The clips with each starter's log-odds, which are NaN where it does not cover the language."""
    with closing(clips):
        for batch in in_batches(clips, _JUDGED_AT_ONCE):
            segments = segments_of(batch)[0]
            for starter in starters:
                segments = list(_judged(segments, starter, plan))
            judged = iter(segments)
            for clip in batch:
                own = tuple(islice(judged, len(clip.segments) or 1))
                yield replace(clip, segments=own) if clip.segments else own[0]


def _judged(clips: Sequence[ClipFeatures], starter: Starter, plan: Plan) -> Iterator[ClipFeatures]:
    from nadakata.starters.routing import judge  # It loads the stemmers and num2words.

    def embed(meaning: Meaning, texts: Sequence[str]) -> np.ndarray:
        vectors = embed_texts(list(dict.fromkeys(texts)), FeatureSpec(meaning), plan)
        return np.stack([vectors[text] for text in texts])

    spoken = [clip.transcript for clip in clips if clip.transcript and clip.has_words]
    judgements = iter(judge(starter, spoken, plan.networks, plan.checkpoints, plan.cache, embed))
    for clip in clips:
        if clip.transcript and clip.has_words:
            found, said = next(judgements), clip.transcript
            if found.log_odds is None:
                said = replace(said, language=said.language or found.language)
            log_odds = np.array([np.nan if found.log_odds is None else found.log_odds], np.float32)
            clip = replace(
                clip,
                transcript=said,
                features={**clip.features, starter.key: log_odds},
                attributions={**clip.attributions, starter.key: dict(found.attributions)},
                kinds={**clip.kinds, starter.key: found.kinds},
            )
        yield clip
