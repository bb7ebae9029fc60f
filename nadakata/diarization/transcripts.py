"""Giving a transcript its speakers: by their voices, by channel, or by turns that the user gave."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, islice
from typing import Self

import numpy as np

from nadakata.core.letters import closing_mark
from nadakata.core.limits import MOST_SPEAKERS
from nadakata.core.options import SpeakerCount
from nadakata.core.transcript import TURN_PAUSE_SECONDS, Segment, Speaker, Transcript, Turn, Word
from nadakata.diarization.clustering import Labels, Speech, cluster, unit_length
from nadakata.diarization.track import Vectors, VoiceTrack
from nadakata.io.rttm import NamedTurn

# Two speakers are expected, and to miss one would give the agent the customer's words.
_DISTANCE_TO_KEEP_TWO, _DISTANCE_TO_ADD = 0.18, 0.25
_LEAST_WORDLESS_SECONDS = 0.1
# The cost in nats of a change of speaker falls from the first to the second as the pause grows.
_COSTS_AFTER = {None: (10.0, 1.5), "clause": (5.0, 1.5), "sentence": (2.0, 0.5)}
_COSTS_AFTER_QUESTION = (1.0, -1.5)  # It is mostly the other who answers.
_PAUSE_SECONDS = (0.0, 0.4)

Channel = int | None


@dataclass(frozen=True, eq=False)
class _Spoken:
    """All that was said on one `channel`, in order: its words, and between them speech that has none."""

    channel: Channel
    words: Sequence[Word]
    starts: np.ndarray
    ends: np.ndarray
    embeddings: Vectors  # Times their seconds. Unlike those in `speech`, they compare across recordings.
    speech: Speech

    @classmethod
    def of(cls, transcript: Transcript, rows: Vectors, channel: Channel, chance: float) -> Self:
        track = VoiceTrack.of_channel(rows, channel)
        written = [word for one in transcript.segments if one.channel == channel for word in _timed(one)]
        words = sorted([*written, *_wordless(track, written)], key=lambda word: word.start)
        starts, ends = np.array([(word.start, word.end) for word in words]).T
        sums, seconds = track.totals(starts, ends)
        speech = Speech(sums[:, 1:] @ track.whitening(), sums[:, 0], seconds, _change_costs(words), chance)
        # The recognizer's times can run far into a pause, which would count as talk.
        return cls(channel, words, *track.trimmed(starts, ends), sums[:, 1:], speech)


def diarize(transcript: Transcript, rows: Vectors, speakers: SpeakerCount, chance: float) -> Transcript:
    """The transcript with a speaker for each word, by the voice track's `rows`.

    Each channel has at least one. Without a number of `speakers` a mono recording has two, unless their
    voices are alike. `chance` is the speaker model's.
    """
    if not (channels := _channels(transcript, rows, chance)):
        return transcript
    usual = 2 if channels[0].channel is None else 1
    least, most = (1, MOST_SPEAKERS) if speakers == "auto" else (speakers or 1, speakers or usual)
    least_distance = _DISTANCE_TO_ADD if speakers == "auto" else _DISTANCE_TO_KEEP_TWO
    found = cluster([one.speech for one in channels], least, most, least_distance)
    numbers: dict[tuple[Channel, int], int] = {}
    numbered = [
        np.array([numbers.setdefault((one.channel, label), len(numbers) + 1) for label in labels.tolist()])
        for one, labels in zip(channels, found, strict=True)
    ]
    turns = [turn for pair in zip(channels, numbered, strict=True) for turn in _turns(*pair)]
    return _attributed(transcript, channels, numbered, turns, dict.fromkeys(numbers.values()))


def apply_turns(transcript: Transcript, rows: Vectors, given: Sequence[NamedTurn]) -> Transcript:
    """The transcript with each word given to the turn that it overlaps most, or else to the nearest."""
    names = dict.fromkeys(turn.speaker for turn in sorted(given, key=lambda turn: turn.channel or 0))
    numbers = {name: number for number, name in enumerate(names, start=1)}
    turns = [Turn(numbers[one.speaker], one.start, one.end, one.channel) for one in given]
    channels = _channels(transcript, rows)
    numbered = [_nearest(one, turns) for one in channels]
    return _attributed(transcript, channels, numbered, turns, {numbers[name]: name for name in names})


def _channels(transcript: Transcript, rows: Vectors, chance: float = 0.0) -> list[_Spoken]:
    channels = sorted({segment.channel for segment in transcript.segments}, key=lambda number: number or 0)
    return [_Spoken.of(transcript, rows, channel, chance) for channel in channels]


def _timed(segment: Segment) -> Sequence[Word]:
    """Its words. One whose words could not be timed counts as a single word."""
    return segment.words or [Word(segment.text, segment.start, segment.end, 0.0)]


def _wordless(track: VoiceTrack, words: Sequence[Word]) -> Iterator[Word]:
    """The speech outside the words, such as a filler that Whisper left out, as words without text."""
    reached = np.maximum.accumulate([-np.inf, *sorted(word.end for word in words)])
    following = np.array([*sorted(word.start for word in words), np.inf])
    gaps = np.searchsorted(following, (track.starts + track.ends) / 2)
    starts, ends = np.maximum(track.starts, reached[gaps]), np.minimum(track.ends, following[gaps])
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        if end - start >= _LEAST_WORDLESS_SECONDS:
            yield Word("", start, end, 0.0)


def _change_costs(words: Sequence[Word]) -> np.ndarray:
    """How unlikely a change of speaker is before each word, by the pause and the punctuation."""
    costs, text, end = [], ".", -np.inf
    for word in words:
        limits = _COSTS_AFTER[closing_mark(text) if text else "clause"]
        if "?" in text or "？" in text:
            limits = _COSTS_AFTER_QUESTION
        costs.append(np.interp(word.start - end, _PAUSE_SECONDS, limits))
        text, end = word.text, word.end
    return np.array(costs)


def _turns(spoken: _Spoken, numbers: Labels) -> Iterator[Turn]:
    is_break = (np.diff(numbers) != 0) | (spoken.starts[1:] - spoken.ends[:-1] > TURN_PAUSE_SECONDS)
    for run in np.split(np.arange(len(numbers)), np.flatnonzero(is_break) + 1):
        start, end = float(spoken.starts[run[0]]), float(spoken.ends[run].max())
        if end > start:
            yield Turn(int(numbers[run[0]]), round(start, 3), round(end, 3), spoken.channel)


def _nearest(spoken: _Spoken, turns: Sequence[Turn]) -> Labels:
    """Each word's speaker. Where two talk at once, it stays with the one who has the word before."""
    own = [turn for turn in turns if turn.channel == spoken.channel] or turns
    starts, ends = np.array([(turn.start, turn.end) for turn in own]).T
    speakers, numbers = np.array([turn.speaker for turn in own]), [0]
    # Turns in order of their start: of those that began long before a word, only the last to end can matter.
    reached = np.maximum.accumulate(ends)
    firsts = np.searchsorted(reached, reached[(np.searchsorted(reached, spoken.starts) - 1).clip(0)])
    lasts = np.searchsorted(starts, spoken.ends) + 1
    for start, end, first, last in zip(spoken.starts, spoken.ends, firsts, lasts, strict=True):
        shared = np.minimum(ends[first:last], end) - np.maximum(starts[first:last], start)
        near = speakers[first:last]
        numbers.append(int(near[(shared + 1e-4 * (near == numbers[-1])).argmax()]))
    return np.array(numbers[1:])


def _attributed(
    transcript: Transcript,
    channels: Sequence[_Spoken],
    numbered: Sequence[Labels],
    turns: Sequence[Turn],
    names: Mapping[int, str | None],
) -> Transcript:
    """The transcript with its segments cut at each change of speaker. `names` has every speaker's number."""
    said_by = {
        (one.channel, word): number
        for one, numbers in zip(channels, numbered, strict=True)
        for word, number in zip(one.words, numbers.tolist(), strict=True)
    }
    segments = [
        part
        for one in transcript.segments
        for part in _cut(one, [said_by[one.channel, word] for word in _timed(one)])
    ]
    return replace(
        transcript,
        segments=tuple(sorted(segments, key=lambda segment: segment.start)),
        turns=tuple(sorted(turns, key=lambda turn: (turn.start, turn.speaker))),
        speakers=tuple(_speaker(number, name, channels, numbered) for number, name in names.items()),
    )


def _speaker(
    number: int, name: str | None, channels: Sequence[_Spoken], numbered: Sequence[Labels]
) -> Speaker:
    own = [(one, numbers == number) for one, numbers in zip(channels, numbered, strict=True)]
    counts = Counter({one.channel: int(mask.sum()) for one, mask in own if mask.any()})
    total = np.sum([one.embeddings[mask].sum(axis=0, dtype=float) for one, mask in own], axis=0)
    embedding = tuple(unit_length(total).round(4).tolist()) if total.any() else ()
    words = sum(len(word.text.split()) for one, mask in own for word in compress(one.words, mask))
    return Speaker(number, counts.most_common(1)[0][0] if counts else None, embedding, name, word_count=words)


def _cut(segment: Segment, numbers: Sequence[int]) -> Iterator[Segment]:
    """The parts of a segment whose words have these speakers."""
    if len(set(numbers)) == 1:
        yield replace(segment, speaker=numbers[0])
        return
    words, hits = iter(segment.words), segment.keyword_hits
    joint = "" if "".join(word.text for word in segment.words) == segment.text else " "
    for number, run in groupby(numbers):
        own = tuple(islice(words, len(list(run))))
        start, end, is_last = own[0].start, own[-1].end, own[-1] is segment.words[-1]
        within = tuple(hit for hit in hits if is_last or hit.start < end)
        hits = tuple(hit for hit in hits if hit not in within)
        text = joint.join(word.text for word in own)
        yield replace(
            segment, text=text, start=start, end=end, words=own, keyword_hits=within, speaker=number
        )
