"""Whether a checkpoint ever gives Whisper's no-speech token."""

import numpy as np

from nadakata.asr.engine import Engine
from nadakata.asr.recognizer import Request
from nadakata.asr.remembering import remembered
from nadakata.core.audio import RATE, Audio
from nadakata.pretrained.whisper_encoder import SilenceTail

_VERSION = 1
_LEAST_NO_SPEECH = 0.1


def hears_silence(engine: Engine, tail: SilenceTail | None) -> bool:
    """Measured once for a checkpoint, on half a second of hiss."""

    def no_speech() -> bytes:
        hiss = [Request(Audio(np.random.default_rng(0).random(RATE // 2, np.float32) - 0.5), text="")]
        return str(engine.decode(hiss, engine.outputs(hiss, tail), tail)[0].no_speech).encode()

    model = engine.checkpoint.digest, engine.numerics.precision, tail is None
    return float(remembered(no_speech, "silence", _VERSION, *model)) > _LEAST_NO_SPEECH
