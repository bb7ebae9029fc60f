"""One audio track of a file, in the file's own format and true to its clock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import av
from av.container import InputContainer

from nadakata.core.errors import ClipError
from nadakata.io.media.content import stat_recording
from nadakata.io.media.ogg import is_chained
from nadakata.io.media.truncation import is_cut_short

# Formats that hold their own sound. Playlists and the like, which open other files or hosts, are left out.
_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,g722,g729,gsm,ilbc,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,qcp,rm,shn,tta,voc,w64,wav,wv"
)
_CHUNK_SECONDS = 5
_JITTER_SECONDS = 0.06  # Timestamps that stray less than this from the count of samples mark no gap.
_LONGEST_GAP_SECONDS = 3600  # A greater leap is a clock that was set anew.
_NOTABLE_LOSS_SECONDS = 0.15  # A tag between two joined MP3 files reads as a frame or two of damage.
_SEEK_MARGIN_SECONDS = 0.3

# What the warnings say, for callers to which they matter more, or less.
DAMAGED, CUT_SHORT, FIRST_TRACK = (
    "part of the audio is damaged",
    "the file is cut short",
    "only the first of its",
)


@contextmanager
def open_track(file: Path, second: int, warn: Callable[[str], None]) -> Iterator["Track"]:
    """The file's track, wound to `second` or, where it cannot seek so far, to an earlier whole second."""
    with open_media(file) as container:
        track = Track(container, file, warn)
        if track.seek(second):
            yield track
            return
    with open_media(file) as container:
        yield Track(container, file, warn)


def open_media(file: Path, *, odd_tags: str = "ignore") -> InputContainer:
    """`odd_tags` is the error handler for tags that are not UTF-8. Raises ClipError."""
    stat_recording(file)
    try:
        return av.open(
            str(file.absolute()), container_options={"format_whitelist": _FORMATS}, metadata_errors=odd_tags
        )
    except PermissionError as error:
        raise ClipError(f"{file}: the file cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise ClipError(f"{file}: not audio or video in a known format, or damaged or cut short") from error


def readable_tracks(container: InputContainer, file: Path) -> list[av.AudioStream]:
    """At least one. Raises ClipError."""
    if not (tracks := container.streams.audio):
        raise ClipError(f"{file}: the file has no audio track")
    if not (readable := [track for track in tracks if track.codec_context and track.time_base]):
        raise ClipError(f"{file}: the audio is in a codec that cannot be decoded")
    return readable


class Track:
    """`start` is the second at which the chunks begin, and `position` how far decoding has come.

    `number` counts the readable tracks from 1.
    """

    def __init__(
        self, container: InputContainer, file: Path, warn: Callable[[str], None], number: int | None = None
    ) -> None:
        readable = readable_tracks(container, file)
        if number is None and len(readable) > 1:
            warn(f"{file}: {FIRST_TRACK} {len(readable)} audio tracks is used")
        self._container, self._file, self._warn = container, file, warn
        self._stream = readable[(number or 1) - 1]
        self._stream.codec_context.thread_count = 1
        self._tick = float(self._stream.time_base or 0)
        self._origin = max(container.start_time or 0, 0) / av.time_base
        self._frames = self._decode(container.demux(self._stream))
        self._lost = 0.0
        self.start = 0
        self.position = 0.0

    def seek(self, second: int) -> bool:
        """False if the file could not seek and must be opened again."""
        if self._container.duration and self._container.format.name != "mpegts":
            second = min(second, self._container.duration // av.time_base - 1)
        if second <= 0 or self._is_chained():
            return True
        # Take the clock's zero as decoding from the top would, so that a part agrees with the whole.
        if (offset := self._time(next(self._frames, None))) is None:
            return False
        self._origin += offset if offset <= _JITTER_SECONDS else 0
        try:
            packets = self._packets_from(int((self._origin + second - _SEEK_MARGIN_SECONDS) / self._tick))
        except av.FFmpegError:
            return False
        frames = self._decode(packets)
        if self._stream.codec_context.name == "vorbis":  # Its first frame after a seek can be misplaced.
            next(frames, None)
        frame = next(frames, None)
        if frame is None or (time := self._time(frame)) is None or time > second:
            return False
        self._frames, self._lost = chain([frame], frames), 0.0
        self.start, self.position = second, time
        return True

    def chunks(self, until: float) -> Iterator[av.AudioFrame]:
        """Seconds of sound at a time, so that little is done for each of the file's small frames."""
        fifo = av.AudioFifo()
        begun = False
        for frame in self._gapless():
            if self.position <= self.start:
                continue
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # The rate, layout or sample format has changed.
                yield from _drain(fifo)
                fifo = av.AudioFifo()
                fifo.write(frame)
            if not begun:
                begun = True
                if (early := frame.samples - round((self.position - self.start) * frame.sample_rate)) > 0:
                    fifo.read(early)
            if self.position > until:
                break
            if fifo.samples >= _CHUNK_SECONDS * frame.sample_rate:
                yield from _drain(fifo)
        else:
            self._check_ending()
        yield from _drain(fifo)
        self._check_damage()

    def frames(self, *, fill_gaps: bool) -> Iterator[tuple[float, av.AudioFrame]]:
        """Every frame as it was decoded, and the second at which it begins."""
        for frame in self._gapless(fill=fill_gaps):
            yield self.position - frame.samples / frame.sample_rate, frame
        self._check_ending()
        self._check_damage()

    def _is_chained(self) -> bool:
        container = self._container
        return container.format.name == "ogg" and len(container.streams) == 1 and is_chained(self._file)

    def _time(self, frame: av.AudioFrame | None) -> float | None:
        return None if frame is None or frame.pts is None else frame.pts * self._tick - self._origin

    def _packets_from(self, pts: int) -> Iterator[av.Packet]:
        if self._container.format.name == "wav" and not self._stream.codec_context.name.startswith("pcm_"):
            # Seeking trusts the header's byte rate, which in ADPCM files is often wrong. Counting is exact.
            return (
                p
                for p in self._container.demux(self._stream)
                if p.pts is None or p.pts + (p.duration or 0) > pts
            )
        self._container.seek(pts, stream=self._stream)
        return self._container.demux(self._stream)

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
        decode = self._stream.codec_context.decode
        try:
            for packet in packets:
                try:
                    yield from decode(packet)
                except av.FFmpegError:
                    self._lost += (packet.duration or 0) * self._tick
        except IndexError:  # PyAV raises it after the last packet, when a stream has appeared midway.
            return
        except av.FFmpegError:
            self._lost = float("inf")

    def _gapless(self, *, fill: bool = True) -> Iterator[av.AudioFrame]:
        """The frames, with silence where their timestamps leap."""
        for frame in self._frames:
            rate, pts = frame.sample_rate, frame.pts
            gap = 0.0 if pts is None else pts * self._tick - self._origin - self.position
            if not -1 < gap < _LONGEST_GAP_SECONDS:
                self._origin += gap
            elif gap > _JITTER_SECONDS:
                if self._container.format.name == "flac":  # It has no pauses; its parser drops bad frames.
                    self._lost += gap
                for silence in _silence(frame, round(gap * rate)):
                    self.position += silence.samples / rate
                    if fill:
                        yield silence
            self.position += frame.samples / rate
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
    for done in range(0, samples, like.sample_rate):
        frame = av.AudioFrame(like.format, like.layout, min(like.sample_rate, samples - done))
        frame.sample_rate = like.sample_rate
        for plane in frame.planes:
            plane.update(level * plane.buffer_size)
        yield frame
