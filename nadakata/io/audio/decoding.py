"""The one door for all audio: from a span of a file, of bytes or of an array to blocks of 16 kHz samples."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, islice

import numpy as np

from nadakata.core.audio import RATE, Audio, AudioArray, AudioSource, EncodedSource, Samples
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.blocks import Block, gathered
from nadakata.io.audio.channels import ChannelPlan, plan_channels
from nadakata.io.audio.content import MOST_SECONDS, Header, check_rate_and_channels, content_key, too_long
from nadakata.io.audio.echo import CONTEXT
from nadakata.io.audio.sides import Sides, find_sides

_CHUNK_VALUES = 500_000
_LEAD_IN_SECONDS = 0.5  # for the codec and the resampler to settle
_LEAD_OUT_SECONDS = 0.05
# Some programs save floats on the scale of 32-bit integers. Larger ones overflow when they are squared.
_LARGEST_SAMPLE = 2.0**32
_HELD_BLOCKS = 5  # A stereo recording of up to so many minutes is decoded once, whatever its channels hold.
_REMEMBERED_RECORDINGS = 128

_Planned = tuple[ChannelPlan, Callable[[], Iterable[Block]]]


def stream_audio(span: Span, warn: Callable[[str], None], *, as_recorded: bool = False) -> Iterator[Audio]:
    """The span as consecutive blocks of 60 s at most, with `start` in the file's time.

    Channels that hold different speech come apart: all blocks of one, then all of the next, with
    `Audio.channel` set and without the others' echo. Otherwise there is one mix. A chosen channel that holds
    what the others do is no side of a call, and has no `Audio.channel` either. `as_recorded` reads nothing
    outside the span, and so tells neither. Each warning is given once. Raises ClipError.
    """
    warn = cache(warn)
    blocks = decode(span, warn)
    head = next(blocks)
    channels = len(head.samples)
    if span.channel is not None:
        if not 1 <= span.channel <= channels:
            raise ClipError(f"{span.source}: there is no channel {span.channel}; the file has {channels}")
        channel, sides = span.channel - 1, None if channels == 1 or as_recorded else sides_of(span)
        is_side = as_recorded or (sides and channel in sides.own)
        for block in _without_echo(span, channel, sides, warn) or chain([head], blocks):
            samples = block.samples[min(channel, len(block.samples) - 1)].copy()
            yield Audio(samples, block.first / RATE, span.channel if is_side else None)
    elif channels == 1:
        yield from _mixed(chain([head], blocks), None)
    else:
        plan, again = _planned(head, blocks, lambda: decode(span, warn))
        if not plan.separate:
            yield from _mixed(again(), plan)
            return
        is_whole = not (span.start or span.only) and span.end is None
        sides = None if as_recorded else sides_of(span, (plan, again) if is_whole else None)
        for channel in plan.separate:
            own = _without_echo(span, channel, sides, warn) or again()
            yield from _separate_channel(own, channel, first=channel == plan.separate[0], channels=channels)


def sides_of(span: Span, planned: _Planned | None = None) -> Sides:
    """The sides of the span's whole recording, which are remembered for its other parts. Raises ClipError."""
    whole = Span(span.source, track=span.track)

    def readable() -> Iterator[Block]:
        with suppress(ClipError):  # Damage elsewhere in the recording is no fault of this part.
            yield from decode(whole, lambda _: None)

    found = remembered_sides(content_key(whole))
    if not found:
        if not planned and (head := next(blocks := readable(), None)):
            planned = _planned(head, blocks, readable)
        found.append(find_sides(planned[1](), planned[0]) if planned else Sides(0, frozenset(), {}))
    return found[0]


@lru_cache(_REMEMBERED_RECORDINGS)
def remembered_sides(_key: str) -> list[Sides]:
    """A place for one recording's sides, by its content key, which keeps no audio alive."""
    return []


def _planned(head: Block, rest: Iterator[Block], decode_again: Callable[[], Iterable[Block]]) -> _Planned:
    """The plan for some blocks' channels, and a function that gives the blocks again."""
    most = max(1, 2 * _HELD_BLOCKS // len(head.samples))
    held = [head, *islice(rest, most)]
    alike = (block.samples for block in chain(held, rest) if len(block.samples) == len(head.samples))
    return plan_channels(alike, surround=head.surround), (lambda: held) if len(held) <= most else decode_again


def _without_echo(
    span: Span, channel: int, sides: Sides | None, warn: Callable[[str], None]
) -> Iterator[Block] | None:
    """The span with the echo taken out of one channel. None if it has none."""
    if not (sides and sides.has_echo(channel)):
        return None
    margin = CONTEXT / RATE
    wider = replace(span, start=max(span.start - margin, 0.0), end=span.end and span.end + margin)
    return gathered(
        block.between(*_samples_of(span)) for block in sides.cleaned(decode(wider, warn), channel)
    )


def read_header(source: AudioSource) -> Header:
    """The source's codec, rate, channels and length, without decoding it. Raises ClipError."""
    if isinstance(source, AudioArray):
        codec = "pcm_f32le" if source.samples.dtype.kind == "f" else "pcm_s16le"
        return Header(codec, source.rate, len(source.samples), source.duration)
    from nadakata.io.audio.container import probe_header

    return probe_header(source)


def stated_length(span: Span) -> tuple[float, int]:
    """The span's seconds and channels, as its header states them.

    The seconds are infinite where it does not say. Both are 0 if it cannot be read.
    """
    try:
        header = read_header(span.source)
    except ClipError:
        return 0.0, 0
    seconds = min(header.seconds, math.inf if span.end is None else span.end) - span.start
    return max(seconds, 0.0), 1 if span.channel else header.channels


def decode(span: Span, warn: Callable[[str], None]) -> Iterator[Block]:
    """The span in one or more blocks of 60 s at most, with all its channels, whose number may change.

    Raises ClipError.
    """
    # A whole second lies on the grid of every sample rate, so a part has the very samples of the whole.
    second = max(int(span.start - _LEAD_IN_SECONDS), 0)
    until = math.inf if span.end is None else span.end + _LEAD_OUT_SECONDS
    if isinstance(span.source, AudioArray):
        blocks = _decode_array(span.source, span, second, until, warn)
    else:
        blocks = _decode_file(span.source, span, second, until, warn)
    return (block.only(span.only) for block in blocks) if span.only else blocks


def _decode_file(
    file: EncodedSource, span: Span, second: int, until: float, warn: Callable[[str], None]
) -> Iterator[Block]:
    from av import FFmpegError

    from nadakata.io.audio.frames import read_plain, resample_frames
    from nadakata.io.audio.track import open_track

    if not (span.start or span.track) and span.end is None and (whole := read_plain(file)):
        yield from gathered(_trimmed(resample_frames([whole]), 0, span, warn))
        return
    empty = True
    with open_track(file, span.track, second, warn) as track:
        try:
            for block in gathered(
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
    check_rate_and_channels(array, array.rate, len(array.samples))
    if (until := min(until, array.duration)) - second > MOST_SECONDS:
        raise too_long(array)
    wanted = array.samples[:, second * array.rate : math.ceil(until * array.rate)]
    scale, step = 1 / 2**15 if wanted.dtype == np.int16 else 1, _CHUNK_VALUES // len(wanted)
    chunks = (_scaled(wanted[:, at : at + step], scale) for at in range(0, wanted.shape[1], step))
    resampled: Iterator[tuple[Samples, bool]] = ((chunk, False) for chunk in chunks)
    if array.rate != RATE:
        from nadakata.io.audio.frames import as_frame, resample_frames

        resampled = resample_frames(as_frame(chunk, array.rate) for chunk in chunks)
    blocks = gathered(_trimmed(resampled, second * RATE, span, warn))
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
    for chunk, surround in chunks:
        block = Block(chunk, position, surround).between(*_samples_of(span))
        if not (sound := np.abs(block.samples) <= _LARGEST_SAMPLE).all():
            warn(f"{span.source}: some samples are not numbers (NaN or infinite) and were set to zero")
            block.samples[~sound] = 0
        yield block
        position += chunk.shape[1]


def _samples_of(span: Span) -> tuple[int, int | None]:
    return round(span.start * RATE), None if span.end is None else round(span.end * RATE)


def _separate_channel(
    blocks: Iterable[Block], channel: int, *, first: bool, channels: int
) -> Iterator[Audio]:
    """One channel of a call. A passage in another layout, such as a mono announcement, goes to the first."""
    for block in blocks:
        if len(block.samples) == channels:
            samples = block.samples[channel].copy()
        else:
            samples = _mix(block, None) if first else np.zeros_like(block.samples[0])
        yield Audio(samples, block.first / RATE, channel + 1)


def _mixed(blocks: Iterable[Block], plan: ChannelPlan | None) -> Iterator[Audio]:
    for block in blocks:
        yield Audio(_mix(block, plan), block.first / RATE)


def _mix(block: Block, plan: ChannelPlan | None) -> Samples:
    if len(block.samples) == 1:
        return block.samples[0]
    if plan is None or len(plan.weights) != len(block.samples):
        plan = plan_channels([block.samples], surround=True)
    return plan.weights @ block.samples
