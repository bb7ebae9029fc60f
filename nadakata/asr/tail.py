"""Measuring a checkpoint's silence tail, checking it against full padding, and keeping it."""

from collections.abc import Sequence
from statistics import fmean

import safetensors.torch

from nadakata.asr.engine import Engine
from nadakata.asr.recognizer import PROBES, Request
from nadakata.asr.remembering import remembered
from nadakata.core.audio import Audio
from nadakata.core.errors import log
from nadakata.core.row import Span
from nadakata.pretrained.whisper_encoder import SilenceTail

_VERSION = 3
_CHECK_TEXTS = (
    "Please call me back in the morning.",
    "What time is it?",
    "I am sorry, but we cannot send the money until the end of the week.",
)
_MOST_LOSS = 0.2  # In nats a token.


def trusted_tail(engine: Engine) -> SilenceTail | None:
    """The checkpoint's tail, or None if it changes what the checkpoint writes."""

    def measure() -> bytes:
        sounds = [sound.samples for sound in _sounds("tail")]
        (tail,) = engine.lanes.map(engine.encoder.measure_tail, [sounds])
        passed = tail_loss(engine, tail, check_requests()) <= _MOST_LOSS
        return safetensors.torch.save(vars(tail) if passed else {})

    stored = remembered(measure, "tail", _VERSION, engine.checkpoint.digest, engine.numerics.precision)
    tensors = safetensors.torch.load(stored)
    if not tensors:
        log.warning(
            f"{engine.checkpoint.name} writes differently without its full 30 s of padding, so it gets "
            "them. Short clips will take several times as long."
        )
        return None
    return SilenceTail(**{name: engine.numerics.place(tensor) for name, tensor in tensors.items()})


def tail_loss(engine: Engine, tail: SilenceTail, requests: Sequence[Request]) -> float:
    """How much less likely the requests' true texts, and their ends, are with the tail than with padding."""

    def mean_log_prob(silence: SilenceTail | None) -> float:
        found = engine.decode(requests, engine.outputs(requests, silence), silence)
        return fmean(log_prob for one in found for log_prob in one.log_probs)

    return mean_log_prob(None) - mean_log_prob(tail)


def check_requests() -> list[Request]:
    pairs = zip(_sounds("check"), _CHECK_TEXTS, strict=True)
    return [Request(sound, ("en",), text=text) for sound, text in pairs]


def _sounds(kind: str) -> list[Audio]:
    """A few seconds of synthetic speech that come with the package."""
    from nadakata.io.audio.decoding import stream_audio

    files = sorted(PROBES.glob(f"{kind}-*.opus"))
    return [next(stream_audio(Span(file), log.warning)) for file in files]
