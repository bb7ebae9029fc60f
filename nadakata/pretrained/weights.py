"""Reading weights by their checkpoint names, one tensor at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pickle import UnpicklingError

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import weight_files


class Weights:
    """Gives each tensor as float32 when asked, so the whole checkpoint is never in memory twice."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._readers: dict[str, Callable[[], Tensor]] = {}
        for path in weight_files(folder):
            try:
                readers = _safetensors_readers(path) if path.suffix == ".safetensors" else _bin_readers(path)
            except (SafetensorError, UnpicklingError, RuntimeError, EOFError) as error:
                raise UsageError(f"{path} is damaged, or holds more than weights. Fetch it again.") from error
            self._readers |= {name.removeprefix("model."): read for name, read in readers.items()}

    def get(self, name: str, default: Tensor) -> Tensor:
        return self[name] if name in self._readers else default

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._readers:
            raise UsageError(f"The model in {self._folder} lacks the weight '{name}'.")
        return self._readers[name]().float()


def _safetensors_readers(path: Path) -> dict[str, Callable[[], Tensor]]:
    def read(name: str) -> Tensor:
        with safe_open(path, "pt") as file:
            return file.get_tensor(name)

    # Matrices are opened anew each time, since the pages of a mapping that stays open stay in memory.
    # Opening takes longer than copying a vector.
    with safe_open(path, "pt") as file:
        return {
            name: partial(read, name)
            if len(file.get_slice(name).get_shape()) > 1
            else file.get_tensor(name).clone().detach
            for name in file.keys()  # noqa: SIM118 (not a dict)
        }


def _bin_readers(path: Path) -> dict[str, Callable[[], Tensor]]:
    tensors = torch.load(path, map_location="cpu", weights_only=True)
    return {name: tensor.detach for name, tensor in tensors.items()}
