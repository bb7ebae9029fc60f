"""Agitation in a starter's predictions: all that a model of words says of how they were spoken."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nadakata.acoustic.agitation import agitation
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import LATER_SHARE, Extractor
from nadakata.extraction.request import PROSODY, ExtractionRequest
from nadakata.model.prediction import Prediction


class AgitationMeter:
    """Sets each segment's voice against the rest of its channel or speaker.

    It serves one batch of rows, and measures a segment once however many models have it.
    """

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._prosody: dict[Span | None, np.ndarray | None] = {None: None}

    def add_to(self, predictions: Sequence[Prediction], clips: Sequence[ClipFeatures]) -> list[Prediction]:
        """The predictions, with the agitation of those that have several segments."""
        spans = (one.span for clip in clips if len(clip.segments) > 1 for one in clip.segments)
        if new := [span for span in dict.fromkeys(spans) if span not in self._prosody]:
            request = ExtractionRequest(features=frozenset({PROSODY}))
            measured = self._extractor.extract([Row(span) for span in new], request, share=LATER_SHARE)
            self._prosody |= zip(new, (clip.features.get(PROSODY.key) for clip in measured), strict=True)
        return [
            self._agitated(one, clip) if len(clip.segments) > 1 else one
            for one, clip in zip(predictions, clips, strict=True)
        ]

    def _agitated(self, prediction: Prediction, clip: ClipFeatures) -> Prediction:
        voices: dict[tuple[int | None, int | None], dict[int, np.ndarray]] = {}
        for index, (one, part) in enumerate(zip(prediction.segments, clip.segments, strict=True)):
            if part.span and (prosody := self._prosody[part.span]) is not None:
                voices.setdefault((part.span.channel, one.speaker), {})[index] = prosody
        levels = np.full(len(clip.segments), np.nan)
        for own in voices.values():
            levels[list(own)] = agitation(np.stack(list(own.values()))).round(2)
        agitated = prediction.with_segments(
            replace(one, agitation=None if np.isnan(level) else level)
            for one, level in zip(prediction.segments, levels.tolist(), strict=True)
        )
        return replace(agitated, agitation=agitated.worst.agitation if agitated.worst else None)
