"""Finding a speaker model: the built-in projection, or an ONNX file on disk or on Hugging Face."""

from dataclasses import dataclass
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.diarization.track import SpeakerEncoder
from nadakata.diarization.wespeaker import WeSpeakerEncoder
from nadakata.pretrained import hub
from nadakata.pretrained.digests import file_digest
from nadakata.pretrained.networks import Networks

PROJECTION = Path(__file__).with_name("projection.safetensors")

_ONNX = "*.onnx"
_CHANCE_PROJECTION, _CHANCE_ONNX = 1.7, 1.5


@dataclass(frozen=True)
class SpeakerModel:
    """A speaker model's `file` on this machine. `digest` is equal for equal weights."""

    file: Path
    digest: str

    @property
    def chance(self) -> float:
        """What clustering gains by splitting a single voice, as measured on held-out speakers."""
        return _CHANCE_PROJECTION if self.file == PROJECTION else _CHANCE_ONNX


def find_speaker_model(name: str | None) -> SpeakerModel:
    """The model in an .onnx file or its folder, or on the hub, or without a `name` the built-in one."""
    file = PROJECTION if name is None else _onnx_file(name)
    try:
        return SpeakerModel(file, file_digest(PROJECTION) + file_digest(file))
    except OSError as error:
        raise UsageError(f"The speaker model {file} cannot be read: {error.strerror}.") from None


def _onnx_file(name: str) -> Path:
    if (path := Path(name).expanduser()).is_file() or path.suffix.lower() == ".onnx":
        return path
    if not path.is_dir():
        kept = hub.snapshot(name, None)
        path = (
            kept if kept and any(kept.glob(_ONNX)) else hub.download(name, None, [_ONNX], "--speaker-model")
        )
    files = sorted(path.glob(_ONNX))
    if not files:
        raise UsageError(f"--speaker-model: '{name}' holds no .onnx file. It takes a WeSpeaker-style export.")
    if len(files) > 1:
        raise UsageError(f"--speaker-model: '{name}' holds several. Name one: {', '.join(map(str, files))}.")
    return files[0]


def load_speaker_encoder(networks: Networks, model: SpeakerModel) -> SpeakerEncoder:
    """The model's network. A loader for `Networks.load`."""
    device = networks.device_config.device  # This is where torch is first imported.
    from safetensors.torch import load_file

    from nadakata.diarization.projection import Projection

    built_in = Projection(load_file(PROJECTION), device)
    return built_in if model.file == PROJECTION else WeSpeakerEncoder(model.file, built_in)
