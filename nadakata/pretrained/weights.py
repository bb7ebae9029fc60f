"""Reading weights by their checkpoint names, one tensor at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import torch
from safetensors import safe_open
from torch import Tensor

from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import weight_files

# The first BERTs, and transformers 5 when it saves one, name a layer norm's weights as TensorFlow did.
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
_LFS_POINTER = b"version https://git-lfs"


class _Stored(NamedTuple):
    shape: Sequence[int]
    read: Callable[[], Tensor]


class Weights:
    """Gives each tensor as float32 when asked, so the whole checkpoint is never in memory twice."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, _Stored] = {}
        for path in weight_files(folder):
            try:
                found = _in_safetensors(path) if path.suffix == ".safetensors" else _in_bin(path)
            except MemoryError:
                raise
            except Exception as error:  # Unpickling damaged bytes can raise nearly anything.
                raise _unreadable(path) from error
            self._stored |= {_usual_name(name): one for name, one in found.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def __getitem__(self, name: str) -> Tensor:
        stored = self._find(name).read()
        if stored.ndim > 1 and stored.itemsize == 1:
            raise UsageError(f"The model in {self._folder} is quantised. Use the one that it was made from.")
        if not (weight := stored.float()).sum().isfinite():
            raise UsageError(f"The model in {self._folder} is damaged: its '{name}' holds NaN or infinity.")
        return weight

    def shape(self, name: str) -> Sequence[int]:
        return self._find(name).shape

    def _find(self, name: str) -> _Stored:
        if name not in self:
            raise UsageError(f"The model in {self._folder} lacks the weight '{name}'.")
        return self._stored[name]


def _usual_name(name: str) -> str:
    """`torch.compile` and `DataParallel` each put a prefix before the names of what they wrap."""
    for old, new in _OLD_NAMES.items():
        name = name.replace(old, new)
    return name.removeprefix("_orig_mod.").removeprefix("module.").removeprefix("model.")


def _unreadable(path: Path) -> UsageError:
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            return UsageError(f"{path} is only a Git LFS pointer. Run `git lfs pull` in its folder.")
    return UsageError(f"{path} is damaged, or holds more than weights. Fetch it again.")


def _in_safetensors(path: Path) -> dict[str, _Stored]:
    def read(name: str) -> Tensor:
        # Opened anew each time: the pages of a mapping that stays open would stay in memory.
        with safe_open(path, "pt") as file:
            return file.get_tensor(name)

    found = {}
    with safe_open(path, "pt") as file:
        for name in file.keys():  # noqa: SIM118 (not a dict)
            shape = file.get_slice(name).get_shape()
            # Copying a vector now is quicker than opening the file for it later.
            found[name] = _Stored(
                shape, partial(read, name) if len(shape) > 1 else file.get_tensor(name).clone().detach
            )
    return found


def _in_bin(path: Path) -> dict[str, _Stored]:
    tensors = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zipfile(path))
    return {name: _Stored(tensor.shape, tensor.detach) for name, tensor in tensors.items()}
