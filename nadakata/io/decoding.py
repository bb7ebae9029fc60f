"""From a file to blocks of 16 kHz samples, with all their channels and true to the file's clock."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.content import stat_recording
from nadakata.io.truncation import is_cut_short

BLOCK = 60 * RATE

# Formats that hold their own sound. Playlists and the like, which open other files or hosts, are left out.
_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,g722,g729,gsm,ilbc,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,qcp,rm,shn,tta,voc,w64,wav,wv"
)
_CHUNK_SECONDS = 5
_JITTER_SECONDS = 0.06  # Timestamps that stray less than this from the count of samples mark no gap.
_LONGEST_GAP_SECONDS = 3600  # A greater leap is a clock that was set anew.
_NOTABLE_LOSS_SECONDS = 0.15  # A tag between two joined MP3 files reads as a frame or two of damage.


@dataclass(frozen=True, eq=False)
class Block:
    """`samples` has shape (channels, n); `first` counts samples from the file's beginning."""

    samples: Samples
    first: int
    surround: bool = False


def decode(span: Span, warn: Callable[[str], None]) -> Iterator[Block]:
    """The span's consecutive blocks, of `BLOCK` samples at most. The number of channels may change."""
    first = round(span.start * RATE)
    last = None if span.end is None else round(span.end * RATE)
    # A whole second lies on the grid of every sample rate, and the lead-in lets codec and resampler settle.
    lead_in = max(int(span.start - 0.5), 0)
    with _open(span.file) as container:
        reader = _Reader(container, span.file, warn)
        if reader.seek(lead_in):
            yield from _blocks(reader, span, first, last, warn)
            return
    with _open(span.file) as container:
        yield from _blocks(_Reader(container, span.file, warn), span, first, last, warn)


def _open(file: Path) -> InputContainer:
    stat_recording(file)
    try:
        return av.open(
            str(file.absolute()), container_options={"format_whitelist": _FORMATS}, metadata_errors="ignore"
        )
    except PermissionError as error:
        raise ClipError(f"{file}: the file cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        raise ClipError(f"{file}: not audio or video in a known format, or its header is damaged") from error


class _Reader:
    """The frames of one audio track, gathered into chunks so that the work on each frame stays small."""

    def __init__(self, container: InputContainer, file: Path, warn: Callable[[str], None]) -> None:
        tracks = container.streams.audio
        if not tracks:
            raise ClipError(f"{file}: the file has no audio track")
        self.stream = next((track for track in tracks if track.codec_context is not None), tracks[0])
        if self.stream.codec_context is None:
            raise ClipError(f"{file}: the audio is in a codec that cannot be decoded")
        if len(tracks) > 1:
            warn(f"{file}: only the first of its {len(tracks)} audio tracks is used")
        self.stream.codec_context.thread_count = 1
        self.container, self.file, self.warn = container, file, warn
        self.tick = float(self.stream.time_base or 0)
        self.origin = max(container.start_time or 0, 0) / av.time_base
        self.frames = self._frames()
        self.start = 0
        self.position = 0.0
        self.lost = 0.0

    def seek(self, second: int) -> bool:
        """Make the chunks begin at `second`. False if the file cannot seek and must be opened again."""
        if not second:
            return True
        try:
            self.container.seek(int((self.origin + second - 0.1) / self.tick), stream=self.stream)
        except (av.FFmpegError, OverflowError, ZeroDivisionError):
            return False
        frame = next(self.frames, None)
        if frame is None or frame.pts is None or frame.pts * self.tick - self.origin > second:
            return False
        self.frames = chain([frame], self.frames)
        self.start, self.position, self.lost = second, frame.pts * self.tick - self.origin, 0.0
        return True

    def chunks(self, until: float) -> Iterator[av.AudioFrame]:
        """Seconds of sound at a time, in the file's own format, with silence where its timestamps leap."""
        fifo = av.AudioFifo()
        early = self.start - self.position
        for frame in self._filled():
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # The rate, layout or sample format has changed.
                yield from _drain(fifo)
                fifo = av.AudioFifo()
                fifo.write(frame)
            if early > 0:
                if self.position <= self.start:
                    continue
                if surplus := fifo.samples - round((self.position - self.start) * frame.sample_rate):
                    fifo.read(max(surplus, 1), partial=True)
                early = 0
            if self.position > until:
                break
            if fifo.samples >= _CHUNK_SECONDS * frame.sample_rate:
                yield from _drain(fifo)
        else:
            self._check_ending()
        yield from _drain(fifo)
        if self.lost > _NOTABLE_LOSS_SECONDS and self.position:
            self.warn(f"{self.file}: part of the audio is damaged and was skipped")

    def _filled(self) -> Iterator[av.AudioFrame]:
        for frame in self.frames:
            rate, pts = frame.sample_rate, frame.pts
            gap = 0.0 if pts is None else pts * self.tick - self.origin - self.position
            if not -1 < gap < _LONGEST_GAP_SECONDS:
                self.origin += gap
            elif gap > _JITTER_SECONDS:
                for silence in _silence(frame, round(gap * rate)):
                    self.position += silence.samples / rate
                    yield silence
            self.position += frame.samples / rate
            yield frame

    def _frames(self) -> Iterator[av.AudioFrame]:
        try:
            for packet in self.container.demux(self.stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.lost += (packet.duration or 0) * self.tick
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError when a stream appears midway.
            self.lost = float("inf")

    def _check_ending(self) -> None:
        if self.position and is_cut_short(self.file, self.container, self.stream, self.position):
            self.lost = 0.0
            self.warn(
                f"{self.file}: the file is cut short: it is shorter than its header says, "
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


def _resampled(chunks: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    resampler, setup = None, None
    for chunk in chunks:
        if (found := (chunk.format.name, chunk.layout.name, chunk.sample_rate)) != setup:
            if resampler:
                yield from resampler.resample(None)
            plain = chunk.sample_rate == RATE and chunk.format.name in _FULL_SCALE
            resampler, setup = None if plain else av.AudioResampler("fltp", rate=RATE), found
        yield from resampler.resample(chunk) if resampler else [chunk]
    if resampler:
        yield from resampler.resample(None)


_FULL_SCALE = {"s16": 2**15, "s16p": 2**15, "flt": 1, "fltp": 1}


def _samples(frame: av.AudioFrame) -> Samples:
    values = frame.to_ndarray()
    if not frame.format.is_planar:
        values = values.reshape(frame.samples, -1).T
    return np.multiply(values, 1 / _FULL_SCALE[frame.format.name], dtype=np.float32, order="C")


def _blocks(
    reader: _Reader, span: Span, first: int, last: int | None, warn: Callable[[str], None]
) -> Iterator[Block]:
    position = reader.start * RATE
    pieces: list[Samples] = []
    held, start, surround = 0, first, False
    for frame in _resampled(reader.chunks(float("inf") if last is None else last / RATE + 0.05)):
        piece = _samples(frame)[
            :, max(first - position, 0) : None if last is None else max(last - position, 0)
        ]
        position += frame.samples
        if not np.isfinite(piece).all():
            warn(f"{span.file}: some samples are not numbers (NaN or infinite) and were set to zero")
            np.nan_to_num(piece, copy=False, posinf=0, neginf=0)
        while piece.size:
            if held == BLOCK or (pieces and len(piece) != len(pieces[0])):
                yield Block(np.concatenate(pieces, axis=1), start, surround)
                pieces, held, start = [], 0, start + held
            pieces.append(piece[:, : BLOCK - held])
            piece, held = piece[:, BLOCK - held :], held + pieces[-1].shape[1]
            surround = len(pieces[0]) > 2 and any(c.name == "LFE" for c in frame.layout.channels)
    if pieces:
        yield Block(np.concatenate(pieces, axis=1), start, surround)
    elif not reader.position:
        raise ClipError(f"{span.file}: the file holds no audio that can be decoded")
    else:
        raise ClipError(
            f"{span.file}: start is {span.start:g} s, but the audio ends at {reader.position:.2f} s"
        )
