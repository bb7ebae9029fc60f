"""Hugging Face's cache of models, and downloading into it. Its client is imported only to download."""

import re
from fnmatch import filter as matching
from pathlib import Path

from huggingface_hub import constants

from nadakata.core.errors import RunError, UsageError
from nadakata.core.progress import log

WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]
_SETTINGS_FILES = ["*.json", "*.txt", "*.model"]
_NAME = re.compile(r"(?!.*(--|\.\.))(\b[\w.-]+\b/)?\b[\w.-]{1,96}\b")
_REVISION = re.compile(r"\w[\w.-]*")
_ANSWER_SECONDS = 15


def model_home(cache: str | Path, name: str) -> Path:
    """The folder of a model's `refs` and `snapshots`."""
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"The model '{name}' is neither a folder nor a Hugging Face name such as openai/whisper-small."
        )
    return Path(cache, f"models--{name.replace('/', '--')}")


def snapshot(name: str, revision: str | None) -> Path | None:
    """The folder that holds whatever has been downloaded of the model."""
    home, revision = model_home(constants.HF_HUB_CACHE, name), revision or "main"
    if not _REVISION.fullmatch(revision):
        return None
    if (ref := home / "refs" / revision).is_file():
        revision = ref.read_text().strip()
    folder = home / "snapshots" / revision
    return folder if revision and folder.is_dir() else None


def download(name: str, revision: str | None) -> Path:
    """The model's settings, and one kind of its weights."""
    from huggingface_hub import HfApi, snapshot_download

    try:
        # Asked first, since `snapshot_download` waits without end, or passes off a part on disk as the whole.
        listing = HfApi().model_info(name, revision=revision, timeout=_ANSWER_SECONDS)
        files = [one.rfilename for one in listing.siblings or () if ".fp32" not in one.rfilename]
        weights = [[kind] for kind in WEIGHT_FILES if matching(files, kind)][:1]
        log.warning("Downloading %s from Hugging Face. Later runs work offline.", name)
        # Settings come first, so that a folder with its weights is a whole one.
        for patterns in [_SETTINGS_FILES, *weights]:
            folder = snapshot_download(
                name, revision=revision, allow_patterns=patterns, ignore_patterns="*.fp32*"
            )
    except Exception as error:  # The hub client lets its HTTP library's own errors through.
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise RunError(
            f"The model '{name}' is not on this machine and could not be downloaded ({cause}). Check its "
            f"name and the connection, or run `hf download {name} --local-dir FOLDER` on another machine, "
            "copy the folder here and name it with --asr FOLDER, or in the recipe."
        ) from error
    return Path(folder)
