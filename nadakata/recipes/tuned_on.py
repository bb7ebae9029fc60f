"""What a tuned recipe or a model remembers of the rows that made it: short salted hashes, and no more."""

import base64
import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError
from nadakata.core.row import Row, Span
from nadakata.core.settings import Count, Settings
from nadakata.evaluation.links import speaker_key, text_of
from nadakata.evaluation.similar_texts import folded, is_short, minhash_bands, wording
from nadakata.io.audio.content import content_key

# Between two sheets of 100,000 rows each, one false match is expected in about 10,000 tries.
_MARK_BYTES = 6
# Past this, only exact copies are remembered, so that the recipe stays within its limit of size.
_MOST_ROWS_FOR_NEAR_COPIES = 100_000
# Among many rows, one band is often shared by chance. That is enough to set a row aside, but not to name it.
_BANDS_OF_A_COPY = 2


class TunedOn(Settings):
    """The record of the rows that `tune` searched on, or that a model was trained on.

    `marks` are the hashes in base 64, in no order that tells which belong together.
    """

    rows: Count
    salt: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    marks: Annotated[str, Field(repr=False)]

    @field_validator("marks")
    @classmethod
    def _whole(cls, marks: str) -> str:
        with suppress(ValueError):
            if (
                size := len(base64.b64decode("".join(marks.split()), validate=True))
            ) and not size % _MARK_BYTES:
                return marks
        raise ValueError("the record is damaged. Run tune again to write it anew")

    @classmethod
    def of(
        cls,
        rows: Sequence[Row],
        clips: Sequence[ClipFeatures],
        earlier: "TunedOn | None" = None,
        *,
        signatures: np.ndarray | None = None,
        searched: np.ndarray | None = None,
        released: bool = False,
        near_copies: bool = True,
    ) -> Self:
        """The record of a search over the `searched` rows, or all, added to that of an `earlier` search.

        `signatures` are those of the rows' sounds. A `released` study writes the record that it always wrote.
        Without `near_copies`, it is smaller and knows only exact ones.
        """
        searched = np.ones(len(rows), bool) if searched is None else searched
        traces = _traces(rows, clips, signatures)
        own = list(compress(traces, searched))
        if released:
            facts = {fact for trace in own for fact in trace.released_facts()}
        else:
            # What the held-out rows have too, such as a stock phrase, does not show a row to be searched.
            common = {
                clue for trace in compress(traces, ~searched) for clue in (*trace.clues(), *trace.bands())
            }
            facts = {fact for trace in own for fact in trace.distinct_facts(common)}
        if not near_copies or len(own) + (earlier.rows if earlier else 0) > _MOST_ROWS_FOR_NEAR_COPIES:
            facts = {fact for fact in facts if not fact.startswith(("band ", "sound "))}
        salt = earlier.salt if earlier else hashlib.sha256(_bytes("\0".join(sorted(facts)))).hexdigest()[:16]
        marks = {_mark(salt, fact) for fact in facts} | (earlier._marks() if earlier else set())
        count = len(own) + (max(earlier.rows - int(earlier._seen(own).sum()), 0) if earlier else 0)
        return cls(rows=count, salt=salt, marks=base64.encodebytes(b"".join(sorted(marks))).decode())

    def seen(
        self, rows: Sequence[Row], clips: Sequence[ClipFeatures], signatures: np.ndarray | None = None
    ) -> np.ndarray:
        """Marks the rows whose audio, text or speaker the search saw, exactly or as a near copy.

        A speaker is known by their rows, whatever they are now called. A name alone counts only in a sheet
        that is shown to use the same names, by a known row that still has a known name.
        """
        return self._seen(_traces(rows, clips, signatures))

    def matches(
        self, rows: Sequence[Row], clips: Sequence[ClipFeatures], signatures: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Marks the rows that are in the record or are near copies, and all the rows of its speakers.

        A speaker is known by their name or, whatever they are now called, by one of their recordings.
        """
        traces, known = _traces(rows, clips, signatures), self._counter()
        same = [bool(known(one.clues())) or known(one.bands()) >= _BANDS_OF_A_COPY for one in traces]
        # Another span of a known file may be another person's turn, so only the audio itself tells.
        speakers = {one.row.speaker for one in compress(traces, same) if known(one.audio_facts())} - {None}
        speakers |= {name for name in {row.speaker for row in rows} if name and known(_name_facts(name))}
        return np.array(same, bool), np.array([row.speaker in speakers for row in rows], bool)

    def _counter(self) -> Callable[[Iterable[str]], int]:
        """A function that counts how many of some facts are in the record."""
        marks = self._marks()
        return lambda facts: sum(_mark(self.salt, fact) in marks for fact in facts)

    def _seen(self, traces: Sequence["_Trace"]) -> np.ndarray:
        known, names = self._counter(), [trace.row.speaker for trace in traces]
        same = [bool(known(trace.clues())) for trace in traces]
        similar = [hit or bool(known(trace.bands())) for trace, hit in zip(traces, same, strict=True)]
        totals, found = Counter(names), Counter(compress(names, similar))
        named = {name for name in totals if name and known(_name_facts(name))}
        speakers = {trace.row.speaker for trace in compress(traces, same) if trace.identifies_speaker} - {
            None
        }
        if speakers & named:
            speakers |= named
        # Strangers write short or similar texts too, so one of those alone does not condemn a speaker.
        likely = {None, *(name for name in found if 2 * found[name] > totals[name])}
        return np.array(
            [
                name in speakers or (hit and name in named) or (near and name in likely)
                for name, hit, near in zip(names, same, similar, strict=True)
            ],
            bool,
        )

    def _marks(self) -> set[bytes]:
        joined = base64.b64decode(self.marks)
        return {joined[at : at + _MARK_BYTES] for at in range(0, len(joined), _MARK_BYTES)}


@dataclass(frozen=True, eq=False)
class _Trace:
    """What a row leaves in a record, and what it is known by. `words` are its text's wording."""

    row: Row
    clip: ClipFeatures
    words: str
    signature: Sequence[int]

    @property
    def identifies_speaker(self) -> bool:
        """Whether knowing the row is knowing its speaker."""
        return bool(self.row.span) or not is_short(self.words)

    def bands(self) -> list[str]:
        """The facts that would show its text to be a near copy."""
        return [f"band {band}" for band in minhash_bands(self.words)]

    def audio_facts(self) -> list[str]:
        """The facts that would show its own audio to be known."""
        return [*self._audio(), *self._sounds()]

    def distinct_facts(self, common: set[str]) -> set[str]:
        """The facts that are not `common`. If that leaves none, the row is known by who said it."""
        facts, speaker = set(self._facts()), self.row.speaker
        if not speaker:
            return facts - common or facts
        return {f"name {speaker_key(speaker)}", *(facts - common or [self._said_by(speaker)])}

    def released_facts(self) -> Iterator[str]:
        row = self.row
        yield from [f"speaker {row.speaker}"] if row.speaker else (f"file {key}" for key in self._files())
        yield from self._audio()
        if row.text:
            yield f"{'said' if row.span else 'written'} {folded(row.text)}"

    def clues(self) -> Iterator[str]:
        """The facts that would show a row to be known."""
        row = self.row
        yield from self._audio()
        yield from self._sounds()
        yield from (f"{kind} {key}" for key in self._files() for kind in ("file", "audio"))
        if self.words and not (row.span and is_short(self.words)):
            yield f"wording {self.words}"
        if self.words and not self._is_reading:
            yield f"read {self.words}"
        if row.speaker:
            yield self._said_by(row.speaker)
        # As released versions recorded a text.
        if row.text:
            yield f"written {folded(row.text)}"
        if row.text and not row.span:
            yield f"said {folded(row.text)}"

    @property
    def _is_reading(self) -> bool:
        """Two named speakers may be recorded saying one sentence, and anyone a short one."""
        return bool(self.row.span and (self.row.speaker or is_short(self.words)))

    def _facts(self) -> Iterator[str]:
        yield from self._audio()
        yield from self._sounds()
        if (span := self.row.span) and span != Span(span.source):
            yield from (f"file {key}" for key in self._files())
        if self.words:
            yield from (
                [f"read {self.words}"] if self._is_reading else [f"wording {self.words}", *self.bands()]
            )

    def _said_by(self, speaker: str) -> str:
        return f"by {speaker} {self.words} {self.clip.fingerprint}"

    def _audio(self) -> Iterator[str]:
        """By its samples, which outlast a new container, and by its bytes, which outlast a new decoder."""
        if self.clip.fingerprint:
            yield f"audio {self.clip.fingerprint}"
        if span := self.row.span:
            with suppress(ClipError):
                yield f"audio {content_key(span)}"

    def _sounds(self) -> Iterator[str]:
        """Parts of its signature, one of which is likely to outlast a new codec."""
        return (f"sound {place} {part}" for place, part in enumerate(self.signature) if part)

    def _files(self) -> Iterator[str]:
        if span := self.row.span:
            with suppress(ClipError):
                yield content_key(Span(span.source))


def _traces(
    rows: Sequence[Row], clips: Sequence[ClipFeatures], signatures: np.ndarray | None
) -> list[_Trace]:
    sounds = [()] * len(rows) if signatures is None else signatures.tolist()
    return [
        _Trace(row, clip, wording(text_of(row, clip)), sound)
        for row, clip, sound in zip(rows, clips, sounds, strict=True)
    ]


def _name_facts(name: str) -> list[str]:
    """The facts that would show a speaker's name to be known. Released versions recorded the second."""
    return [f"name {speaker_key(name)}", f"speaker {name}"]


def _mark(salt: str, fact: str) -> bytes:
    return hashlib.blake2b(_bytes(fact), digest_size=_MARK_BYTES, salt=salt.encode()).digest()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
