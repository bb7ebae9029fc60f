"""Keyword spotting over windows that have been transcribed, in this run or an earlier one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from torch import Tensor

from nadakata.asr.recognizer import AsrRequest, Written
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.keywords import keyword_hits, open_trials
from nadakata.asr.whisper.omissions import joined, omitted
from nadakata.core.transcript import Keyword, Segment


def spot_keywords(
    engine: WhisperEngine,
    tail: SilenceTail | None,
    transcribe: Callable[[Sequence[AsrRequest]], list[list[Written]]],
    windows: Sequence[AsrRequest],
    written: Sequence[list[Written]],
    keywords: Sequence[Keyword],
) -> list[list[Segment]]:
    """The segments of each window, with their keyword hits.

    Spotting must see every word, so the speech that was passed over is transcribed by itself and added.
    """
    pairs = [(window, one) for window, own in zip(windows, written, strict=True) for one in own]
    segments = [one.segment for _, one in pairs]
    requests, trials = {}, {}
    for at, (window, (segment, decoding)) in enumerate(pairs):
        if decoding and segment.words and (language := segment.language):
            prior = language if decoding.place.depth else None
            requests[at] = replace(window.part(decoding.place), languages=(language,), prior_language=prior)
            if own := open_trials(engine.vocabulary, decoding, language, keywords):
                trials[at] = decoding.tokens, own

    def with_hits(pair: tuple[int, Tensor]) -> Segment:
        at, output = pair
        hits = keyword_hits(engine.tree(output, tail), engine.vocabulary, segments[at], *trials[at])
        return replace(segments[at], keyword_hits=hits)

    if trials:  # Loading takes the inference threads, so one of them would wait for itself.
        _ = engine.decoder
    outputs = engine.outputs([requests[at] for at in trials], tail)
    spotted = engine.threads.map(with_hits, list(zip(trials, outputs, strict=True)))
    for at, segment in zip(trials, spotted, strict=True):
        segments[at] = segment

    if gaps := [(at, gap) for at, one in requests.items() for gap in omitted(one, segments[at].words)]:
        asked = [gap for _, gap in gaps]
        added = spot_keywords(engine, tail, transcribe, asked, transcribe(asked), keywords)
        for (at, _), found in zip(gaps, added, strict=True):
            segments[at] = joined([segments[at], *(one for one in found if one.words)])
    remaining = iter(segments)
    return [list(islice(remaining, len(own))) for own in written]
