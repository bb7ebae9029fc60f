"""From a checkpoint to the recognizer that suits it."""

from collections.abc import Sequence
from functools import lru_cache

from nadakata.asr.recognizer import Recognizer
from nadakata.core.errors import UsageError
from nadakata.core.imports import collector_paused
from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.pretrained.checkpoint import Checkpoint

with collector_paused():  # This is where most runs first import torch.
    from nadakata.asr.engine import Engine
    from nadakata.asr.open_set import OpenSetWhisper
    from nadakata.asr.tail import trusted_tail
    from nadakata.pretrained.numerics import Numerics, choose_numerics
    from nadakata.pretrained.whisper_config import check_whisper


def load_engine(checkpoint: Checkpoint, numerics: Numerics, cores: int) -> Engine:
    """Whisper's networks, once its files are known to fit each other."""
    check_whisper(checkpoint)
    return Engine(checkpoint, numerics, cores)


_engine, _tail = lru_cache(maxsize=1)(load_engine), lru_cache(maxsize=1)(trusted_tail)


def load_recognizer(checkpoint: Checkpoint, options: Options, hints: Sequence[str] = ()) -> Recognizer:
    """The last model used stays in memory, so that a program's next call starts at once."""
    numerics, cores = choose_numerics(options.device, options.precision), count_cores(options.machine.cores)
    if checkpoint.settings("config.json").get("model_type") != "whisper":
        if hints:
            raise UsageError(f"--hints needs a Whisper model, and {checkpoint.name} is not one.")
        return _ctc(checkpoint, numerics, cores)
    engine = _engine(checkpoint, numerics, cores)
    return OpenSetWhisper(engine, None if options.full_padding else _tail(engine), hints)


@lru_cache(maxsize=1)
def _ctc(checkpoint: Checkpoint, numerics: Numerics, cores: int) -> Recognizer:
    from nadakata.asr.ctc import Ctc

    return Ctc(checkpoint, numerics, cores)
