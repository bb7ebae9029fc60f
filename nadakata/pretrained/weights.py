"""Reading weights by their checkpoint names, one tensor at a time."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import weight_files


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
            except (SafetensorError, UnpicklingError, RuntimeError, EOFError) as error:
                raise UsageError(f"{path} is damaged, or holds more than weights. Fetch it again.") from error
            self._stored |= {name.removeprefix("model."): one for name, one in found.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def __getitem__(self, name: str) -> Tensor:
        return self._find(name).read().float()

    def shape(self, name: str) -> Sequence[int]:
        return self._find(name).shape

    def _find(self, name: str) -> _Stored:
        if name not in self:
            raise UsageError(f"The model in {self._folder} lacks the weight '{name}'.")
        return self._stored[name]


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
    tensors = torch.load(path, map_location="cpu", weights_only=True)
    return {name: _Stored(tensor.shape, tensor.detach) for name, tensor in tensors.items()}
