"""From a checkpoint to the recognizer that suits it."""

from nadakata.asr.recognizer import Recognizer
from nadakata.core.runtime import collector_paused
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.networks import Networks

with collector_paused():  # This is where most runs first import torch.
    from nadakata.asr.engine import Engine
    from nadakata.asr.tail import trusted_tail
    from nadakata.asr.whisper import Whisper
    from nadakata.pretrained.whisper_config import check_whisper


def load_recognizer(networks: Networks, checkpoint: Checkpoint, full_padding: bool) -> Recognizer:
    """Whisper, or else a CTC model."""
    if checkpoint.settings("config.json").get("model_type") != "whisper":
        from nadakata.asr.ctc import Ctc

        return Ctc(checkpoint, networks.numerics, networks.threads)
    engine = load_engine(networks, checkpoint)
    return Whisper(engine, None if full_padding else trusted_tail(engine))


def load_engine(networks: Networks, checkpoint: Checkpoint) -> Engine:
    """Whisper's two networks, once its files are known to fit each other."""
    check_whisper(checkpoint)
    return Engine(checkpoint, networks.numerics, networks.threads)
