"""Finding a checkpoint's files, on disk or on Hugging Face. Nothing here imports torch."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any

from nadakata.core.errors import RunError, UsageError, log
from nadakata.pretrained import hub
from nadakata.pretrained.digests import digest_of_parsed, file_digest, xet_hash

_TOKENIZER_FILES = ["tokenizer.json", "vocab.json", "vocab.txt", "*.model"]
_INPUT_SETTINGS = ["config.json", "preprocessor_config.json", "tokenizer_config.json", "tokenizer.json"]
_MOST_MIXTURES = 4096
# Files that show what a folder holds instead, and what to do about it.
_OTHER_FORMATS = {
    "adapter_config.json": "It is a PEFT adapter: merge it into its model with `merge_and_unload` first.",
    "model.bin": "It is in CTranslate2's format: use the model that it was converted from.",
    "ggml*.bin": "It is in whisper.cpp's format: use the model that it was converted from.",
    "*.pt": "Convert a .pt file with transformers first.",
    "*/config.json": "A folder inside it has a config.json: name that one.",
}


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained model's files on this machine.

    `revision` is the hub's commit, empty for a folder. `digest` is equal for equal weights.
    """

    name: str
    folder: Path
    revision: str
    digest: str
    _settings: dict[str, dict[str, Any]] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def has_tokenizer(self) -> bool:
        """Whether the folder holds a tokenizer of any known kind."""
        return _has_tokenizer(self.folder)

    @cached_property
    def settings_digest(self) -> str:
        """A hash of the files that say how input is prepared for its weights."""
        files = [self.folder / file for file in _INPUT_SETTINGS]

        def digest() -> str:  # A multilingual tokenizer takes half a second.
            settings = list(map(self._read_settings, files))
            return hashlib.sha256(json.dumps([settings], sort_keys=True).encode()).hexdigest()

        return digest_of_parsed(files, digest)

    def matches(self, digest: str) -> bool:
        """Whether a stored digest is of these weights.

        Up to 0.3.0, a file that the hub had downloaded through Xet went into the digest by its Xet hash.
        """
        if digest == self.digest:
            return True
        choices = [(xet_hash(file), file_digest(file)) for file in weight_files(self.folder)]
        return digest in map(_joined, islice(product(*choices), _MOST_MIXTURES))

    def settings(self, file: str) -> dict[str, Any]:
        """One of the checkpoint's JSON files; empty where it has none."""
        if file not in self._settings:
            self._settings[file] = self._read_settings(self.folder / file)
        return self._settings[file]

    def _read_settings(self, path: Path) -> dict[str, Any]:
        try:
            found = json.loads(path.read_bytes()) if path.is_file() else {}
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is damaged: {error}") from None
        except OSError as error:
            raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
        if not isinstance(found, dict):
            raise UsageError(f"{path} is damaged: it holds no settings.")
        return found


def find_checkpoint(
    name_or_folder: str | Path, revision: str | None = None, *, weights_alone: bool = False
) -> Checkpoint:
    """The checkpoint in a folder, or of a Hugging Face model, which is downloaded if it is not on disk.

    With `weights_alone` it needs no settings and no tokenizer.
    """
    name, folder = str(name_or_folder), Path(name_or_folder).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        name, revision = str(folder), ""
    else:
        folder = _from_hub(name, revision or None, weights_alone)
        revision = folder.name
    if weights_alone and not _has_weights(folder):
        raise UsageError(
            f"'{name}' has no weights: it needs model.safetensors (or pytorch_model.bin). {_lack(folder)}"
        )
    if not (weights_alone or (_has_weights(folder) and (folder / "config.json").is_file())):
        raise UsageError(
            f"'{name}' is not a transformers model: it needs config.json and model.safetensors "
            f"(or pytorch_model.bin), as `save_pretrained` writes them. {_lack(folder)}"
        )
    try:
        return Checkpoint(name, folder, revision, _joined(map(file_digest, weight_files(folder))))
    except OSError as error:
        raise UsageError(f"The weights of '{name}' cannot be read: {error.strerror}.") from None


def adapter_file(name: str) -> Path:
    """The file of a low-rank adapter that comes with nadakata."""
    return Path(__file__).with_name("adapters") / f"{name}.safetensors"


def weight_files(folder: Path) -> list[Path]:
    """The files that hold the weights; safetensors where there are both kinds."""
    for kind in hub.WEIGHT_FILES:
        if files := sorted(file for file in folder.glob(kind) if ".fp32" not in file.name and file.is_file()):
            return files
    return []


def _joined(hashes: Iterable[str]) -> str:
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _from_hub(name: str, revision: str | None, weights_alone: bool) -> Path:
    found = hub.snapshot(name, revision)
    if not (found and _has_weights(found)):
        return hub.download(name, revision)
    if weights_alone or _has_settings(found):
        return found
    try:
        return hub.download(name, revision)
    except RunError as error:
        if not (found / "config.json").is_file():
            raise
        log.warning(
            f"The model '{name}' has no tokenizer on this machine, and is used without one, since the hub "
            f"could not be asked for it ({hub.cause_of(error.__cause__ or error)})."
        )
        return found


def _lack(folder: Path) -> str:
    """What is wrong with a folder that is not a whole checkpoint."""
    if broken := sorted(file.name for file in folder.glob("*") if file.is_symlink() and not file.exists()):
        return f"Its {broken[0]} is a link to nothing: copy the folder with the files themselves (`cp -rL`)."
    if _has_weights(folder):
        return "It has no config.json."
    if files := weight_files(folder):
        return f"Its weights are not one whole set of shards: {', '.join(file.name for file in files)}."
    hints = (hint for kind, hint in _OTHER_FORMATS.items() if any(folder.glob(kind)))
    return next(hints, "It has no weights under those names.")


def _has_weights(folder: Path) -> bool:
    if not (files := weight_files(folder)):
        return False
    shards = re.search(r"-of-(\d+)\.", files[0].name)
    return shards is None or int(shards[1]) == len(files)


def _has_settings(folder: Path) -> bool:
    """Another program may have fetched the weights alone. A speech encoder has no tokenizer."""
    if not (config := folder / "config.json").is_file():
        return False
    if hub.has_all_settings(folder):
        return True
    writes = re.search(rb'"whisper"|ForCTC"', config.read_bytes())
    return _has_tokenizer(folder) or (not writes and (folder / "preprocessor_config.json").is_file())


def _has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(kind)) for kind in _TOKENIZER_FILES)
