"""From a checkpoint to the recognizer that suits it."""

from nadakata.asr.recognizer import Recognizer
from nadakata.core.runtime import collector_paused
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.networks import Networks

with collector_paused():  # This is where most runs first import torch.
    from nadakata.asr.whisper.config import check_whisper
    from nadakata.asr.whisper.engine import WhisperEngine
    from nadakata.asr.whisper.probing import merge_limits, trusted_tail
    from nadakata.asr.whisper.recognizer import Whisper


def load_recognizer(networks: Networks, checkpoint: Checkpoint, full_padding: bool) -> Recognizer:
    """The recognizer of a checkpoint: Whisper, or else a CTC model. A loader for `Networks.load`."""
    if checkpoint.settings("config.json").get("model_type") != "whisper":
        from nadakata.asr.ctc import CtcRecognizer

        return CtcRecognizer(checkpoint, networks.device_config, networks.threads)
    engine = load_engine(networks, checkpoint)
    tail = None if full_padding else trusted_tail(engine)
    # A last bit can decide which frames are merged, and only in int8 does no bit depend on the batch.
    if tail and engine.device_config.precision == "int8":
        engine.merge_limits = merge_limits(engine, tail)
    return Whisper(engine, tail)


def load_engine(networks: Networks, checkpoint: Checkpoint) -> WhisperEngine:
    """Whisper's two networks, once its files are known to fit each other."""
    check_whisper(checkpoint)
    return WhisperEngine(checkpoint, networks.device_config, networks.threads)
