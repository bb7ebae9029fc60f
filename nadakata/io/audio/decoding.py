"""From a span of a file to blocks of 16 kHz samples, with all their channels."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import av
import numpy as np

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.plain_files import read_plain
from nadakata.io.audio.track import open_track

_BLOCK = 60 * RATE
_LEAD_IN_SECONDS = 0.5  # for the codec and the resampler to settle
_LEAD_OUT_SECONDS = 0.05
# Some programs save floats on the scale of 32-bit integers. Larger ones overflow when they are squared.
_LARGEST_SAMPLE = 2.0**32
_FULL_SCALE = {"s16": 2**15, "s16p": 2**15, "flt": 1, "fltp": 1}


@dataclass(frozen=True, eq=False)
class Block:
    """`samples` has shape (channels, n); `first` counts samples from the file's beginning."""

    samples: Samples
    first: int
    surround: bool


def decode(span: Span, warn: Callable[[str], None]) -> Iterator[Block]:
    """At least one block of the span, each of 60 s at most. The number of channels may change."""
    if not span.start and span.end is None and (whole := read_plain(span.source)):
        yield from _gathered(_pieces(_resampled([whole]), 0, span, warn))
        return
    empty = True
    # A whole second lies on the grid of every sample rate, so a part has the very samples of the whole.
    with open_track(span.source, int(span.start - _LEAD_IN_SECONDS), warn) as track:
        chunks = track.chunks(math.inf if span.end is None else span.end + _LEAD_OUT_SECONDS)
        try:
            for block in _gathered(_pieces(_resampled(chunks), track.start * RATE, span, warn)):
                empty = False
                yield block
        except (av.FFmpegError, ValueError) as error:
            raise ClipError(f"{span.source}: the audio cannot be decoded ({error})") from error
    if empty and not track.position:
        raise ClipError(f"{span.source}: the file holds no audio that can be decoded")
    if empty:
        ending = (
            f"the audio ends at {track.position:.2f} s"
            if span.end is None or track.position < span.end
            else "so is end"
        )
        raise ClipError(f"{span.source}: start is {span.start:g} s, but {ending}")


def _resampled(chunks: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    for (form, _, rate), run in groupby(chunks, lambda c: (c.format.name, c.layout.name, c.sample_rate)):
        if rate == RATE and form in _FULL_SCALE:
            yield from run
        else:
            # Else it starts a thread a core, and they live until the garbage collector comes by.
            resampler = av.AudioResampler("fltp", rate=RATE, threads=1)
            for chunk in chain(run, [None]):
                yield from resampler.resample(chunk)


def _pieces(
    frames: Iterable[av.AudioFrame], position: int, span: Span, warn: Callable[[str], None]
) -> Iterator[Block]:
    """What each frame holds of the span. The first frame begins at sample `position`."""
    first = round(span.start * RATE)
    last = None if span.end is None else round(span.end * RATE)
    for frame in frames:
        skipped = max(first - position, 0)
        samples = _samples(frame)[:, skipped : None if last is None else max(last - position, 0)]
        if not (sound := np.abs(samples) <= _LARGEST_SAMPLE).all():
            warn(f"{span.source}: some samples are not numbers (NaN or infinite) and were set to zero")
            samples[~sound] = 0
        surround = len(samples) > 2 and any(channel.name == "LFE" for channel in frame.layout.channels)
        yield Block(samples, position + skipped, surround)
        position += frame.samples


def _samples(frame: av.AudioFrame) -> Samples:
    values = frame.to_ndarray()
    if not frame.format.is_planar:
        values = values.reshape(frame.samples, -1).T
    with np.errstate(invalid="ignore"):  # NaN has its own warning.
        return np.multiply(values, 1 / _FULL_SCALE[frame.format.name], dtype=np.float32, order="C")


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
