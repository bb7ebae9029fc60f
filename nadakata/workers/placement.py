"""Sharing this machine's cores and GPUs among worker processes."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Place:
    """`gpu` is the only one that the process sees, as CUDA_VISIBLE_DEVICES names it."""

    cores: int = 1
    gpu: str | None = None


def find_gpus(device: str) -> list[str]:
    """The GPUs that `--device` allows. Without NVIDIA's driver tools, `auto` finds none and spares torch."""
    if not device.startswith("cuda") and not (device == "auto" and shutil.which("nvidia-smi")):
        return []
    import torch

    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    names = [name.strip() for name in listed.split(",")][:count] if listed else list(map(str, range(count)))
    number = device.partition(":")[2]
    return names[int(number) : int(number) + 1] if number.isdecimal() else names


def share_out(gpus: Sequence[str], cores: int, *, most_to_a_gpu: int) -> list[Place]:
    """A process a core, or on GPUs as many to each as have a core. Neighbours are on different GPUs."""
    if not gpus:
        return [Place()] * cores
    each = max(1, min(most_to_a_gpu, cores // len(gpus)))
    return [Place(max(1, cores // (each * len(gpus))), gpu) for _ in range(each) for gpu in gpus]
