"""Reading a checkpoint's weights by name, and making layers of them for one device and dtype."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import Checkpoint, weight_files
from nadakata.pretrained.device import DeviceConfig
from nadakata.pretrained.digests import file_digest
from nadakata.pretrained.operators import Layer, float_linear, int8_kernels
from nadakata.pretrained.quantisation import Int8Linear, QuantisedWeightCache, quantised

# The first BERTs, and transformers 5 when it saves one, name a layer norm's weights as TensorFlow did.
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}
_LFS_POINTER = b"version https://git-lfs"


class _StoredTensor(NamedTuple):
    """A tensor's shape, and the function that reads it."""

    shape: Sequence[int]
    read: Callable[[], Tensor]


class Weights:
    """The tensors of a checkpoint's folder, by name.

    Gives each tensor as float32 when asked, so the whole checkpoint is never in memory twice.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stored: dict[str, _StoredTensor] = {}
        for path in weight_files(folder):
            try:
                found = _in_safetensors(path) if path.suffix == ".safetensors" else _in_bin(path)
            except MemoryError:
                raise
            except Exception as error:  # Unpickling damaged bytes can raise nearly anything.
                raise _unreadable(path) from error
            self._stored |= {_canonical_name(name): one for name, one in found.items()}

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
        """The shape of a weight, without reading it."""
        return self._find(name).shape

    def _find(self, name: str) -> _StoredTensor:
        if name not in self:
            raise UsageError(f"The model in {self._folder} lacks the weight '{name}'.")
        return self._stored[name]


def _canonical_name(name: str) -> str:
    """`torch.compile` and `DataParallel` each put a prefix before the names of what they wrap."""
    for old, new in _OLD_NAMES.items():
        name = name.replace(old, new)
    return name.removeprefix("_orig_mod.").removeprefix("module.").removeprefix("model.")


def _unreadable(path: Path) -> UsageError:
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            return UsageError(f"{path} is only a Git LFS pointer. Run `git lfs pull` in its folder.")
    return UsageError(f"{path} is damaged, or holds more than weights. Fetch it again.")


def _in_safetensors(path: Path) -> dict[str, _StoredTensor]:
    def read(name: str) -> Tensor:
        # Opened anew each time: the pages of a mapping that stays open would stay in memory.
        with safe_open(path, "pt") as file:
            return file.get_tensor(name)

    found = {}
    with safe_open(path, "pt") as file:
        for name in file.keys():  # noqa: SIM118 (not a dict)
            shape = file.get_slice(name).get_shape()
            # Copying a vector now is quicker than opening the file for it later.
            found[name] = _StoredTensor(
                shape, partial(read, name) if len(shape) > 1 else file.get_tensor(name).clone().detach
            )
    return found


def _in_bin(path: Path) -> dict[str, _StoredTensor]:
    tensors = torch.load(path, map_location="cpu", weights_only=True, mmap=is_zipfile(path))
    return {name: _StoredTensor(tensor.shape, tensor.detach) for name, tensor in tensors.items()}


class LayerMaker:
    """Makes layers from a checkpoint's weights, on the device and in the precision of `device_config`."""

    def __init__(self, checkpoint: Checkpoint, device_config: DeviceConfig) -> None:
        self.model_name, self._variant = checkpoint.name, ""
        self.weights, self.device_config = Weights(checkpoint.folder), device_config
        self._quantised = QuantisedWeightCache(checkpoint) if device_config.precision == "int8" else None

    def linear(self, *names: str, first_scale: float = 1, exact: bool = False) -> Layer:
        """The named projections as one product, for `x` of shape (rows, inputs).

        The first one's result is multiplied by `first_scale`. An `exact` one is never in 8 bits.
        """
        scales = [first_scale] + [1] * (len(names) - 1)

        def joined(parts: list[Tensor]) -> Tensor:
            scaled = [part if scale == 1 else part * scale for part, scale in zip(parts, scales, strict=True)]
            return torch.cat(scaled) if len(scaled) > 1 else scaled[0]

        def matrix() -> Tensor:
            return joined([self._matrix(name) for name in names])

        bias = self.device_config.place(joined([self._bias(name) for name in names]))
        if self._quantised is None or exact:
            return float_linear(self.device_config.place(matrix()), bias)
        levels = int8_kernels().levels
        key = f"{names[0]}-{len(names)}-{first_scale}-{levels}{self._variant}"
        kept = self._quantised.get(key, lambda: quantised(matrix(), levels))
        return Int8Linear(kept["integers"], kept["scales"], bias)

    def norm(self, name: str, epsilon: float = 1e-5) -> Layer:
        """The named layer normalisation."""
        gain, bias = (self.placed(f"{name}.{part}") for part in ("weight", "bias"))
        return lambda x: functional.layer_norm(x, gain.shape, gain, bias, epsilon)

    def placed(self, name: str) -> Tensor:
        """The named weight, on the device."""
        return self.device_config.place(self.weights[name])

    def table(self, name: str, dtype: torch.dtype) -> Tensor:
        """A large table of embeddings."""

        def convert() -> dict[str, Tensor]:
            return {"rows": self.weights[name].to(self.device_config.device, dtype, copy=True)}

        key = f"{name}-{dtype}"
        return (convert() if self._quantised is None else self._quantised.get(key, convert))["rows"]

    def _matrix(self, name: str) -> Tensor:
        """A convolution's taps are laid side by side."""
        weight = self.weights[f"{name}.weight"]
        return weight.mT.flatten(1) if weight.ndim == 3 else weight

    def _bias(self, name: str) -> Tensor:
        if f"{name}.bias" in self.weights:
            return self.weights[f"{name}.bias"]
        return torch.zeros(self.weights.shape(f"{name}.weight")[0])


class AdaptedLayerMaker(LayerMaker):
    """Makes layers whose matrices have a low-rank adapter (LoRA) added to them, so that it costs no time."""

    def __init__(self, checkpoint: Checkpoint, device_config: DeviceConfig, adapter: Path) -> None:
        super().__init__(checkpoint, device_config)
        self._variant = f"-{file_digest(adapter)[:16]}"
        with safe_open(adapter, "pt") as file:
            if not checkpoint.matches(file.metadata()["digest"]):
                raise UsageError(f"{checkpoint.name} does not hold the weights that {adapter.stem} adapts.")
            self._factors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)

    def _matrix(self, name: str) -> Tensor:
        # In float64, so that every machine rounds the sum alike.
        up, down = (self._factors[f"{name}.{part}"].double() for part in ("up", "down"))
        return super()._matrix(name) + (up @ down).float()
