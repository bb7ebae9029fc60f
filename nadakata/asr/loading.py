"""From a checkpoint to the recognizer that suits it."""

from collections.abc import Sequence
from functools import lru_cache

from nadakata.asr.engine import Engine
from nadakata.asr.recognizer import Recognizer
from nadakata.asr.tail import tail_store, trusted_tail
from nadakata.asr.whisper import Whisper
from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.numerics import Numerics, choose_numerics
from nadakata.pretrained.whisper_encoder import SilenceTail
from nadakata.workers.processes import count_jobs


def load_recognizer(checkpoint: Checkpoint, options: Options, hints: Sequence[str] = ()) -> Recognizer:
    """The last model used stays in memory, so that a program's next call starts at once."""
    numerics, cores = choose_numerics(options.device, options.precision), count_jobs(options.jobs)
    if checkpoint.settings("config.json").get("model_type") != "whisper":
        if hints:
            raise UsageError(f"--hints needs a Whisper model, and {checkpoint.name} is not one.")
        return _ctc(checkpoint, numerics, cores)
    engine = _engine(checkpoint, numerics, cores)
    return Whisper(engine, None if options.full_padding else _tail(engine), hints)


_engine = lru_cache(maxsize=1)(Engine)


@lru_cache(maxsize=1)
def _tail(engine: Engine) -> SilenceTail | None:
    return trusted_tail(engine, tail_store())


@lru_cache(maxsize=1)
def _ctc(checkpoint: Checkpoint, numerics: Numerics, cores: int) -> Recognizer:
    from nadakata.asr.ctc import Ctc

    return Ctc(checkpoint, numerics, cores)
