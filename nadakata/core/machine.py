"""Where networks are trained and run, and in which number type.

Cache keys hold the number type, and a run that the cache answers should not wait for torch. So torch is
imported only on a machine that has a GPU's driver.
"""

import ctypes
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from nadakata.core.errors import UsageError, unknown_choice

PRECISIONS = ("auto", "int8", "bfloat16", "float16", "float32")
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Machine:
    """Where the work is done. `device` is as the user gives it: auto, cpu, cuda or cuda:N.

    `cores` is None for all of them. The workers of a Dask `cluster` use the `cluster_device`.
    """

    device: str = "auto"
    cores: int | None = None
    precision: str = "auto"
    cluster: str | None = None
    cluster_device: str = "auto"

    @property
    def of_workers(self) -> "Machine":
        """The machine that a worker sees, be it a member of the cluster or a process here."""
        return Machine(self.cluster_device if self.cluster else self.device, self.cores, self.precision)


def count_cores(jobs: int | None) -> int:
    """`jobs`, or every core that this process may use, within a container's quota too."""
    if jobs is None:
        import loky

        return loky.cpu_count()
    if jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {jobs}.")
    return jobs


def memory_bytes() -> int:
    """The memory that may be used: the machine's, or a container's or cluster job's."""
    import psutil

    return min([psutil.virtual_memory().total, *_group_limits()])


def _group_limits() -> list[int]:
    """The memory limits of this process's Linux control group and those above it, in versions 2 and 1."""
    limits = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such file, or "max".
                limits.append(int((_GROUPS / controllers / folder / file).read_text()))
    return limits


def choose_precision(device: str, precision: str = "auto") -> str:
    """The number type that is used: float16 on a GPU, int8 on an x86 CPU, and float32 elsewhere.

    A named GPU is taken to exist, since it may be on another machine.
    """
    if precision not in PRECISIONS:
        raise unknown_choice("precision", precision, PRECISIONS)
    if precision != "auto":
        return precision
    if uses_gpu(device):
        return "float16"
    return "int8" if cpu_has_avx2() else "float32"


def uses_gpu(device: str) -> bool:
    """Whether the networks run on a GPU. A named one is taken to exist."""
    return device.startswith("cuda") or (device == "auto" and bool(usable_gpus()))


@cache
def cpu_has_avx2() -> bool:
    """Whether the processor has the instructions that torch's quick int8 kernels need."""
    extensions = np.show_config("dicts")["SIMD Extensions"]
    return not {"AVX2", "X86_V3"}.isdisjoint([*extensions.get("baseline", ()), *extensions.get("found", ())])


def usable_gpus() -> list[int]:
    """The numbers of the CUDA devices that can start. torch also counts those that cannot."""
    if "torch" not in sys.modules and not _has_gpu_driver():
        return []
    import torch

    return [number for number in range(torch.cuda.device_count()) if gpu_fault(number) is None]


def gpu_fault(number: int) -> str | None:
    """Why torch cannot use a card that it counts, such as an old driver or a card too old for its build."""
    import torch

    try:
        if not _is_built_for(number):  # Only then, since a first kernel takes some of the card's memory.
            torch.ones(1, device=f"cuda:{number}").add_(1).item()
    except Exception as error:  # Starting CUDA raises errors of several kinds.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _is_built_for(number: int) -> bool:
    import torch

    with suppress(Exception):  # The kernel that is tried next gives the cause.
        return "sm_{}{}".format(*torch.cuda.get_device_capability(number)) in torch.cuda.get_arch_list()
    return False


@cache
def _has_gpu_driver() -> bool:
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    return Path("/dev/kfd").exists()  # AMD's, whose cards torch also calls cuda.
