"""One audio track on its way from its decoder, through an edit, to its encoder."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import chain, groupby

import av

# Takes the second at which a frame begins, on the clock that transcripts use, and the frame.
Edit = Callable[[float, av.AudioFrame], av.AudioFrame]
Placed = tuple[float, av.AudioFrame]

_ROUNDING_SECONDS = 0.002  # Matroska gives times in milliseconds.
_NO_DELAY = ("adts", "avi")


def recode(
    frames: Iterable[Placed], edit: Edit, stream: av.AudioStream, origin: float | None
) -> Iterator[av.Packet]:
    """With an `origin`, frames keep their own times less that much, and so their gaps. Else they abut."""
    last = None
    for frame in chain(_converted(frames, edit, stream, origin), [None]):
        for packet in stream.encode(frame):
            if packet.dts is not None:
                if last is not None and packet.dts <= last:  # The recorder's clock stepped back.
                    packet.pts = packet.dts = last + 1
                last = packet.dts
                if 2 * packet.dts + (packet.duration or 0) < 0 and stream.container.format.name in _NO_DELAY:
                    continue  # They have no way to say that the encoder's first frame is not sound.
            yield packet


def without_padding(frames: Iterable[Placed], source: av.AudioStream) -> Iterator[Placed]:
    """An MP4 track ends within its last frame, which the decoder gives whole."""
    last = None
    for placed in frames:
        if last:
            yield last
        last = placed
    if last is None:
        return
    second, frame = last
    if frame.pts is not None and source.duration and source.time_base:
        seconds = ((source.start_time or 0) + source.duration - frame.pts) * source.time_base
        if 0 < (samples := round(seconds * frame.sample_rate)) < frame.samples:
            fifo, pts, frame.pts = av.AudioFifo(), frame.pts, None
            fifo.write(frame)
            frame = fifo.read(samples) or frame
            frame.pts, frame.time_base = pts, source.time_base
    yield second, frame


def _converted(
    frames: Iterable[Placed], edit: Edit, stream: av.AudioStream, origin: float | None
) -> Iterator[av.AudioFrame]:
    codec = stream.codec_context
    rate, tick = codec.sample_rate, Fraction(1, codec.sample_rate)
    read = offset = 0.0
    written = 0
    for _, run in groupby(frames, lambda one: (one[1].format.name, one[1].layout.name, one[1].sample_rate)):
        resampler = av.AudioResampler(codec.format, codec.layout, rate, threads=1)
        for second, frame in chain(run, [(0.0, None)]):
            if frame is not None:
                if origin is not None and frame.time is not None:
                    late = frame.time - origin - read
                    offset = late if abs(late - offset) > _ROUNDING_SECONDS else offset
                read += frame.samples / frame.sample_rate
                frame = edit(second, frame)
                frame.pts = None
            for converted in resampler.resample(frame):
                converted.pts, converted.time_base = written + round(offset * rate), tick
                written += converted.samples
                yield converted
