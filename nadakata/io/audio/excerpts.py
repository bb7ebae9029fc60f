"""Sound for a browser: what it can play as it is, and small Opus copies of the rest."""

import io
import math
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from nadakata.core.audio import RATE, AudioSource, Samples
from nadakata.core.row import Span
from nadakata.io.audio.container import open_media, readable_tracks
from nadakata.io.audio.content import recording_parts
from nadakata.io.audio.decoding import decode, read_header
from nadakata.io.audio.parts import AS_IT_IS

# What current browsers play and seek in exactly, by the first name of the container's format.
_PLAYABLE = {
    "wav": {"pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le", "pcm_alaw", "pcm_mulaw"},
    "flac": {"flac"},
    "mp3": {"mp3"},
    "ogg": {"opus", "vorbis"},
    "matroska": {"opus", "vorbis"},
    "mov": {"aac"},
}
_BITS_A_SECOND = {"mono": 24_000, "stereo": 36_000}


@dataclass(frozen=True)
class Playability:
    """What the review page needs to know of a recording.

    `playable` says whether a browser, given the file, plays the track that was scored. `seconds` is the
    length that the header states, if it does.
    """

    seconds: float | None
    channels: int
    playable: bool


def inspect_recording(file: AudioSource) -> Playability:
    """Whether a browser can play the file, found without decoding it. Raises ClipError.

    A page cannot link to audio in memory, so that is never playable.
    """
    if not isinstance(file, Path):
        header = read_header(file)
        return Playability(header.seconds if math.isfinite(header.seconds) else None, header.channels, False)
    parts = recording_parts(file)
    with open_media(file) as container:
        form, codec = container.format.name.split(",")[0], readable_tracks(container, file)[0].codec_context
        films = [one for one in container.streams.video if not one.disposition & Disposition.attached_pic]
        playable = (
            codec.codec.canonical_name in _PLAYABLE.get(form, ())
            and len(container.streams.audio) == 1
            and codec.channels <= 2
            and not films  # A browser may refuse a whole file for a picture that it cannot show.
            and parts == AS_IT_IS
            and (form != "mp3" or _is_steady_mp3(container))
        )
        seconds = (
            (container.duration or math.inf) / av.time_base if len(parts) == 1 else read_header(file).seconds
        )
        return Playability(seconds if math.isfinite(seconds) else None, codec.channels, playable)


def _is_steady_mp3(container: InputContainer) -> bool:
    """Browsers seek by guesswork where the bit rate varies, and stop where the sample rate changes."""
    headers = (bytes(packet)[:4] for packet in container.demux(audio=0) if packet.size >= 4)
    # The version and layer, the two rates, and whether it is mono.
    kinds = groupby((header[1], header[2] >> 2, header[3] >> 6 == 3) for header in headers)
    try:
        return len(list(islice(kinds, 2))) == 1
    except av.FFmpegError:
        return False


def opus_excerpt(span: Span) -> bytes:
    """The span as Ogg Opus that begins at its start. Two channels stay apart. Raises ClipError."""
    packed, stream, written = io.BytesIO(), None, 0
    with av.open(packed, "w", format="ogg") as container:
        for block in decode(span, warn=lambda _: None):  # Scoring has given the warnings.
            if stream is None:
                layout = "stereo" if span.channel is None and len(block.samples) == 2 else "mono"
                # The transform coder alone, at little effort, is several times as fast as the default.
                options = {"application": "lowdelay", "compression_level": "1"}
                stream = container.add_stream("libopus", RATE, options, layout=layout)
                stream.codec_context.bit_rate = _BITS_A_SECOND[layout]
            samples = _laid_out(block.samples, span.channel, stream.codec_context.channels)
            frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1), "flt", stream.codec_context.layout)
            frame.sample_rate, frame.pts = RATE, written
            written += frame.samples
            container.mux(stream.encode(frame))
        assert stream is not None
        container.mux(stream.encode(None))
    return packed.getvalue()


def _laid_out(samples: Samples, channel: int | None, channels: int) -> Samples:
    if channel is not None:
        return samples[[min(channel, len(samples)) - 1]]
    if len(samples) == channels:
        return samples
    return np.tile(samples.sum(axis=0) / np.float32(np.sqrt(len(samples))), (channels, 1))
