"""Finding a checkpoint's files, on disk or on Hugging Face. Nothing here imports torch."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from nadakata.core.errors import RunError, UsageError
from nadakata.core.progress import log

_SETTINGS_FILES = ["*.json", "*.txt", "*.model"]
_TOKENIZER_FILES = ["tokenizer.json", "vocab.json", "vocab.txt", "*.model"]
_WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]


@dataclass(frozen=True)
class Checkpoint:
    """`revision` is the hub's commit, empty for a folder. `digest` is equal for equal weights."""

    name: str
    folder: Path
    revision: str
    digest: str

    @property
    def has_tokenizer(self) -> bool:
        return _has_tokenizer(self.folder)

    def settings(self, file: str) -> dict[str, Any]:
        """One of the checkpoint's JSON files; empty where it has none."""
        path = self.folder / file
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise UsageError(f"{path} is damaged: {error}") from None


def find_checkpoint(name_or_folder: str | Path, revision: str | None = None) -> Checkpoint:
    """A folder as it is, or a Hugging Face model, which is downloaded only if it is not on disk."""
    name, folder = str(name_or_folder), Path(name_or_folder).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        name, revision = str(folder), ""
    else:
        folder = _downloaded(name, revision or None) or _download(name, revision or None)
        revision = folder.name
    if not _is_complete(folder):
        raise UsageError(
            f"'{name}' is not a transformers model: it needs config.json and model.safetensors "
            "(or pytorch_model.bin), as `save_pretrained` writes them."
        )
    hashes = "".join(_sha256(path.resolve(), path.stat().st_mtime_ns) for path in weight_files(folder))
    return Checkpoint(name, folder, revision, hashlib.sha256(hashes.encode()).hexdigest())


def weight_files(folder: Path) -> list[Path]:
    """The files that hold the weights; safetensors where there are both kinds."""
    found = ([p for p in sorted(folder.glob(kind)) if ".fp32" not in p.name] for kind in _WEIGHT_FILES)
    return next(filter(None, found), [])


def _is_complete(folder: Path) -> bool:
    files = weight_files(folder)
    if not files or not (folder / "config.json").is_file():
        return False
    shards = re.search(r"-of-(\d+)\.", files[0].name)
    return shards is None or int(shards[1]) == len(files)


def _downloaded(name: str, revision: str | None) -> Path | None:
    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except HFValidationError:
        raise UsageError(
            f"The model '{name}' is neither a folder nor a Hugging Face name such as openai/whisper-small."
        ) from None
    folder = Path(config).parent if isinstance(config, str) else None
    if folder is None or not _is_complete(folder):
        return None
    # Another program may have fetched the weights alone. A model that only listens has no tokenizer.
    writes = re.search(rb'"whisper"|ForCTC"', (folder / "config.json").read_bytes())
    only_listens = not writes and (folder / "preprocessor_config.json").is_file()
    return folder if only_listens or _has_tokenizer(folder) else None


def _has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(kind)) for kind in _TOKENIZER_FILES)


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    log.warning("Downloading %s from Hugging Face. Later runs work offline.", name)
    try:
        # Settings come first, so that a folder with its weights is a whole one.
        for patterns in [_SETTINGS_FILES, *([kind] for kind in _WEIGHT_FILES)]:
            folder = snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns="*.fp32*"
            )
            if _is_complete(Path(folder)):
                break
    except Exception as error:  # The hub client lets its HTTP library's own errors through.
        cause = str(error).strip().partition("\n")[0]
        raise RunError(
            f"The model '{name}' is not on this machine and could not be downloaded ({cause}). Check its "
            f"name and the connection, or run `hf download {name} --local-dir FOLDER` on another machine, "
            "copy the folder here and name it with --asr FOLDER, or as the recipe's model."
        ) from error
    return Path(folder)


@lru_cache
def _sha256(path: Path, _modified: int) -> str:
    if re.fullmatch("[0-9a-f]{64}", path.name):  # The hub's cache names large files by their hash.
        return path.name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
