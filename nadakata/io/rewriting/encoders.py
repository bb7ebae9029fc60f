"""Choosing how a track is encoded again: as it was, or as nearly so as the new file allows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, cast

import av
from av.container import OutputContainer

from nadakata.io.rewriting.containers import Kind, accepts

_ENCODER_OF = {"mp3": "libmp3lame", "opus": "libopus", "vorbis": "libvorbis"}
_OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)
_PCM = {"u8": "pcm_s16", "s16": "pcm_s16", "s32": "pcm_s32", "flt": "pcm_f32", "dbl": "pcm_f64"}
# A second lossy encoding at the first one's bit rate would be heard.
_LEAST_BITS_A_SAMPLE, _ENOUGH_BITS_A_CHANNEL = 3, 80_000


@dataclass(frozen=True)
class Encoder:
    codec: str
    rate: int
    layout: str
    format: str
    bit_rate: int = 0
    options: dict[str, str] = field(default_factory=dict)

    def add_to(self, container: OutputContainer) -> av.AudioStream:
        settings: dict[str, Any] = {"layout": self.layout, "format": self.format, "bit_rate": self.bit_rate}
        return cast(av.AudioStream, container.add_stream(self.codec, self.rate, self.options, **settings))


def choose_encoder(source: av.AudioStream, first: av.AudioFrame, kind: Kind) -> Encoder | None:
    """The channels are always kept, and the rate if any of the file's codecs has it. `first` is a frame."""
    codecs = [av.Codec(name, "w") for name in _names(source, first, kind) if name in av.codecs_available]
    rate = _recorded_rate(source, first) if kind.reader == "ogg" else first.sample_rate
    choices = [(codec, rate) for codec in codecs]
    choices += [(codec, _nearest(rate, codec.audio_rates)) for codec in codecs if codec.audio_rates]
    encoders = (one for codec, rate in choices for one in _settings(codec, rate, source, first))
    return next((encoder for encoder in encoders if accepts(kind, encoder.add_to)), None)


def encoder_name(source: av.AudioStream) -> str:
    name = source.codec_context.codec.canonical_name
    return _ENCODER_OF.get(name, name)


def _names(source: av.AudioStream, first: av.AudioFrame, kind: Kind) -> list[str]:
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
