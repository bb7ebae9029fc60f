"""Finding a checkpoint's files, on disk or on Hugging Face. Nothing here imports torch."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nadakata.core.errors import UsageError
from nadakata.pretrained import hub
from nadakata.pretrained.digests import file_digest

_TOKENIZER_FILES = ["tokenizer.json", "vocab.json", "vocab.txt", "*.model"]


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
            found = json.loads(path.read_bytes()) if path.is_file() else {}
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is damaged: {error}") from None
        if not isinstance(found, dict):
            raise UsageError(f"{path} is damaged: it holds no settings.")
        return found


def find_checkpoint(
    name_or_folder: str | Path, revision: str | None = None, *, weights_alone: bool = False
) -> Checkpoint:
    """A folder as it is, or a Hugging Face model, which is downloaded only if it is not on disk.

    With `weights_alone` it needs no settings and no tokenizer.
    """
    name, folder = str(name_or_folder), Path(name_or_folder).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        name, revision = str(folder), ""
    else:
        found = hub.snapshot(name, revision)
        if not (found and _has_weights(found) and (weights_alone or _has_settings(found))):
            found = hub.download(name, revision or None)
        folder, revision = found, found.name
    if weights_alone and not _has_weights(folder):
        raise UsageError(f"'{name}' has no weights: it needs model.safetensors (or pytorch_model.bin).")
    if not (weights_alone or (_has_weights(folder) and (folder / "config.json").is_file())):
        raise UsageError(
            f"'{name}' is not a transformers model: it needs config.json and model.safetensors "
            "(or pytorch_model.bin), as `save_pretrained` writes them."
        )
    hashes = "".join(map(file_digest, weight_files(folder)))
    return Checkpoint(name, folder, revision, hashlib.sha256(hashes.encode()).hexdigest())


def weight_files(folder: Path) -> list[Path]:
    """The files that hold the weights; safetensors where there are both kinds."""
    for kind in hub.WEIGHT_FILES:
        if files := sorted(file for file in folder.glob(kind) if ".fp32" not in file.name and file.is_file()):
            return files
    return []


def _has_weights(folder: Path) -> bool:
    if not (files := weight_files(folder)):
        return False
    shards = re.search(r"-of-(\d+)\.", files[0].name)
    return shards is None or int(shards[1]) == len(files)


def _has_settings(folder: Path) -> bool:
    """Another program may have fetched the weights alone. A model that only listens has no tokenizer."""
    if not (config := folder / "config.json").is_file():
        return False
    writes = re.search(rb'"whisper"|ForCTC"', config.read_bytes())
    return _has_tokenizer(folder) or (not writes and (folder / "preprocessor_config.json").is_file())


def _has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(kind)) for kind in _TOKENIZER_FILES)
