"""What a tuned recipe remembers of the rows that chose its settings: short salted hashes, and no more."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator

from nadakata.core.clip import Clip
from nadakata.core.errors import ClipError
from nadakata.core.row import Row, Span
from nadakata.core.settings import Count, Settings
from nadakata.evaluation.groups import folded
from nadakata.io.media.content import content_key

# Between two sheets of 100,000 rows each, one false match is expected in about 10,000 tries.
_MARK_BYTES = 6
# Strangers write the same short texts, so those say nothing of who is speaking.
_TELLING_LETTERS = 30


class TunedOn(Settings):
    """`marks` are the hashes in base 64, in no order that tells which belong together."""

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
    def of(cls, rows: Sequence[Row], clips: Sequence[Clip], earlier: "TunedOn | None" = None) -> Self:
        """The record of a search over `rows`, added to that of an `earlier` search."""
        facts = sorted({fact for row, clip in zip(rows, clips, strict=True) for fact in _facts(row, clip)})
        salt = earlier.salt if earlier else hashlib.sha256(_bytes("\0".join(facts))).hexdigest()[:16]
        marks = {_mark(salt, fact) for fact in facts} | (earlier._marks() if earlier else set())
        count = len(rows) + (earlier.rows - int(earlier.seen(rows, clips).sum()) if earlier else 0)
        return cls(
            rows=max(count, len(rows)), salt=salt, marks=base64.encodebytes(b"".join(sorted(marks))).decode()
        )

    def seen(self, rows: Sequence[Row], clips: Sequence[Clip]) -> np.ndarray:
        """Marks the rows whose audio, text or speaker the search saw.

        A speaker is known by their rows, whatever they are now called. A name alone counts only in a sheet
        that is shown to use the same names, by a known row that still has a known name.
        """
        marks = self._marks()

        def known(facts: Iterable[str]) -> bool:
            return any(_mark(self.salt, fact) in marks for fact in facts)

        same = [known(_clues(row, clip)) for row, clip in zip(rows, clips, strict=True)]
        speakers = {row.speaker for row, hit in zip(rows, same, strict=True) if hit and _telling(row)} - {
            None
        }
        named = {name for name in {row.speaker for row in rows} if name and known([f"speaker {name}"])}
        if speakers & named:
            speakers |= named
        return np.array([hit or row.speaker in speakers for row, hit in zip(rows, same, strict=True)], bool)

    def _marks(self) -> set[bytes]:
        joined = base64.b64decode(self.marks)
        return {joined[at : at + _MARK_BYTES] for at in range(0, len(joined), _MARK_BYTES)}


def _facts(row: Row, clip: Clip) -> Iterator[str]:
    """What is remembered of a row. One without a speaker could be anyone in its file."""
    if row.speaker:
        yield f"speaker {row.speaker}"
    yield from _audio(row, clip)
    if row.text:
        yield f"{'said' if row.spans else 'written'} {folded(row.text)}"
    if not row.speaker:
        yield from _files(row)


def _clues(row: Row, clip: Clip) -> Iterator[str]:
    """The facts that would show a row to be known. Two recordings of one sentence are different rows."""
    yield from _audio(row, clip)
    if row.text:
        yield f"written {folded(row.text)}"
    if row.text and not row.spans:
        yield f"said {folded(row.text)}"
    yield from _files(row)


def _audio(row: Row, clip: Clip) -> Iterator[str]:
    """By its samples, which outlast a new container, and by its bytes, which outlast a new decoder."""
    if clip.fingerprint:
        yield f"audio {clip.fingerprint}"
    for span in row.spans:
        with suppress(ClipError):
            yield f"audio {content_key(span)}"


def _files(row: Row) -> Iterator[str]:
    for span in row.spans:
        with suppress(ClipError):
            yield f"file {content_key(Span(span.file))}"


def _telling(row: Row) -> bool:
    return bool(row.spans) or len(row.text or "") >= _TELLING_LETTERS


def _mark(salt: str, fact: str) -> bytes:
    return hashlib.blake2b(_bytes(fact), digest_size=_MARK_BYTES, salt=salt.encode()).digest()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
