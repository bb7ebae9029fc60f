"""Measuring a checkpoint's silence tail, checking it against full padding, and keeping it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import safetensors.torch
import torch

from nadakata.asr.engine import Engine
from nadakata.asr.recognizer import Request
from nadakata.asr.search import Hypothesis
from nadakata.core.audio import Audio
from nadakata.core.progress import log
from nadakata.core.row import Span
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.whisper_encoder import SilenceTail

_VERSION = 2
# How much less likely, in nats a token, the tail may make the text that full padding gives.
_MOST_LOSS = 0.25


def trusted_tail(engine: Engine, cache: Cache) -> SilenceTail | None:
    """The checkpoint's tail, or None if it changes what the checkpoint writes."""
    key = cache_key("tail", _VERSION, engine.checkpoint.digest, engine.numerics.precision)
    stored = cache.get(key)
    if stored is None:
        sounds = _sounds("tail")
        (tail,) = engine.lanes.map(engine.encoder.measure_tail, [[sound.samples for sound in sounds]])
        passed = tail_loss(engine, tail, _sounds("check")) <= _MOST_LOSS
        cache.put(key, stored := safetensors.torch.save(vars(tail) if passed else {}))
    tensors = safetensors.torch.load(stored)
    if not tensors:
        log.warning(
            f"{engine.checkpoint.name} writes differently without its full 30 s of padding, so it gets "
            "them. Short clips will take several times as long."
        )
        return None
    return SilenceTail(**{name: engine.numerics.place(tensor) for name, tensor in tensors.items()})


def tail_loss(engine: Engine, tail: SilenceTail, clips: Sequence[Audio]) -> float:
    """The mean fall in log probability, end of text included, when the tail replaces the padding."""

    def decode(requests: list[Request], silence: SilenceTail | None) -> list[Hypothesis]:
        return engine.decode(requests, engine.outputs(requests, silence), silence)

    free = [Request(clip, ("en",)) for clip in clips]
    padded = decode(free, None)
    texts = [engine.vocabulary.decode(one.tokens) for one in padded]
    with_tail = decode([replace(request, text=text) for request, text in zip(free, texts, strict=True)], tail)
    losses = [full.mean_log_prob - fast.mean_log_prob for full, fast in zip(padded, with_tail, strict=True)]
    return float(torch.tensor(losses).mean())


def _sounds(kind: str) -> list[Audio]:
    """A few seconds of synthetic speech that come with the package."""
    from nadakata.io.audio import stream_audio

    files = sorted(Path(__file__).with_name("probes").glob(f"{kind}-*.opus"))
    return [next(stream_audio(Span(file), log.warning)) for file in files]
