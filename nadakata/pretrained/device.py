"""Choosing the device and the dtype by what the machine has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch

from nadakata.core.errors import RunError, UsageError, log, unknown_choice
from nadakata.core.machine import choose_precision, cpu_has_avx2, gpu_fault, usable_gpus

_GPU_ADVICE = "Update the driver, or install the build of torch that suits the card and its driver."


@dataclass(frozen=True)
class DeviceConfig:
    """The `device` that networks run on, and their `precision`: int8, float16, bfloat16 or float32."""

    device: torch.device
    precision: str

    @property
    def on_cpu(self) -> bool:
        """Whether the device is the CPU."""
        return self.device.type == "cpu"

    @property
    def dtype(self) -> torch.dtype:
        """The type of the activations. With int8, only the matrix products are in int8."""
        return torch.float32 if self.precision == "int8" else getattr(torch, self.precision)

    @property
    def attention_dtype(self) -> torch.dtype:
        """The type that attention runs in: with int8, bfloat16 if the CPU has instructions for it."""
        return torch.bfloat16 if self.precision == "int8" and _cpu_has_bfloat16() else self.dtype

    def place(self, tensor: torch.Tensor) -> torch.Tensor:
        """A copy of `tensor` on the device, in the type of the activations."""
        return tensor.to(self.device, self.dtype, copy=True)


def choose_device_config(device: str = "auto", precision: str = "auto") -> DeviceConfig:
    """The device and the precision that these names mean on this machine.

    float16 on a GPU, int8 on an x86 CPU, float32 elsewhere. A named GPU never becomes the CPU.
    """
    chosen = _choose_device(device)
    precision = choose_precision(chosen.type, precision)
    if precision == "int8" and not (chosen.type == "cpu" and cpu_has_avx2()):
        raise UsageError("--precision int8 needs --device cpu on an x86 processor with AVX2.")
    if chosen.type == "cuda":
        _avoid_compiled_kernels()
    return DeviceConfig(chosen, precision)


def check_finite(states: torch.Tensor | Sequence[torch.Tensor], model_name: str) -> None:
    """Raise a RunError if `states` have overflowed in float16. It waits for the device once."""
    parts = [states] if isinstance(states, torch.Tensor) else list(states)
    if parts[0].dtype == torch.float16 and not torch.cat(parts).isfinite().all():
        raise overflow_error(model_name)


def overflow_error(model_name: str) -> RunError:
    """The error for a result that is not finite."""
    return RunError(f"{model_name} overflows in float16. Use --precision bfloat16.")


def _cpu_has_bfloat16() -> bool:
    native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return native and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _choose_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name not in ("auto", "cpu") and (kind != "cuda" or not (number or "0").isdecimal()):
        raise unknown_choice("device", name, ["auto", "cpu", "cuda", "cuda:0"])
    if name == "cpu":
        return torch.device("cpu")
    if usable := [one for one in usable_gpus() if not number or one == int(number)]:
        return torch.device("cuda", usable[0]) if number or usable[0] else torch.device("cuda")
    first, found = int(number or 0), torch.cuda.device_count()
    if name == "auto":
        if found:
            _warn_once(f"The GPU cannot start, so the CPU is used: {gpu_fault(0)} {_GPU_ADVICE}")
        return torch.device("cpu")
    if first >= found:
        raise UsageError(f"--device {name} was asked for, but torch finds {found} CUDA devices.")
    raise UsageError(f"--device {name} cannot start: {gpu_fault(first)} {_GPU_ADVICE}")


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _avoid_compiled_kernels() -> None:
    """torch has these switches only for the whole process. They choose among equivalent kernels."""
    # cuDNN builds a plan for each shape of attention, at 55 ms or more, and nearly every clip has its own.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # Triton needs a C compiler. From torch 2.14 it gets some batched products, those of backward passes too.
    triton = getattr(getattr(torch.backends, "python_native", None), "triton", None)
    if triton is not None and triton.enabled:
        triton.disable()
