"""One audio track of a file, in the file's own format and true to its clock."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain

import av
from av.container import InputContainer

from nadakata.core.audio import EncodedSource
from nadakata.core.errors import ClipError
from nadakata.core.limits import LONGEST_GAP_SECONDS
from nadakata.io.audio.container import (
    JITTER_SECONDS,
    check_length,
    is_cut_short,
    open_media,
    packets_of,
    readable_tracks,
)
from nadakata.io.audio.content import MOST_SECONDS, check_rate_and_channels, recording_parts, too_long

_CHUNK_SECONDS = 5
_CHUNK_VALUES = 4_000_000  # Five seconds of many channels at a high rate would take a gigabyte.
_SILENCE_SAMPLES = 48_000
_UNCHECKED_SECONDS = 55  # Less than a block, so that no work is done on a recording that is too long.
_NOTABLE_LOSS_SECONDS = 0.15  # A tag between two joined MP3 files reads as a frame or two of damage.
_SEEK_MARGIN_SECONDS = 0.3

# What the warnings say, for callers to which they matter more, or less.
DAMAGED, CUT_SHORT, FIRST_TRACK = (
    "part of the audio is damaged",
    "the file is cut short",
    "only the first of its",
)


@contextmanager
def open_track(
    file: EncodedSource, number: int | None, second: int, warn: Callable[[str], None]
) -> Iterator["Track"]:
    """The file's track, wound to `second` or, where it cannot seek so far, to an earlier whole second."""
    with open_media(file) as container:
        track = Track(container, file, warn, number)
        if track.seek(second):
            yield track
            return
    with open_media(file) as container:
        yield Track(container, file, warn, number)


class Track:
    """A decoder for one audio track, which fills the gaps in its timestamps and warns of damage.

    `start` is the second at which the chunks begin, and `position` how far decoding has come. `number` counts
    the readable tracks from 1.
    """

    def __init__(
        self,
        container: InputContainer,
        file: EncodedSource,
        warn: Callable[[str], None],
        number: int | None = None,
    ) -> None:
        readable = readable_tracks(container, file)
        if number is None and len(readable) > 1:
            warn(f"{file}: {FIRST_TRACK} {len(readable)} audio tracks is used")
        if number and number > len(readable):
            raise ClipError(f"{file}: there is no audio track {number}; the file has {len(readable)}")
        self._container, self._file, self._warn = container, file, warn
        self._stream = readable[(number or 1) - 1]
        self._stream.codec_context.thread_count = 1
        check_rate_and_channels(
            file, self._stream.codec_context.sample_rate, self._stream.codec_context.channels
        )
        self._tick = float(self._stream.time_base or 0)
        self._origin = max(container.start_time or 0, 0) / av.time_base
        self._number, self._later_parts = number or 1, recording_parts(file)[1:]
        self._frames: Iterator[av.AudioFrame] = chain(
            self._decode(packets_of(container, self._stream), self._stream), self._later_frames()
        )
        self._lost = 0.0
        self.start = 0
        self.position = 0.0

    def seek(self, second: int) -> bool:
        """Go to that whole second. False if the file could not seek, and must be opened again."""
        if self._container.duration and self._container.format.name != "mpegts":
            second = min(second, self._container.duration // av.time_base - 1)
        if second <= 0 or self._later_parts:
            return True
        # Take the clock's zero as decoding from the top would, so that a part agrees with the whole.
        if (offset := self._time(next(self._frames, None))) is None:
            return False
        self._origin += offset if offset <= JITTER_SECONDS else 0
        try:
            packets = self._packets_from(int((self._origin + second - _SEEK_MARGIN_SECONDS) / self._tick))
        except av.FFmpegError:
            return False
        frames = self._decode(packets, self._stream)
        if self._stream.codec_context.name == "vorbis":  # Its first frame after a seek can be misplaced.
            next(frames, None)
        frame = next(frames, None)
        if frame is None or (time := self._time(frame)) is None or time > second:
            return False
        self._frames, self._lost = chain([frame], frames), 0.0
        self.start, self.position = second, time
        return True

    def chunks(self, until: float) -> Iterator[av.AudioFrame]:
        """The sound up to the second `until`, in frames of several seconds, so that few need handling."""
        fifo = av.AudioFifo()
        full = None
        for frame in self._within_limits(self._gapless(), until):
            if self.position <= self.start:
                continue
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # The rate, layout or sample format has changed.
                yield from _drain(fifo)
                fifo = av.AudioFifo()
                fifo.write(frame)
            if full is None:
                full = min(_CHUNK_SECONDS * frame.sample_rate, _CHUNK_VALUES // frame.layout.nb_channels)
                if (early := frame.samples - round((self.position - self.start) * frame.sample_rate)) > 0:
                    fifo.read(early)
            if self.position > until:
                break
            if fifo.samples >= full:
                yield from _drain(fifo)
        else:
            self._check_ending()
        yield from _drain(fifo)
        self._check_damage()

    def frames(self, *, fill_gaps: bool) -> Iterator[tuple[float, av.AudioFrame]]:
        """Every frame as it was decoded, and the second at which it begins."""
        for frame in self._within_limits(self._gapless(fill=fill_gaps), math.inf):
            yield self.position - frame.samples / frame.sample_rate, frame
        self._check_ending()
        self._check_damage()

    def _time(self, frame: av.AudioFrame | None) -> float | None:
        return None if frame is None or frame.pts is None else frame.pts * self._tick - self._origin

    def _packets_from(self, pts: int) -> Iterator[av.Packet]:
        if self._container.format.name == "wav" and not self._stream.codec_context.name.startswith("pcm_"):
            # Seeking trusts the header's byte rate, which in ADPCM files is often wrong. Counting is exact.
            packets = packets_of(self._container, self._stream)
            return (one for one in packets if one.pts is None or one.pts + (one.duration or 0) > pts)
        self._container.seek(pts, stream=self._stream)
        return packets_of(self._container, self._stream)

    def _later_frames(self) -> Iterator[av.AudioFrame]:
        """Those of the files that were joined to the first. Each had its own clock, so they have no times."""
        for part in self._later_parts:
            try:
                with open_media(self._file, part) as container:
                    for stream in readable_tracks(container, self._file)[self._number - 1 : self._number]:
                        stream.codec_context.thread_count = 1
                        for frame in self._decode(packets_of(container, stream), stream):
                            frame.pts = None
                            yield frame
            except ClipError:
                self._lost = math.inf

    def _decode(self, packets: Iterator[av.Packet], stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        decode, tick = stream.codec_context.decode, float(stream.time_base or 0)
        try:
            for packet in packets:
                try:
                    yield from decode(packet)
                except av.FFmpegError:
                    self._lost += (packet.duration or 0) * tick
        except av.FFmpegError:
            self._lost = math.inf

    def _gapless(self, *, fill: bool = True) -> Iterator[av.AudioFrame]:
        """The frames, with silence where their timestamps leap."""
        checked = None
        for frame in self._frames:
            rate, pts = frame.sample_rate, frame.pts
            if rate != checked or (self._later_parts and pts is None):
                checked = rate
                check_rate_and_channels(self._file, rate, frame.layout.nb_channels)
            gap = 0.0 if pts is None else pts * self._tick - self._origin - self.position
            if not -1 < gap < LONGEST_GAP_SECONDS:
                self._origin += gap
            elif gap > JITTER_SECONDS:
                if self._container.format.name == "flac":  # It has no pauses; its parser drops bad frames.
                    self._lost += gap
                for silence in _silence(frame, round(gap * rate)):
                    self.position += silence.samples / rate
                    if fill:
                        yield silence
            self.position += frame.samples / rate
            yield frame

    def _within_limits(self, frames: Iterator[av.AudioFrame], until: float) -> Iterator[av.AudioFrame]:
        """A short part of any recording may be read."""
        unchecked = until - self.start > MOST_SECONDS
        for frame in frames:
            seconds = self.position - self.start
            if unchecked and seconds > _UNCHECKED_SECONDS:
                unchecked = False
                check_length(self._file, self._stream.index, self.start)
            if seconds > MOST_SECONDS:
                raise too_long(self._file)
            yield frame

    def _check_damage(self) -> None:
        if self._lost > _NOTABLE_LOSS_SECONDS and self.position:
            self._warn(f"{self._file}: {DAMAGED} and was skipped")

    def _check_ending(self) -> None:
        if self.position and is_cut_short(self._file, self._container, self._stream, self.position):
            self._lost = 0.0
            self._warn(
                f"{self._file}: {CUT_SHORT}: it is shorter than its header says, "
                f"and ends at {self.position:.1f} s"
            )


def _drain(fifo: av.AudioFifo) -> Iterator[av.AudioFrame]:
    if (chunk := fifo.read()) is not None:
        chunk.pts = None
        yield chunk


def _silence(like: av.AudioFrame, samples: int) -> Iterator[av.AudioFrame]:
    level = b"\x80" if like.format.name.startswith("u8") else b"\0"
    step = min(like.sample_rate, _SILENCE_SAMPLES)
    for done in range(0, samples, step):
        frame = av.AudioFrame(like.format, like.layout, min(step, samples - done))
        frame.sample_rate = like.sample_rate
        for plane in frame.planes:
            plane.update(level * plane.buffer_size)
        yield frame
