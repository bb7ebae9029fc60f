"""How a call went, from who spoke when: talk time, monologues, pace, delays, silence and interruptions."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest
from math import inf, nan
from statistics import median
from typing import NamedTuple

from nadakata.core.transcript import TURN_PAUSE_SECONDS, Segment, Speaker, Transcript, Turn, Word

VERSION = 1

# A shorter turn interrupts nobody. If the other side talks on around it, it is a backchannel, like "uh-huh".
_SHORT_TURN_SECONDS = 1.0
_BACKCHANNEL_PAUSE_SECONDS = 1.5
# A longer pause ends a monologue, so that a customer on hold is not being lectured.
_MONOLOGUE_PAUSE_SECONDS = 3.0
# People often begin during the other's last syllable, which is no interruption.
_EARLY_START_SECONDS = 0.3
_NO_PAUSE_SECONDS = 0.1

_OF_A_SIDE = {
    "talk_time_s": "talk time",
    "talk_fraction": "share of the talk",
    "longest_monologue_s": "longest monologue",
    "speaking_rate_words_per_min": "speaking rate",
    "answer_delay_s": "delay in answering",
    "interruptions": "count of interruptions",
}
_SIDES = {"agent": "the agent", "customer": "the customer", "side1": "side 1", "side2": "side 2"}
DESCRIPTIONS = {
    f"{side}_{name}": f"{meaning} on the part of {who}"
    for side, who in _SIDES.items()
    for name, meaning in _OF_A_SIDE.items()
} | {
    "call_duration_s": "length of the call",
    "call_speakers": "count of speakers",
    "call_speaker_changes_per_min": "rate of changes of speaker",
    "call_silence_s": "time in silence",
    "call_silence_fraction": "share of silence",
    "call_longest_silence_s": "longest silence",
    "call_overlap_s": "time in which both talk",
    "call_interruptions": "count of interruptions",
}

Interval = tuple[float, float]


@dataclass(frozen=True)
class Party:
    """One side of a call: its `speakers`, when any of them talks, and its `figures` by name."""

    speakers: tuple[Speaker, ...]
    talk: Sequence[Interval]
    figures: Mapping[str, float]

    @property
    def role(self) -> str | None:
        """Either "agent" or "customer", or None where that is not known."""
        return _known_role(self.speakers[0])


@dataclass(frozen=True)
class CallFigures:
    """A call's `sides`, in order of their speakers' numbers, and the `figures` of the whole.

    A figure that cannot be measured is NaN.
    """

    sides: tuple[Party, ...]
    figures: Mapping[str, float]

    def columns(self) -> dict[str, float]:
        """A value for each of `DESCRIPTIONS`.

        Unless the two sides that talk most have roles, those two also go by number.
        """
        named: dict[str, Party | None] = {side.role: side for side in self.sides if side.role}
        if named and len(named) == len(self.sides):
            named = dict.fromkeys(["agent", "customer"]) | named
        most = sorted(self.sides, key=lambda side: -side.figures["talk_time_s"])[:2]
        if not (most and all(side.role for side in most)):
            named |= zip_longest(["side1", "side2"], sorted(most, key=self.sides.index))
        silent = dict.fromkeys(["talk_time_s", "longest_monologue_s", "interruptions"], 0.0)
        silent["talk_fraction"] = 0.0 if self.sides else nan
        values = dict.fromkeys(DESCRIPTIONS, nan)
        for name, side in named.items():
            values |= {
                f"{name}_{figure}": value for figure, value in (side.figures if side else silent).items()
            }
        return values | {f"call_{figure}": value for figure, value in self.figures.items()}


class _Turn(NamedTuple):
    start: float
    end: float
    side: int


def measure_call(transcript: Transcript, start: float, end: float) -> CallFigures:
    """The figures of a call that runs from `start` to `end` seconds, from its diarised `transcript`."""
    spoken: dict[int, list[Interval]] = defaultdict(list)
    for turn in transcript.turns:
        if min(turn.end, end) > max(turn.start, start):
            spoken[turn.speaker].append((max(turn.start, start), min(turn.end, end)))
    speakers = [speaker for speaker in transcript.speakers if speaker.number in spoken]
    parties = _parties(speakers)
    talk = [merged(part for one in party for part in spoken[one.number]) for party in parties]
    # Diarisation gives each moment of a channel to one speaker. Turns that the user gave may overlap.
    hears_overlap = len({party[0].channel for party in parties}) == len(parties) or any(
        speaker.name for speaker in speakers
    )
    taking = _turn_taking(talk, hears_overlap=hears_overlap)
    seconds = [_length(own) for own in talk]
    sides = []
    for at, party in enumerate(parties):
        count = sum(speaker.word_count for speaker in party)
        figures = {
            "talk_time_s": seconds[at],
            "talk_fraction": seconds[at] / sum(seconds),
            "longest_monologue_s": taking[at].monologue or max(stop - begin for begin, stop in talk[at]),
            "speaking_rate_words_per_min": 60 * count / seconds[at] if count else nan,
            "answer_delay_s": median(taking[at].delays or [nan]),
            "interruptions": taking[at].interruptions,
        }
        sides.append(Party(party, talk[at], figures))
    anyone, duration = merged(part for own in talk for part in own), end - start
    silences = [after[0] - before[1] for before, after in pairwise([(start, start), *anyone, (end, end)])]
    changes = sum(one.changes for one in taking)
    whole = {
        "duration_s": duration,
        "speakers": len(speakers),
        "speaker_changes_per_min": 60 * changes / duration if duration else nan,
        "silence_s": sum(silences),
        "silence_fraction": sum(silences) / duration if duration else nan,
        "longest_silence_s": max(silences),
        "overlap_s": _overlap(talk) if hears_overlap else nan,
        "interruptions": sum(one.interruptions for one in taking),
    }
    return CallFigures(tuple(sides), whole)


def by_channel(transcript: Transcript) -> Transcript:
    """A transcript that was not diarised, with each channel as a speaker. Its timed words give the turns."""
    spoken: dict[int, list[Word | Segment]] = defaultdict(list)
    for segment in transcript.segments:
        if segment.channel:
            spoken[segment.channel] += segment.words or [segment]
    turns = tuple(
        Turn(channel, start, end, channel)
        for channel, words in spoken.items()
        for start, end in merged(((word.start, word.end) for word in words), TURN_PAUSE_SECONDS)
    )
    speakers = tuple(
        Speaker(channel, channel, word_count=sum(len(word.text.split()) for word in spoken[channel]))
        for channel in sorted(spoken)
    )
    return replace(transcript, turns=turns, speakers=speakers)


def merged(intervals: Iterable[Interval], pause: float = 0.0) -> list[Interval]:
    """The intervals in order, joined wherever no more than `pause` seconds lie between them."""
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start - joined[-1][1] <= pause:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _known_role(speaker: Speaker) -> str | None:
    return None if speaker.role == "unknown" else speaker.role


def _parties(speakers: Sequence[Speaker]) -> list[tuple[Speaker, ...]]:
    """The speakers of each side: those of one role, or else of one channel among several."""
    has_channels = len({speaker.channel for speaker in speakers}) > 1
    parties: dict[object, list[Speaker]] = defaultdict(list)
    for one in speakers:
        parties[_known_role(one) or (one.channel if has_channels else one.number)].append(one)
    return [tuple(party) for party in parties.values()]


def _length(intervals: Iterable[Interval]) -> float:
    return sum(end - start for start, end in intervals)


def _overlap(talk: Sequence[Sequence[Interval]]) -> float:
    """The seconds in which two sides or more talk."""
    shared, reached = [], -inf
    for start, end in sorted(part for own in talk for part in own):
        if start < reached:
            shared.append((start, min(end, reached)))
        reached = max(reached, end)
    return _length(merged(shared))


def _taken_turns(talk: Sequence[Sequence[Interval]]) -> Iterator[tuple[_Turn, _Turn | None]]:
    """Each turn that is no backchannel, in order, with the one before it that held the floor."""
    held: _Turn | None = None
    for turn in sorted(_Turn(*part, side) for side, own in enumerate(talk) for part in own):
        if held and held.side != turn.side and turn.end - turn.start < _SHORT_TURN_SECONDS:
            following = bisect_right(talk[held.side], (held.start, held.end))
            resumed = [start for start, _ in talk[held.side][following : following + 1]]
            if held.end >= turn.end or (resumed and resumed[0] - held.end <= _BACKCHANNEL_PAUSE_SECONDS):
                continue
        yield turn, held
        held = held if held and held.end > turn.end else turn


@dataclass
class _TurnTaking:
    """One side's longest monologue, its delays in answering, and how often it interrupted or took over."""

    monologue: float = 0.0
    delays: list[float] = field(default_factory=list)
    interruptions: int = 0
    changes: int = 0


def _turn_taking(talk: Sequence[Sequence[Interval]], *, hears_overlap: bool) -> list[_TurnTaking]:
    sides, began = [_TurnTaking() for _ in talk], [0.0] * len(talk)
    # On one shared channel, all that shows of an interruption is a change of speaker without a pause.
    least_pause = -_EARLY_START_SECONDS if hears_overlap else _NO_PAUSE_SECONDS
    for turn, held in _taken_turns(talk):
        own, pause = sides[turn.side], turn.start - held.end if held else inf
        if held and held.side != turn.side:
            own.changes += 1
            if pause >= least_pause:
                own.delays.append(max(pause, 0.0))
            elif turn.end - turn.start >= _SHORT_TURN_SECONDS:
                own.interruptions += 1
        if not (held and held.side == turn.side and pause <= _MONOLOGUE_PAUSE_SECONDS):
            began[turn.side] = turn.start
        own.monologue = max(own.monologue, turn.end - began[turn.side])
    return sides
