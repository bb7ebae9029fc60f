"""What is tested once for each checkpoint, on a few seconds of synthetic sound, and kept for later runs.

That is its silence tail, how alike its frames are, how late its attention runs, and whether it ever gives the
no-speech token.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

import numpy as np
import safetensors.torch

from nadakata.asr.recognizer import PROBES, AsrRequest
from nadakata.asr.whisper.encoder import SilenceTail
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.word_times import locate_tokens
from nadakata.core.audio import RATE, Audio
from nadakata.core.errors import log
from nadakata.core.row import Span
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.digests import notes_folder

_TAIL_VERSION = 3
_CHECK_TEXTS = (
    "Please call me back in the morning.",
    "What time is it?",
    "I am sorry, but we cannot send the money until the end of the week.",
)
_MOST_LOSS = 0.2  # In nats a token.

_MERGING_VERSION = 1

_LAG_VERSION = 1
# What `_mean_time` is for whisper-small, whose word times on real speech are neither early nor late.
_ON_TIME = 1.554
# More than this means that the checkpoint cannot follow English, and not that it is late.
_MOST_LAG = 0.25

_NO_SPEECH_VERSION = 1
_LEAST_NO_SPEECH = 0.1


def trusted_tail(engine: WhisperEngine) -> SilenceTail | None:
    """The checkpoint's tail, or None if it changes what the checkpoint writes."""

    def measure() -> bytes:
        sounds = [sound.samples for sound in _probe_clips("tail")]
        (tail,) = engine.threads.map(engine.encoder.measure_tail, [sounds])
        passed = tail_loss(engine, tail, _check_requests()) <= _MOST_LOSS
        return safetensors.torch.save(vars(tail) if passed else {})

    stored = _cached(measure, "tail", _TAIL_VERSION, engine.checkpoint.digest, engine.device_config.precision)
    tensors = safetensors.torch.load(stored)
    if not tensors:
        log.warning(
            f"{engine.checkpoint.name} writes differently without its full 30 s of padding, so it gets "
            "them. Short clips will take several times as long."
        )
        return None
    return SilenceTail(**{name: engine.device_config.place(tensor) for name, tensor in tensors.items()})


def tail_loss(engine: WhisperEngine, tail: SilenceTail, requests: Sequence[AsrRequest]) -> float:
    """How much less likely the requests' true texts, and their ends, are with the tail than with padding."""

    def mean_log_prob(silence: SilenceTail | None) -> float:
        found = engine.decode(requests, engine.outputs(requests, silence), silence)
        return fmean(log_prob for one in found for log_prob in one.log_probs)

    return mean_log_prob(None) - mean_log_prob(tail)


def merge_limits(engine: WhisperEngine, tail: SilenceTail) -> dict[int, float]:
    """The checkpoint's limits for merging frames, by the number of layers before the merge."""

    def measure() -> bytes:
        speech = [sound.samples for sound in _probe_clips("check")]
        (limits,) = engine.threads.map(partial(engine.encoder.measure_merge_limits, tail=tail), [speech])
        return json.dumps(list(limits.items())).encode()

    return dict(json.loads(_cached(measure, "merging", _MERGING_VERSION, engine.checkpoint.digest)))


def attention_lag(engine: WhisperEngine, tail: SilenceTail | None) -> float:
    """How many seconds late the checkpoint's attention runs.

    Whisper's tiny and medium are over 0.1 s behind the others.
    """
    model = engine.checkpoint.digest, engine.checkpoint.settings("generation_config.json")
    lag = float(
        _cached(lambda: f"{_mean_time(engine, tail) - _ON_TIME:.2f}".encode(), "lag", _LAG_VERSION, *model)
    )
    return lag if abs(lag) <= _MOST_LAG else 0.0


def _mean_time(engine: WhisperEngine, tail: SilenceTail | None) -> float:
    """When attention reaches the words of the check sounds, on average, leaving out each sound's first."""
    requests, times = _check_requests(), []
    for one in engine.decode(requests, engine.outputs(requests, tail), tail):
        centres, turns = locate_tokens(np.array(one.attention))
        times += [
            (centres[first] + turns[first]) / 2 for _, first, _ in engine.vocabulary.words(one.tokens)[1:]
        ]
    return fmean(times)


def has_no_speech_token(engine: WhisperEngine, tail: SilenceTail | None) -> bool:
    """Whether the checkpoint gives the no-speech token for half a second of hiss."""

    def no_speech() -> bytes:
        hiss = [AsrRequest(Audio(np.random.default_rng(0).random(RATE // 2, np.float32) - 0.5), text="")]
        return str(engine.decode(hiss, engine.outputs(hiss, tail), tail)[0].no_speech).encode()

    model = engine.checkpoint.digest, engine.device_config.precision, tail is None
    return float(_cached(no_speech, "silence", _NO_SPEECH_VERSION, *model)) > _LEAST_NO_SPEECH


def _check_requests() -> list[AsrRequest]:
    pairs = zip(_probe_clips("check"), _CHECK_TEXTS, strict=True)
    return [AsrRequest(sound, ("en",), text=text) for sound, text in pairs]


def _probe_clips(kind: str) -> list[Audio]:
    """A few seconds of synthetic speech that come with the package."""
    from nadakata.io.audio.decoding import stream_audio

    files = sorted(PROBES.glob(f"{kind}-*.opus"))
    return [next(stream_audio(Span(file), log.warning)) for file in files]


def _cached(measure: Callable[[], bytes], *key_parts: object) -> bytes:
    """What `measure` gives, kept under a key made of `key_parts`."""
    store, key = Cache(folder=notes_folder()), cache_key(*key_parts)
    if (stored := store.get(key)) is None:
        store.put(key, stored := measure())
    return stored
