"""A recording written again with its sound edited and all else as it was, a frame at a time."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from nadakata.core.errors import ClipError
from nadakata.io.audio.container import KEEP_TAG_BYTES, open_media, packets_of, readable_tracks
from nadakata.io.audio.content import recording_parts
from nadakata.io.audio.parts import AS_IT_IS
from nadakata.io.audio.rewriting.formats import (
    OUTPUT_FORMATS,
    Encoder,
    OutputFormat,
    choose_encoder,
    encoder_name,
    output_format,
)
from nadakata.io.audio.rewriting.metadata import (
    Scrubber,
    add_copy,
    attach_cover,
    can_carry,
    carry_tags,
    is_cover,
    kind_of_stream,
    muxer_options,
    without_stale_tags,
)
from nadakata.io.audio.track import Track

# Takes the second at which a frame begins, on the clock that transcripts use, and the frame.
Edit = Callable[[float, av.AudioFrame], av.AudioFrame]
TimedFrame = tuple[float, av.AudioFrame]

_ROUNDING_SECONDS = 0.002  # Matroska gives times in milliseconds.
_NO_DELAY = ("adts", "avi")


Warn = Callable[[str], None]
_TIMED_READERS = {kind.reader for kind in OUTPUT_FORMATS.values() if kind.timed}


@dataclass(frozen=True)
class MediaContents:
    """What a media file holds.

    `channels` has an entry for each readable audio track. `tracks` counts the others too. `findings` are the
    scrubber's. A file is not `well_formed` if players may stop before its end.
    """

    reader: str
    channels: tuple[int, ...]
    tracks: int
    findings: list[str]
    well_formed: bool


@dataclass(frozen=True, eq=False)
class _EditedTrack:
    """An audio track on its way to the output."""

    frames: Iterator[TimedFrame]
    edit: Edit
    encoder: Encoder


def contents_of(file: Path, scrubber: Scrubber | None = None) -> MediaContents:
    """What the file holds, found without decoding it. Raises ClipError."""
    with open_media(file) as source:
        channels = tuple(track.codec_context.channels for track in readable_tracks(source, file))
        findings = scrubber.findings(source) if scrubber else []
        well_formed = recording_parts(file) == AS_IT_IS
        return MediaContents(_reader(source), channels, len(source.streams.audio), findings, well_formed)


def rewrite(
    file: Path, draft: Path, edits: Mapping[int, Edit], warn: Warn, scrubber: Scrubber | None = None
) -> None:
    """Write the audio tracks that `edits` names, counted from 1, and no other. Raises ClipError."""
    kind, scrubber = output_format(draft), scrubber or Scrubber()
    with ExitStack() as stack:
        source = stack.enter_context(open_media(file))
        tracks, origin, sounds = readable_tracks(source, file), _origin(source, kind), {}
        for number, edit in edits.items():
            # A reader of its own gives each track the very clock on which its words were timed.
            track = Track(stack.enter_context(open_media(file)), file, warn, number)
            frames, stream = track.frames(fill_gaps=origin is None), tracks[number - 1]
            if _reader(source) == "mov" and not stream.codec_context.codec.lossless:
                frames = without_padding(frames, stream)
            if (first := next(frames, None)) is None:
                raise ClipError(f"{file}: the file holds no audio that can be decoded")
            if (encoder := choose_encoder(stream, first[1], kind)) is None:
                raise ClipError(
                    f"{file}: a {draft.suffix} file cannot hold its {first[1].layout.nb_channels} channels "
                    f"at {first[1].sample_rate} Hz. Write .wav or .mkv"
                )
            if change := _change(stream, first[1], encoder, _reader(source) == kind.reader):
                warn(f"{file}: {change}")
            sounds[stream.index] = _EditedTrack(chain([first], frames), edit, encoder)
        films = (stream for stream in source.streams.video if not is_cover(stream))
        if kind.video and len(recording_parts(file)) > 1 and any(films):
            warn(f"{file}: it is several files joined, and only the first one's picture is kept")
        options = muxer_options(source, kind)
        try:
            with av.open(
                str(draft.absolute()), "w", kind.muxer, container_options=options, **KEEP_TAG_BYTES
            ) as target:
                _write(source, target, sounds, kind, origin, lambda text: warn(f"{file}: {text}"), scrubber)
        except OSError:
            raise  # A full disk is not the recording's fault.
        except (av.FFmpegError, ValueError) as error:
            raise ClipError(f"{file}: it cannot be written as {draft.suffix} ({error}). Try .mkv") from error


def _write(
    source: InputContainer,
    target: OutputContainer,
    sounds: Mapping[int, _EditedTrack],
    kind: OutputFormat,
    origin: float | None,
    warn: Warn,
    scrubber: Scrubber,
) -> None:
    flows, copies, covers = [], {}, []
    add_audio = next(iter(sounds.values())).encoder.add_to
    for stream in source.streams:
        if sound := sounds.get(stream.index):
            new = sound.encoder.add_to(target)
            new.metadata.update(scrubber.tags(without_stale_tags(stream.metadata)))
            new.disposition = stream.disposition
            flows.append(recode(sound.frames, sound.edit, new, origin))
        elif not scrubber.keeps(kind_of_stream(stream)) or (scrubber.private and is_cover(stream)):
            continue
        elif is_cover(stream) and kind.reader in ("matroska", "ogg"):
            covers.append(cast(av.VideoStream, stream))
        elif can_carry(stream, kind, add_audio):
            copies[stream.index] = add_copy(target, stream, scrubber)
        elif stream.type == "video" and kind.video and not is_cover(stream):
            raise ValueError(f"that cannot hold {stream.name or 'its'} video")
        elif stream.type in ("subtitle", "attachment") or is_cover(stream):
            warn(f"the output cannot hold its {'cover' if stream.type == 'video' else stream.type + 's'}")
    packets = (
        scrubber.picture(packet) if packet.stream and packet.stream.type == "video" else packet
        for packet in packets_of(source)
        if packet.size
    )
    for cover in covers:  # Covers come first, in order, whatever their place in the file.
        picture = next(packet for packet in packets if packet.stream_index == cover.index)
        if not attach_cover(target, target.streams.audio[0], cover, bytes(picture), scrubber):
            warn("the output cannot hold its cover")
    carry_tags(source, target, kind, scrubber)
    if copies:
        flows.append(_copied(packets, copies, origin or 0.0))
    for packet in heapq.merge(*flows, key=_time):
        target.mux_one(packet)


def recode(
    frames: Iterable[TimedFrame], edit: Edit, stream: av.AudioStream, origin: float | None
) -> Iterator[av.Packet]:
    """The packets of the frames, edited and encoded for `stream`.

    With an `origin`, frames keep their own times less that much, and so their gaps. Else they abut.
    """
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


def without_padding(frames: Iterable[TimedFrame], source: av.AudioStream) -> Iterator[TimedFrame]:
    """The frames up to the stated end. An MP4 track ends within its last frame, which is decoded whole."""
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
    frames: Iterable[TimedFrame], edit: Edit, stream: av.AudioStream, origin: float | None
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


def _copied(packets: Iterator[av.Packet], copies: Mapping[int, Stream], origin: float) -> Iterator[av.Packet]:
    for packet in packets:
        if (copy := copies.get(packet.stream_index)) is not None:
            shift = round(origin / packet.time_base)
            packet.pts, packet.dts = (
                None if time is None else time - shift for time in (packet.pts, packet.dts)
            )
            packet.stream = copy
            yield packet


def _time(packet: av.Packet) -> float:
    return -math.inf if packet.dts is None else packet.dts * float(packet.time_base)


def _reader(source: InputContainer) -> str:
    return source.format.name.split(",")[0]


def _origin(source: InputContainer, kind: OutputFormat) -> float | None:
    """What to take off every time. None where the source or the output keeps no times."""
    if (
        not kind.timed
        or _reader(source) not in _TIMED_READERS
        or (_reader(source) == "ogg" and not kind.video)
    ):
        return None
    return 0.0 if _reader(source) == kind.reader else max(source.start_time or 0, 0) / av.time_base


def _change(stream: av.AudioStream, first: av.AudioFrame, encoder: Encoder, same_kind: bool) -> str | None:
    own = encoder_name(stream)
    if encoder.rate != first.sample_rate and not own == encoder.codec == "libopus":
        return f"the output cannot hold {first.sample_rate} Hz, so it has {encoder.rate} Hz"
    if same_kind and encoder.codec != own:
        names = (name.removeprefix("lib") for name in (own, encoder.codec))
        return "its {} audio is written as {}".format(*names)
    return None
