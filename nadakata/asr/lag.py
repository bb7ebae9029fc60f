"""How late a checkpoint's attention runs. Whisper's tiny and medium are over 0.1 s behind the others."""

from statistics import fmean

import numpy as np

from nadakata.asr.engine import Engine
from nadakata.asr.remembering import remembered
from nadakata.asr.tail import check_requests
from nadakata.asr.token_times import locate_tokens
from nadakata.pretrained.whisper_encoder import SilenceTail

_VERSION = 1
# What `_mean_time` is for whisper-small, whose word times on real speech are neither early nor late.
_ON_TIME = 1.554
# More than this means that the checkpoint cannot follow English, and not that it is late.
_MOST_LAG = 0.25


def attention_lag(engine: Engine, tail: SilenceTail | None) -> float:
    """In seconds. Measured once for a checkpoint."""
    model = engine.checkpoint.digest, engine.checkpoint.settings("generation_config.json")
    lag = float(
        remembered(lambda: f"{_mean_time(engine, tail) - _ON_TIME:.2f}".encode(), "lag", _VERSION, *model)
    )
    return lag if abs(lag) <= _MOST_LAG else 0.0


def _mean_time(engine: Engine, tail: SilenceTail | None) -> float:
    """When attention reaches the words of the check sounds, on average, leaving out each sound's first."""
    requests, times = check_requests(), []
    for one in engine.decode(requests, engine.outputs(requests, tail), tail):
        centres, turns = locate_tokens(np.array(one.attention))
        times += [
            (centres[first] + turns[first]) / 2 for _, first, _ in engine.vocabulary.words(one.tokens)[1:]
        ]
    return fmean(times)
