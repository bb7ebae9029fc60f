"""Finding the rows that are too long to score whole, and cutting them up."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, log
from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Transcript
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.segments import cut_at_pauses, cut_at_sentences, share_words
from nadakata.extraction.workload import stated_length_of
from nadakata.io.audio.content import content_key
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.recipes.hearing.timed_words import extract_timed
from nadakata.training.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class Cut:
    """`whole` is what is known of the row. A piece has its transcript if the cutting gave one."""

    whole: ClipFeatures
    pieces: Sequence[tuple[Span, Transcript | None]] = ()


def may_be_long(seconds: float, channels: int, cutting: Segmentation) -> bool:
    return seconds > cutting.longest or (cutting.by_side and channels > 1)


def cut_long_rows(
    rows: Mapping[int, Row],
    needs: ExtractionRequest,
    cutting: Segmentation,
    options: Options,
    asr: Checkpoint | None,
    *,
    by_words: bool,
) -> dict[int, Cut]:
    """By place. With `by_words`, a recording is transcribed whole, which is more exact, and then cut."""
    long = {place: row for place, row in rows.items() if may_be_long(*stated_length_of(row), cutting)}
    to_time = {place: row for place, row in long.items() if needs.transcript and (by_words or row.text)}
    words = replace(needs, features=frozenset(), word_times=True)
    timed = dict(
        zip(to_time, extract_timed(list(to_time.values()), words, options, asr, align=True), strict=True)
    )
    cache = Cache(options.cache)

    def cut(place: int) -> Cut:
        span, heard = long[place].span, timed.get(place)
        if heard and heard.error:
            return Cut(heard)
        if by_words and heard and heard.transcript:
            end = span.start + heard.duration
            return Cut(heard, cut_at_sentences(span, heard.transcript, cutting.seconds, end))
        try:
            pauses = cut_at_pauses(span, cutting.seconds, cache)
            whole = heard or ClipFeatures(
                None, {}, content_key(span), pauses.duration, tuple(pauses.warnings)
            )
        except ClipError as error:
            return Cut(ClipFeatures(error=str(error)))
        spans = [Span(span.source, *stretch) for stretch in pauses.segments]
        if spans and whole.transcript and whole.transcript.segments:
            return Cut(whole, list(zip(spans, share_words(whole.transcript, spans), strict=True)))
        return Cut(whole, [(span, None) for span in spans])

    with ThreadPoolExecutor(count_cores(options.machine.cores)) as threads:
        cuts = dict(zip(long, threads.map(cut, long), strict=True))
    kept = {place: one for place, one in cuts.items() if one.whole.error or _is_long(one, cutting)}
    for place in kept.keys() - timed.keys():
        for warning in kept[place].whole.warnings:
            log.warning(warning)
    return kept


def _is_long(cut: Cut, cutting: Segmentation) -> bool:
    """A header can be wrong, and two channels often hold the same speech."""
    sides = {span.channel for span, _ in cut.pieces}
    return bool(sides) and (cut.whole.duration > cutting.longest or (cutting.by_side and len(sides) > 1))
