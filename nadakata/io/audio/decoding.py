"""From a span of a file to blocks of 16 kHz samples, with all their channels."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from nadakata.core.audio import RATE, AudioArray, EncodedSource, Samples
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.content import MOST_SECONDS, check_form, too_long

_CHUNK_VALUES = 500_000
_BLOCK = 60 * RATE
_LEAD_IN_SECONDS = 0.5  # for the codec and the resampler to settle
_LEAD_OUT_SECONDS = 0.05
# Some programs save floats on the scale of 32-bit integers. Larger ones overflow when they are squared.
_LARGEST_SAMPLE = 2.0**32


@dataclass(frozen=True, eq=False)
class Block:
    """`samples` has shape (channels, n); `first` counts samples from the file's beginning."""

    samples: Samples
    first: int
    surround: bool


def decode(span: Span, warn: Callable[[str], None]) -> Iterator[Block]:
    """At least one block of the span, each of 60 s at most. The number of channels may change."""
    # A whole second lies on the grid of every sample rate, so a part has the very samples of the whole.
    second = max(int(span.start - _LEAD_IN_SECONDS), 0)
    until = math.inf if span.end is None else span.end + _LEAD_OUT_SECONDS
    if isinstance(span.source, AudioArray):
        return _decode_array(span.source, span, second, until, warn)
    return _decode_file(span.source, span, second, until, warn)


def _decode_file(
    file: EncodedSource, span: Span, second: int, until: float, warn: Callable[[str], None]
) -> Iterator[Block]:
    from av import FFmpegError

    from nadakata.io.audio.frames import resample_frames
    from nadakata.io.audio.plain_files import read_plain
    from nadakata.io.audio.track import open_track

    if not (span.start or span.track) and span.end is None and (whole := read_plain(file)):
        yield from _gathered(_trimmed(resample_frames([whole]), 0, span, warn))
        return
    empty = True
    with open_track(file, span.track, second, warn) as track:
        try:
            for block in _gathered(
                _trimmed(resample_frames(track.chunks(until)), track.start * RATE, span, warn)
            ):
                empty = False
                yield block
        except (FFmpegError, ValueError) as error:
            raise ClipError(f"{file}: the audio cannot be decoded ({error})") from error
    if empty:
        raise _nothing_in(span, track.position)


def _decode_array(
    array: AudioArray, span: Span, second: int, until: float, warn: Callable[[str], None]
) -> Iterator[Block]:
    """Only the span's own seconds are converted and resampled, as a file's are."""
    check_form(array, array.rate, len(array.samples))
    if (until := min(until, array.duration)) - second > MOST_SECONDS:
        raise too_long(array)
    wanted = array.samples[:, second * array.rate : math.ceil(until * array.rate)]
    scale, step = 1 / 2**15 if wanted.dtype == np.int16 else 1, _CHUNK_VALUES // len(wanted)
    chunks = (_scaled(wanted[:, at : at + step], scale) for at in range(0, wanted.shape[1], step))
    resampled: Iterator[tuple[Samples, bool]] = ((chunk, False) for chunk in chunks)
    if array.rate != RATE:
        from nadakata.io.audio.frames import as_frame, resample_frames

        resampled = resample_frames(as_frame(chunk, array.rate) for chunk in chunks)
    blocks = _gathered(_trimmed(resampled, second * RATE, span, warn))
    if (head := next(blocks, None)) is None:
        raise _nothing_in(span, array.duration)
    yield from chain([head], blocks)


def _scaled(samples: np.ndarray, scale: float) -> Samples:
    with np.errstate(invalid="ignore"):  # NaN has its own warning.
        return np.multiply(samples, scale, dtype=np.float32, order="C")


def _nothing_in(span: Span, length: float) -> ClipError:
    if not length:
        return ClipError(f"{span.source}: the file holds no audio that can be decoded")
    ending = f"the audio ends at {length:.2f} s" if span.end is None or length < span.end else "so is end"
    return ClipError(f"{span.source}: start is {span.start:g} s, but {ending}")


def _trimmed(
    chunks: Iterable[tuple[Samples, bool]], position: int, span: Span, warn: Callable[[str], None]
) -> Iterator[Block]:
    """What each chunk holds of the span. The first chunk begins at sample `position`."""
    first = round(span.start * RATE)
    last = None if span.end is None else round(span.end * RATE)
    for chunk, surround in chunks:
        skipped = max(first - position, 0)
        samples = chunk[:, skipped : None if last is None else max(last - position, 0)]
        if not (sound := np.abs(samples) <= _LARGEST_SAMPLE).all():
            warn(f"{span.source}: some samples are not numbers (NaN or infinite) and were set to zero")
            samples[~sound] = 0
        yield Block(samples, position + skipped, surround)
        position += chunk.shape[1]


def _gathered(pieces: Iterable[Block]) -> Iterator[Block]:
    for (_, surround), run in groupby(pieces, lambda piece: (len(piece.samples), piece.surround)):
        held: list[Samples] = []
        count = end = 0
        for piece in run:
            if length := piece.samples.shape[1]:
                held.append(piece.samples)
                count, end = count + length, piece.first + length
            while count >= _BLOCK:
                joined = np.concatenate(held, axis=1)
                yield Block(joined[:, :_BLOCK], end - count, surround)
                held, count = [joined[:, _BLOCK:]], count - _BLOCK
        if count:
            yield Block(np.concatenate(held, axis=1), end - count, surround)
