"""The formats that can be written, and the choice of an encoder: the track's own, or the nearest to it."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import av
from av.container import OutputContainer

from nadakata.core.errors import unknown_choice
from nadakata.io.audio.container import KEEP_TAG_BYTES


@dataclass(frozen=True)
class OutputFormat:
    """A kind of media file that can be written.

    `reader` is the name under which FFmpeg reads it. In `codecs`, PCM takes the source's bit depth. A `timed`
    file gives each packet a time; the others are one unbroken run of samples.
    """

    muxer: str
    reader: str
    codecs: tuple[str, ...]
    timed: bool = False
    video: bool = False
    many_tracks: bool = False


def _film(
    muxer: str, reader: str, *codecs: str, video: bool = True, many_tracks: bool = True
) -> OutputFormat:
    return OutputFormat(muxer, reader, codecs, timed=True, video=video, many_tracks=many_tracks)


_SUFFIXES = {
    "wav wave": OutputFormat("wav", "wav", ("pcm_le",)),
    "w64": OutputFormat("w64", "w64", ("pcm_le",)),
    "caf": OutputFormat("caf", "caf", ("pcm_le",)),
    "aiff aif aifc": OutputFormat("aiff", "aiff", ("pcm_be",)),
    "au": OutputFormat("au", "au", ("pcm_be",)),
    "flac": OutputFormat("flac", "flac", ("flac",)),
    "wv": OutputFormat("wv", "wv", ("wavpack",)),
    "mp3 mpga": OutputFormat("mp3", "mp3", ("libmp3lame",)),
    "mp2": OutputFormat("mp2", "mp3", ("mp2",)),
    "aac": OutputFormat("adts", "aac", ("aac",)),
    "ac3": OutputFormat("ac3", "ac3", ("ac3",)),
    "opus": OutputFormat("opus", "ogg", ("libopus",)),
    "ogg oga": OutputFormat("ogg", "ogg", ("libvorbis", "libopus", "flac")),
    "ogv": _film("ogv", "ogg", "libvorbis", "libopus", "flac"),
    "m4a m4b": _film("mp4", "mov", "aac", "alac", video=False),
    "mp4 m4v": _film("mp4", "mov", "aac", "libmp3lame", "ac3", "eac3"),
    "mov": _film("mov", "mov", "aac", "alac"),
    "3gp 3gpp": _film("3gp", "mov", "aac"),
    "mka": _film("matroska", "matroska", "flac", "pcm_le", video=False),
    "mkv": _film("matroska", "matroska", "flac", "pcm_le"),
    "webm": _film("webm", "matroska", "libopus"),
    "weba": _film("webm", "matroska", "libopus", video=False),
    "wma": _film("asf", "asf", "wmav2", video=False),
    "wmv asf": _film("asf", "asf", "wmav2"),
    "avi": _film("avi", "avi", "libmp3lame", "pcm_le"),
    "flv": _film("flv", "flv", "aac", many_tracks=False),
    "ts mts m2ts": _film("mpegts", "mpegts", "aac", "ac3"),
    "mpg mpeg": _film("mpeg", "mpeg", "mp2", "ac3"),
}
OUTPUT_FORMATS = {f".{suffix}": kind for suffixes, kind in _SUFFIXES.items() for suffix in suffixes.split()}


def output_format(path: Path) -> OutputFormat:
    """The format that the path's extension names. Raises UsageError."""
    if (kind := OUTPUT_FORMATS.get(path.suffix.lower())) is None:
        raise unknown_choice("output format", path.suffix or str(path), OUTPUT_FORMATS)
    return kind


def accepts(kind: OutputFormat, add_streams: Callable[[OutputContainer], object]) -> bool:
    """Whether the format can hold the streams.

    Found by writing a header to memory, since many muxers do not say beforehand.
    """
    try:
        with av.open(io.BytesIO(), "w", kind.muxer, **KEEP_TAG_BYTES) as trial:
            add_streams(trial)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


_ENCODER_OF = {"mp3": "libmp3lame", "opus": "libopus", "vorbis": "libvorbis"}
_OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)
_PCM = {"u8": "pcm_s16", "s16": "pcm_s16", "s32": "pcm_s32", "flt": "pcm_f32", "dbl": "pcm_f64"}
# A second lossy encoding at the first one's bit rate would be heard.
_LEAST_BITS_A_SAMPLE, _ENOUGH_BITS_A_CHANNEL = 3, 80_000


@dataclass(frozen=True)
class Encoder:
    """An audio codec and its settings."""

    codec: str
    rate: int
    layout: str
    format: str
    bit_rate: int = 0
    options: dict[str, str] = field(default_factory=dict)

    def add_to(self, container: OutputContainer) -> av.AudioStream:
        """Add a stream that encodes so."""
        settings: dict[str, Any] = {"layout": self.layout, "format": self.format, "bit_rate": self.bit_rate}
        return cast(av.AudioStream, container.add_stream(self.codec, self.rate, self.options, **settings))


def choose_encoder(source: av.AudioStream, first: av.AudioFrame, kind: OutputFormat) -> Encoder | None:
    """The encoder nearest to the track's own that the format takes, or None. `first` is one of its frames.

    The channels are always kept, and the rate if any of the format's codecs has it.
    """
    codecs = [av.Codec(name, "w") for name in _names(source, first, kind) if name in av.codecs_available]
    rate = _recorded_rate(source, first) if kind.reader == "ogg" else first.sample_rate
    choices = [(codec, rate) for codec in codecs]
    choices += [(codec, _nearest(rate, codec.audio_rates)) for codec in codecs if codec.audio_rates]
    encoders = (one for codec, rate in choices for one in _settings(codec, rate, source, first))
    return next((encoder for encoder in encoders if accepts(kind, encoder.add_to)), None)


def encoder_name(source: av.AudioStream) -> str:
    """The name of FFmpeg's encoder for the track's codec."""
    name = source.codec_context.codec.canonical_name
    return _ENCODER_OF.get(name, name)


def _names(source: av.AudioStream, first: av.AudioFrame, kind: OutputFormat) -> list[str]:
    own, depth = encoder_name(source), _depth(source, first)
    pcm = "pcm_s24" if depth == 24 else _PCM.get(_working_format(source, first), "pcm_f64")
    names = [name.replace("pcm_", pcm) for name in kind.codecs]
    at_home = kind.reader in source.container.format.name.split(",") or kind.muxer == "matroska"
    # ADPCM pads to whole blocks, and would alter every sample after a cut.
    return [own, *names] if (at_home or own in names) and _can_encode(own) and "adpcm" not in own else names


def _can_encode(name: str) -> bool:
    try:
        return not av.Codec(name, "w").experimental
    except ValueError:
        return False


def _settings(codec: av.Codec, rate: int, source: av.AudioStream, first: av.AudioFrame) -> Iterator[Encoder]:
    """The best settings first, then ones that ask less of the encoder."""
    formats = {form.packed.name: form.name for form in codec.audio_formats or ()}
    wanted = [_working_format(source, first) if codec.lossless else "flt"]
    wanted += ["s16"] if wanted == ["u8"] else ["s32"]
    form = next((formats[name] for name in wanted if name in formats), next(iter(formats.values())))
    channels, options = first.layout.nb_channels, {}
    if codec.name == "flac" and _depth(source, first) == 32:
        options = {"bits_per_raw_sample": "32", "strict": "experimental"}
    elif codec.name == "wavpack" and _depth(source, first) == 24:
        options = {"bits_per_raw_sample": "24"}
    for layout in (first.layout.name, f"{channels}c"):
        plain = Encoder(codec.name, rate, layout, form, options=options)
        if not codec.lossless:
            least = channels * min(_LEAST_BITS_A_SAMPLE * rate, _ENOUGH_BITS_A_CHANNEL)
            had = 0 if source.codec_context.codec.lossless else source.codec_context.bit_rate or 0
            yield replace(plain, bit_rate=max(had, least))
        yield plain


def _working_format(source: av.AudioStream, first: av.AudioFrame) -> str:
    """Lossy decoders give floats, but hold nothing that 16 bits would lose."""
    codec = source.codec_context.codec
    return first.format.packed.name if codec.lossless or first.format.bits <= 16 else "s16"


def _depth(source: av.AudioStream, first: av.AudioFrame) -> int | None:
    """24 or 32 for whole numbers of over 16 bits, which all decode to 32."""
    if _working_format(source, first) != "s32":
        return None
    name, header = encoder_name(source), source.codec_context.extradata or b""
    if name == "flac":  # RFC 9639, section 8.2
        return 32 if (int.from_bytes(header[12:14]) >> 4 & 31) + 1 > 24 else 24
    return 32 if "32" in name or name == "wavpack" else 24


def _recorded_rate(source: av.AudioStream, first: av.AudioFrame) -> int:
    """Opus always decodes to 48 kHz, and keeps the recording's own rate in its header (RFC 7845)."""
    header = source.codec_context.extradata or b""
    rate = int.from_bytes(header[12:16], "little") if header.startswith(b"OpusHead") else 0
    return rate if rate in _OPUS_RATES else first.sample_rate


def _nearest(rate: int, rates: list[int]) -> int:
    return min((other for other in rates if other >= rate), default=max(rates))
