"""The extractor: rows in, features out. Every pretrained network is run through it."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Self

from nadakata.core.clip import ClipFeatures
from nadakata.core.options import AsrOptions, Options
from nadakata.core.row import Row, Span
from nadakata.extraction.alignment import MISFIT, Reference, locate_words, with_warning
from nadakata.extraction.batch_progress import OnAudio
from nadakata.extraction.batches import Clips, extract_here
from nadakata.extraction.by_speaker import narrow_to_side, split_by_speaker
from nadakata.extraction.conversation import with_conversation
from nadakata.extraction.distributed import extract_on
from nadakata.extraction.long_calls import PauseCuts, SplitRow, cut_at_pauses, split_row
from nadakata.extraction.placement import pool_for, pool_without_networks
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import CONVERSATION, ExtractionRequest, shared_request
from nadakata.extraction.starter_scores import with_starters
from nadakata.extraction.workload import StatedLength, in_groups, stated_length_of
from nadakata.io.cache import Cache
from nadakata.pretrained.networks import Networks, resident_networks
from nadakata.pretrained.pinned import Checkpoints
from nadakata.starters.starter import Starter
from nadakata.workers.pool import Listener

# A row can take several passes. For the progress, each counts as about this share of its audio.
_PAUSES_SHARE, _WORDS_SHARE, LATER_SHARE = 0.03, 0.85, 0.06


class Extractor:
    """Turns rows into `ClipFeatures`, with the `networks` that it owns and a `cache`, which may be off.

    Nothing here is fitted, and no row's result depends on another row. `seconds_done` counts the audio that
    has been through it. It moves on within a recording too, and counts no recording more than once.
    """

    def __init__(
        self, options: AsrOptions, networks: Networks, cache: Cache, checkpoints: Checkpoints | None = None
    ) -> None:
        self.options, self.networks = options, networks
        # Transcripts and features are kept as they were heard, and so would hold the values.
        self.cache = cache.read_only() if options.redaction else cache
        self.checkpoints = checkpoints or Checkpoints(options.model)
        self.seconds_done = 0.0
        machine = networks.machine
        if not machine.cluster and (machine.device not in ("auto", "cpu") or machine.precision != "auto"):
            _ = networks.device_config  # A device that is not there is refused now, even if all is cached.

    @classmethod
    def for_command(cls, options: Options, checkpoints: Checkpoints | None = None) -> Self:
        """An extractor for one command, whose networks stay loaded for the next."""
        return cls(options.asr, resident_networks(options.machine), Cache(options.cache), checkpoints)

    def extract(self, rows: Sequence[Row], request: ExtractionRequest, *, share: float = 1.0) -> Clips:
        """The features of each row, in order. A row that fails says why in its `error`.

        A further pass over rows that are not cut counts only a `share` of their audio as done.
        """
        if request.segmentation or request.alignment:
            clips = self._extract_split(rows, request)
        else:
            clips = self._extract_whole(rows, request, share)
        return self._with_starters(clips, request.starters) if request.starters else clips

    def extract_for_each(
        self, rows: Sequence[Row], requests: Sequence[ExtractionRequest]
    ) -> Generator[list[list[ClipFeatures]], None, None]:
        """For each group of rows, in order, every request's clips. No row is transcribed twice.

        A row that a request cuts up is transcribed whole, and its timed words are shared among the segments.
        """
        shared = shared_request(requests)
        narrowing = next((one for one in requests if one.needs_both_sides), shared)
        alike = [one for one in requests if one.telephone == shared.telephone]
        joint = replace(shared, features=frozenset().union(*(one.features for one in alike)))
        narrowed = (narrow_to_side(row, narrowing, self.options.redaction) for row in rows)
        for group in in_groups(narrowed, self.networks, stated_length_of):
            own, longs = [row for row, _ in group], [_long_rows(group, one) for one in requests]
            timed = self._time_words(own, set().union(*longs), shared)
            # One pass gives the other rows' words, and the features of all that use the same band.
            rest = [index for index in range(len(own)) if index not in timed]
            rest = [index for index in rest if not any(index in long for long in longs)]
            done = dict(zip(rest, self._extract_whole([own[index] for index in rest], joint, 1), strict=True))
            yield [
                self._complete(own, long, request, timed, done, has_features=request in alike)
                for request, long in zip(requests, longs, strict=True)
            ]

    def _complete(
        self,
        rows: Sequence[Row],
        long: set[int],
        request: ExtractionRequest,
        timed: Mapping[int, ClipFeatures],
        done: Mapping[int, ClipFeatures],
        *,
        has_features: bool,
    ) -> list[ClipFeatures]:
        """One request's clips, from the rows that were `timed` or `done` for all the requests."""
        ready = {index: _narrowed(clip, rows[index], request) for index, clip in done.items() if has_features}
        known = {index: clip for index, clip in {**timed, **done}.items() if request.needs_words}
        splits = {index: SplitRow(clip) for index, clip in ready.items()}
        known = {index: clip for index, clip in known.items() if index not in ready and rows[index].span}
        clips = self._extract_pieces(rows, splits | self._split(rows, long, known, request), request)
        return list(self._with_starters(clips, request.starters) if request.starters else clips)

    def _extract_whole(
        self,
        rows: Sequence[Row],
        request: ExtractionRequest,
        share: float,
        references: Sequence[Reference | None] = (),
    ) -> Clips:
        """One pass over the rows as they are, here or on other workers."""
        plan = Plan(request, self.options, self.checkpoints, self.networks, self.cache, bool(references))
        if pool := pool_for(rows, plan):
            return extract_on(pool, rows, plan, references, self._counter(share))
        return extract_here(rows, plan, references, self._counter(share))

    def _counter(self, share: float) -> OnAudio:
        def count(seconds: float) -> None:
            self.seconds_done += share * seconds

        return count

    def _extract_split(self, rows: Sequence[Row], request: ExtractionRequest) -> Clips:
        """Time the words and cut the long rows, a group of rows at a time. Then extract from the pieces."""
        rule = request.segmentation

        def held_length(row: Row) -> StatedLength | None:
            """Other rows stream. These are gone through more than once, and held meanwhile."""
            is_aligned = bool(request.alignment and row.text)
            length = stated_length_of(row) if rule or request.role or is_aligned else None
            return length if length and (is_aligned or request.may_cut(*length)) else None

        narrowed = (narrow_to_side(row, request, self.options.redaction) for row in rows)
        for group in in_groups(narrowed, self.networks, held_length):
            own, long = [row for row, _ in group], _long_rows(group, request)
            splits = self._split(own, long, self._time_words(own, long, request), request)
            yield from self._extract_pieces(own, splits, request)

    def _extract_pieces(
        self, rows: Sequence[Row], splits: dict[int, SplitRow], request: ExtractionRequest
    ) -> Clips:
        """The rows' clips, each put together from its pieces if it is among the `splits`."""
        pieces = [
            one
            for index, row in enumerate(rows)
            for one in (splits[index].rows if index in splits else [row])
        ]
        is_heard = any(one.whole.transcript for one in splits.values())
        share = LATER_SHARE if is_heard else 1 - _PAUSES_SHARE
        with closing(self._extract_whole(pieces, request, share)) as clips:
            for index, row in enumerate(rows):
                clip = splits.pop(index).join(clips) if index in splits else next(clips)
                yield with_conversation(row, clip) if CONVERSATION in request.features else clip
            next(clips, None)  # Lets its workers end in peace.

    def _split(
        self,
        rows: Sequence[Row],
        long: set[int],
        timed: Mapping[int, ClipFeatures],
        request: ExtractionRequest,
    ) -> dict[int, SplitRow]:
        def find_pauses(span: Span, seconds: float) -> PauseCuts:
            count = self._counter(_PAUSES_SHARE)
            if pool:
                return pool.submit(cut_at_pauses, span, seconds, self.cache, Listener(count)).result()
            return cut_at_pauses(span, seconds, self.cache, count)

        def split(index: int) -> SplitRow | None:
            rule, clip = request.segmentation if index in long else None, timed.get(index)
            if (
                clip
                and request.diarization
                and (request.role or (clip.transcript and clip.transcript.speakers))
            ):
                return split_by_speaker(rows[index], clip, request)
            return split_row(rows[index], clip, rule, request, find_pauses)

        if not (indices := sorted(long | timed.keys())):
            return {}
        pool = pool_without_networks([rows[index] for index in indices], self.networks)
        with ThreadPoolExecutor(self.networks.cores) as threads:
            return {
                index: one for index, one in zip(indices, threads.map(split, indices), strict=True) if one
            }

    def _time_words(
        self, rows: Sequence[Row], long: set[int], request: ExtractionRequest
    ) -> dict[int, ClipFeatures]:
        """By place, the rows whose words must be timed first.

        Those are the given texts to align, and the `long` rows that will be cut between sentences.
        """
        if not (request.transcript or (request.needs_words and self.options.redaction)):
            return {}
        words = replace(request, transcript=True, word_times=True, features=frozenset())
        given = [
            index
            for index, row in enumerate(rows)
            if row.span and row.text and (request.alignment or index in long)
        ]
        timed = dict(zip(given, self._align([rows[index] for index in given], words), strict=True))
        # A voice or a value goes on from one segment to the next, so those are found in the whole row.
        if (request.diarization or self.options.redaction or not request.audio_features) and (
            free := sorted(index for index in long if rows[index].text is None)
        ):
            clips = self._extract_whole([rows[index] for index in free], words, _WORDS_SHARE)
            timed |= zip(free, clips, strict=True)
        return timed

    def _align(self, rows: Sequence[Row], request: ExtractionRequest) -> list[ClipFeatures]:
        """The rows with their given words timed. A first pass tells in which window each word belongs."""
        if not rows:
            return []
        mode, diarization = request.alignment or "optional", request.diarization
        request = ExtractionRequest(transcript=True, word_times=True)
        untexted = [replace(row, text=None) for row in rows]
        recognised = list(self._extract_whole(untexted, replace(request, verbatim=True), _WORDS_SHARE / 2))
        located = [locate_words(row, clip, mode) for row, clip in zip(rows, recognised, strict=True)]
        forced = self._extract_whole(
            [one.row for one in located],
            replace(request, diarization=diarization),
            _WORDS_SHARE / 2,
            [one.reference for one in located],
        )
        clips = [with_warning(clip, one) for clip, one in zip(forced, located, strict=True)]
        if mode == "optional" and (failed := [index for index, clip in enumerate(clips) if clip.error]):
            untimed = self._extract_whole([rows[index] for index in failed], request, 0)
            for index, clip in zip(failed, untimed, strict=True):
                cause = clips[index].error or ""
                warnings = (f"{cause}. Its words are not timed.",) if MISFIT in cause else ()
                clips[index] = replace(clip, warnings=(*clip.warnings, *warnings))
        return clips

    def _with_starters(self, clips: Clips, starters: Sequence[Starter]) -> Clips:
        plan = Plan(ExtractionRequest(), self.options, self.checkpoints, self.networks, self.cache, False)
        return with_starters(clips, starters, plan)


def _long_rows(group: Sequence[tuple[Row, StatedLength | None]], request: ExtractionRequest) -> set[int]:
    """The places of the rows that the request may cut, going by their headers."""
    return {index for index, (_, length) in enumerate(group) if length and request.may_cut(*length)}


def _narrowed(clip: ClipFeatures, row: Row, request: ExtractionRequest) -> ClipFeatures:
    """The clip without what only other requests asked for, which could sway a model's verdict."""
    keys = {spec.key for spec in request.features}
    return replace(
        clip,
        transcript=clip.transcript if request.needs_words or row.text is not None else None,
        features={key: value for key, value in clip.features.items() if key in keys},
    )
