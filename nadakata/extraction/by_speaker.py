"""Cutting a diarised recording by speaker, and keeping only the agent's or the customer's part of a row."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError
from nadakata.core.options import RedactionOptions
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Segment, Side, Transcript
from nadakata.extraction.long_calls import SplitRow, cut_at_sentences
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.workload import stated_length_of
from nadakata.io.role_names import labelled_lines
from nadakata.roles.assignment import keep_side

Intervals = tuple[tuple[float, float], ...]

# A model that reads this much at once, as for a scam's moves, gets a speaker's turns together.
_SEVERAL_TURNS_SECONDS = 20.0
# So short a word from the other, in the middle of a sentence, does not end a turn.
_INTERJECTION_SECONDS = 1.0
_MARGIN_SECONDS = 0.15
_SILENCE: Intervals = ((0.0, 0.0),)


def narrow_to_side(row: Row, request: ExtractionRequest, redaction: RedactionOptions | None = None) -> Row:
    """The row with as little of the other side as is known before anything is heard.

    With a `redaction` both sides are searched first, since one's question tells what the other's answer is.
    """
    role, span, parties = request.role, row.span, row.parties
    if role is None or row.error:
        return row
    if span is None:
        if redaction and row.text:
            from nadakata.redaction.redactor import can_search, redactor_for

            row = (
                replace(row, text=redactor_for(redaction).text(row.text)) if can_search(row.language) else row
            )
        return _side_of_text(row, role, is_own=request.texts_are_own)
    if lines := labelled_lines(row.text or ""):
        if not (request.audio_features or request.needs_both_sides):
            row = replace(row, parties=replace(parties, role=role, is_labelled=True))
            return _side_of_text(row, role, is_own=True)
        row = replace(row, text=" ".join(said for _, said in lines))  # The voices must be told apart by ear.
    if span.channel and not (parties.agent_channel or parties.role):  # To choose both is to state the role.
        other = 2 if span.channel == 1 else 1
        return replace(
            row, parties=replace(parties, agent_channel=span.channel if role == "agent" else other)
        )
    needs_both = request.needs_both_sides or redaction
    can_narrow = not (span.channel or row.text or needs_both) and parties.agent_channel in (1, 2)
    if can_narrow and parties.agent_channel and stated_length_of(row).channels == 2:
        channel = parties.agent_channel if role == "agent" else 3 - parties.agent_channel
        return replace(row, span=replace(span, channel=channel))
    return row


def _side_of_text(row: Row, role: Side, *, is_own: bool) -> Row:
    lines = labelled_lines(row.text or "")
    if not lines and (stated := row.parties.role or (role if is_own else None)):
        lines = [(stated, row.text or "")]
    if own := [said for side, said in lines if side == role]:
        return replace(row, text=" ".join(own))
    if lines:
        return replace(row, span=None, text="")
    return Row(
        error="The agent cannot be told from the customer in a text alone. "
        "Begin its lines with 'Agent:' and 'Customer:', or give it a role."
    )


def split_by_speaker(row: Row, timed: ClipFeatures, request: ExtractionRequest) -> SplitRow:
    """Cut a row whose speakers are `timed`, so that no segment, nor its audio, holds two of them."""
    span, everyone, rule = row.span, timed.transcript, request.segmentation
    if timed.error or span is None or everyone is None:
        return SplitRow(timed)
    said, chosen = everyone, span.channel
    if request.role and (everyone.segments or not _is_stated(row, timed, request.role)):
        try:
            said, warning = keep_side(everyone, request.role)
        except ClipError as error:
            return SplitRow(ClipFeatures(error=f"{span.source}: {error}"))
        warnings = (f"{span.source}: {warning}",) if warning else ()
        timed = replace(timed, transcript=said, warnings=(*timed.warnings, *warnings))

    def to_extract(part: Span, words: Transcript) -> Row:
        audio = replace(part, channel=part.channel or chosen) if request.audio_features else None
        return Row(audio, words.text, words.language)

    speakers = {segment.speaker for segment in said.segments}
    if rule and speakers and rule.applies(timed.duration, len(speakers)):
        end = span.start + timed.duration
        segments = [
            one for number in speakers for one in _cut_speaker(span, everyone, number, rule.seconds, end)
        ]
        segments.sort(key=lambda segment: segment[0].start)
        if segments:
            return SplitRow(timed, [to_extract(*segment) for segment in segments], segments)
    if said is not everyone and timed.span:
        channels = {segment.channel for segment in said.segments}
        channel = channels.pop() if len(channels) == 1 else None
        only = _alone(everyone, speakers, channel) if speakers else _SILENCE
        span = replace(span, channel=channel or span.channel, only=only)
        timed = replace(timed, span=replace(timed.span, channel=channel))
    return SplitRow(timed, [to_extract(span, said)])


def _is_stated(row: Row, clip: ClipFeatures, role: Side) -> bool:
    """Whether all the row's speech is known to be that side's, even if its words could not be timed."""
    channel, parties = clip.span and clip.span.channel, row.parties
    if channel and parties.agent_channel:
        return (channel == parties.agent_channel) == (role == "agent")
    return parties.role == role and bool(channel or parties.is_labelled or (row.span and row.span.end))


def _cut_speaker(
    span: Span, everyone: Transcript, number: int | None, seconds: float, end: float
) -> Iterator[tuple[Span, Transcript]]:
    """One speaker's segments of about `seconds`, in a span that ends at `end`."""
    for channel in {one.channel for one in everyone.segments if one.speaker == number}:
        heard = [one for one in everyone.segments if one.channel == channel]
        alone = _alone(everyone, {number}, channel)
        starts, ends = [start for start, _ in alone], [stop for _, stop in alone]
        for places in _turns(heard, number, seconds):
            first, last = heard[places[0]], heard[places[-1]]
            earliest = min(heard[places[0] - 1].end, first.start) if places[0] else span.start
            latest = max(heard[places[-1] + 1].start, last.end) if last is not heard[-1] else end
            turn = Transcript("", everyone.language, tuple(heard[place] for place in places))
            for part, words in cut_at_sentences(replace(span, start=earliest), turn, seconds, latest):
                only = alone[bisect_right(ends, part.start) : bisect_left(starts, part.end or end)]
                own = tuple(replace(one, speaker=number, role=first.role) for one in words.segments)
                yield replace(part, only=only or (alone and _SILENCE)), replace(words, segments=own)


def _turns(heard: Sequence[Segment], number: int | None, seconds: float) -> list[list[int]]:
    """The places of one speaker's segments among a channel's, in the runs that may be scored together."""
    runs: list[list[int]] = []
    for place, segment in enumerate(heard):
        if segment.speaker != number:
            continue
        before = heard[runs[-1][-1]] if runs else None
        if before and (
            runs[-1][-1] == place - 1
            or seconds >= _SEVERAL_TURNS_SECONDS
            or (segment.start - before.end < _INTERJECTION_SECONDS and before.text[-1:].isalnum())
        ):
            runs[-1].append(place)
        else:
            runs.append([place])
    return runs


def _alone(everyone: Transcript, numbers: set[int | None], channel: int | None) -> Intervals:
    """When some speakers have a channel to themselves. Empty if nobody else is ever on it."""
    turns = [turn for turn in everyone.turns if channel is None or turn.channel in (channel, None)]
    if all(turn.speaker in numbers for turn in turns):
        return ()
    edges = []
    for turn in turns:
        is_own = turn.speaker in numbers
        margin = _MARGIN_SECONDS * is_own
        edges += [(turn.start - margin, is_own, 1), (turn.end + margin, is_own, -1)]
    talking, intervals, since = {True: 0, False: 0}, [], None
    for time, is_own, change in sorted(edges):
        talking[is_own] += change
        is_alone = talking[True] > 0 and not talking[False]
        if is_alone and since is None:
            since = time
        elif not is_alone and since is not None:
            intervals += [(round(since, 3), round(time, 3))] * (time > since)
            since = None
    return tuple(intervals) or _SILENCE
