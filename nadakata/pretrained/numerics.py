"""Choosing the device and the number type by what the machine has."""

from dataclasses import dataclass

import torch

from nadakata.core.errors import RunError, UsageError, unknown_choice

PRECISIONS = ("auto", "int8", "bfloat16", "float16", "float32")


@dataclass(frozen=True)
class Numerics:
    device: torch.device
    precision: str

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def dtype(self) -> torch.dtype:
        """The type of the activations. With int8, only the matrix products are in int8."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def attention_dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "int8" and _cpu_has_bfloat16() else self.dtype

    def place(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self.device, self.dtype, copy=True)


def choose_numerics(device: str = "auto", precision: str = "auto") -> Numerics:
    """float16 on a GPU, int8 on an x86 CPU, float32 elsewhere. A named GPU never becomes the CPU."""
    if precision not in PRECISIONS:
        raise unknown_choice("precision", precision, PRECISIONS)
    chosen = _choose_device(device)
    has_int8 = chosen.type == "cpu" and cpu_has_onednn()
    if precision == "auto":
        precision = "float16" if chosen.type == "cuda" else "int8" if has_int8 else "float32"
    elif precision == "int8" and not has_int8:
        raise UsageError("--precision int8 needs --device cpu on an x86 processor with AVX2.")
    return Numerics(chosen, precision)


def check_finite(states: torch.Tensor, model_name: str) -> None:
    if states.dtype == torch.float16 and not states.isfinite().all():
        raise RunError(f"{model_name} overflows in float16. Use --precision bfloat16.")


def cpu_has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _cpu_has_bfloat16() -> bool:
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return native and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (number or "0").isdecimal()):
        raise unknown_choice("device", name, ["auto", "cpu", "cuda", "cuda:0"])
    if kind == "cuda" and int(number or 0) >= (found := torch.cuda.device_count()):
        raise UsageError(f"--device {name} was asked for, but torch finds {found} CUDA devices.")
    return torch.device(kind, int(number)) if number else torch.device(kind)
