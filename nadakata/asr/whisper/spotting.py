"""Keyword spotting over windows that have been transcribed, in this run or an earlier one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from nadakata.asr.recognizer import AsrRequest, Written
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.keywords import keyword_hits, open_trials
from nadakata.asr.whisper.merging import Frames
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

    def with_hits(pair: tuple[int, Frames]) -> Segment:
        at, output = pair
        hits = keyword_hits(engine.tree(output, tail), engine.vocabulary, segments[at], *trials[at])
        return replace(segments[at], keyword_hits=hits)

    if trials:  # Each inference thread might otherwise load one of its own.
        _ = engine.decoder
    outputs = engine.outputs([requests[at] for at in trials], tail)
    spotted = engine.threads.map(with_hits, list(zip(trials, outputs, strict=True)))
    for at, segment in zip(trials, spotted, strict=True):
        segments[at] = segment

    # A part that filled a gap lies within another, and its words count for that one too.
    words = [[word for one in own for word in one.segment.words] for own in written for _ in own]
    gaps = list[tuple[int, AsrRequest]]()
    for at, request in requests.items():
        is_inside = any(
            pairs[o][0] is pairs[at][0] and _holds(requests[o], request) for o in requests if o < at
        )
        gaps += [] if is_inside else [(at, gap) for gap in omitted(request, words[at])]
    if gaps:
        asked = [gap for _, gap in gaps]
        added = spot_keywords(engine, tail, transcribe, asked, transcribe(asked), keywords)
        for (at, _), found in zip(gaps, added, strict=True):
            segments[at] = joined([segments[at], *(one for one in found if one.words)])
    remaining = iter(segments)
    return [list(islice(remaining, len(own))) for own in written]


def _holds(outer: AsrRequest, inner: AsrRequest) -> bool:
    return (
        outer.audio.start <= (max(inner.earliest, inner.audio.start) + inner.audio.end) / 2 < outer.audio.end
    )
