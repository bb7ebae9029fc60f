"""Hugging Face's cache of models, and downloading into it. Its client is imported only to download."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import filter as matching
from pathlib import Path
from textwrap import shorten
from time import sleep
from typing import Any

from huggingface_hub import constants

from nadakata.core.errors import RunError, UsageError, log

WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]
_SETTINGS_FILES = ["*.json", "*.txt", "*.model"]
_OPTIONAL_FILES = ["tokenizer.json", "vocab.json", "vocab.txt", "preprocessor_config.json"]
_NAME = re.compile(r"(?!.*(--|\.\.))(\b[\w.-]+\b/)?\b[\w.-]{1,96}\b")
_REVISION = re.compile(r"\w[\w.-]*")
_ANSWER_SECONDS = 15
_BUSY = (429, 502, 503, 504)
_MOST_RETRIES = 5
_MOST_WAIT_SECONDS = 330  # The hub counts requests in windows of five minutes.
_ADVICE = {
    401: "Check its name and, if it is private or gated, set HF_TOKEN",
    403: "Check that HF_TOKEN gives access to it and that no proxy blocks the hub",
    429: "Try later or with HF_TOKEN set, which raises the limit",
}
# The query of a download's address holds its signature.
_NOISE = re.compile(r"\((Request ID|Amz CF ID): [^)]*\)|\?\S+=[^\s']*|For more (information|details)\b.*")
_LONGEST_CAUSE = 500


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


def download(
    name: str, revision: str | None, kinds: Sequence[str] = WEIGHT_FILES, option: str = "--asr"
) -> Path:
    """Download the model's settings and the first of `kinds` that it has, and return their folder.

    A busy hub is asked again for some minutes.
    """
    waited, tries = 0.0, 0
    while True:
        try:
            return _download(name, revision, kinds)
        except Exception as error:  # The hub client lets its HTTP library's own errors through.
            tries += 1
            pause = _pause_after(error, tries)
            if pause is None or tries > _MOST_RETRIES or waited + pause > _MOST_WAIT_SECONDS:
                raise RunError(
                    f"The model '{name}' is not on this machine and could not be downloaded "
                    f"({cause_of(error)}). {_ADVICE.get(_status(error), 'Check its name and the connection')}"
                    f", or run `hf download {name} --local-dir FOLDER` on another machine, copy the folder "
                    f"here and name it with {option} FOLDER, or in the recipe."
                ) from error
            log.warning(f"Hugging Face is busy (status {_status(error)}). Asking again in {pause:.0f} s.")
        sleep(pause)
        waited += pause


def has_all_settings(folder: Path) -> bool:
    """Whether each file that a model may lack is either in this snapshot or known not to be on the hub."""
    return all((folder / file).exists() or (_absences(folder) / file).exists() for file in _OPTIONAL_FILES)


def note_absent_settings(folder: Path) -> None:
    """Record what a whole snapshot lacks, as the hub's client does, so that no later run asks for it."""
    with suppress(OSError):
        for file in _OPTIONAL_FILES:
            if not (folder / file).exists():
                _absences(folder).mkdir(parents=True, exist_ok=True)
                (_absences(folder) / file).touch()


def cause_of(error: BaseException) -> str:
    """An error of the hub's client in one line. Its first line is often only a status."""
    if (refusal := _refusal(error)) is not None:
        error = refusal
    elif isinstance(error, FileNotFoundError):  # The client's word for any failure to reach the hub.
        error = error.__cause__ or error
    text = " ".join(_NOISE.sub("", str(error)).split()).rstrip(".")
    return shorten(text, _LONGEST_CAUSE) or type(error).__name__


def _download(name: str, revision: str | None, kinds: Sequence[str]) -> Path:
    from huggingface_hub import HfApi, snapshot_download

    # Asked first, since `snapshot_download` waits without end, or passes off a part on disk as the whole.
    listing = HfApi().model_info(name, revision=revision, timeout=_ANSWER_SECONDS)
    files = [one.rfilename for one in listing.siblings or () if ".fp32" not in one.rfilename]
    weights = [[kind] for kind in kinds if matching(files, kind)][:1]
    log.warning("Downloading %s from Hugging Face. Later runs work offline.", name)
    # Settings come first, so that a folder with its weights is a whole one.
    for patterns in [_SETTINGS_FILES, *weights]:
        folder = Path(
            snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*.fp32*")
        )
        for file in (file for kind in patterns for file in matching(files, kind)):
            if not (folder / file).exists():  # Unlike a snapshot, one file raises what stopped it.
                HfApi().hf_hub_download(name, file, revision=folder.name)
    note_absent_settings(folder)
    return folder


def _absences(folder: Path) -> Path:
    return folder.parent.parent / ".no_exist" / folder.name


def _refusal(error: BaseException | None) -> Any:
    """The error that holds the hub's answer, which the client may have wrapped in others, or None."""
    while error is not None and getattr(error, "response", None) is None:
        error = error.__cause__
    return error


def _status(error: BaseException) -> int:
    return 0 if (refusal := _refusal(error)) is None else refusal.response.status_code


def _pause_after(error: BaseException, tries: int) -> float | None:
    """The seconds to wait: as many as the hub asks for, or else more each time. None if waiting is no use."""
    if _status(error) not in _BUSY:
        return None
    headers = _refusal(error).response.headers
    asked = re.fullmatch(r"(\d+)", headers.get("Retry-After", "")) or re.search(
        r"\br=0\s*;\s*t=(\d+)", headers.get("RateLimit", "")
    )
    return float(asked[1]) + 1 if asked else 2.0**tries
