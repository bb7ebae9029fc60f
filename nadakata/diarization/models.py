"""Finding a speaker model: the built-in projection, or an ONNX file on disk or on Hugging Face."""

from dataclasses import dataclass
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.diarization.track import SpeakerEncoder
from nadakata.pretrained import hub
from nadakata.pretrained.digests import file_digest
from nadakata.pretrained.networks import Networks

PROJECTION = Path(__file__).with_name("projection.safetensors")

_ONNX = "*.onnx"
_SAME_VOICE_PROJECTION, _SAME_VOICE_ONNX = 0.8, 0.75


@dataclass(frozen=True)
class SpeakerModel:
    """A speaker model's `file` on this machine. `digest` is equal for equal weights."""

    file: Path
    digest: str

    @property
    def same_voice(self) -> float:
        """The cosine above which two mean embeddings from one recording are taken for one person's."""
        return _SAME_VOICE_PROJECTION if self.file == PROJECTION else _SAME_VOICE_ONNX


def find_speaker_model(name: str | None) -> SpeakerModel:
    """The model in an .onnx file or its folder, or on the hub, or without a `name` the built-in one."""
    file = PROJECTION if name is None else _onnx_file(name)
    try:
        return SpeakerModel(file, file_digest(file))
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
    if model.file == PROJECTION:
        from safetensors.torch import load_file

        from nadakata.diarization.projection import Projection

        return Projection(load_file(model.file), networks.device_config.device)
    from nadakata.diarization.wespeaker import WeSpeakerEncoder

    return WeSpeakerEncoder(model.file)
