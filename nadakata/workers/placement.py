"""Sharing this machine's cores and GPUs among worker processes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from nadakata.core.machine import usable_gpus


@dataclass(frozen=True)
class Place:
    """`gpu` is the only one that the process sees, as CUDA_VISIBLE_DEVICES names it."""

    cores: int = 1
    gpu: str | None = None


def find_gpus(device: str) -> list[str]:
    """The GPUs that `--device` allows and that can start, as CUDA_VISIBLE_DEVICES names them."""
    if device == "cpu":
        return []
    listed, asked = os.environ.get("CUDA_VISIBLE_DEVICES"), device.partition(":")[2]
    numbers = [number for number in usable_gpus() if not asked.isdecimal() or number == int(asked)]
    return [listed.split(",")[number].strip() if listed else str(number) for number in numbers]


def share_out(gpus: Sequence[str], cores: int, *, most_to_a_gpu: int) -> list[Place]:
    """A process a core, or on GPUs as many to each as have a core. Neighbours are on different GPUs."""
    if not gpus:
        return [Place()] * cores
    each = max(1, min(most_to_a_gpu, cores // len(gpus)))
    return [Place(max(1, cores // (each * len(gpus))), gpu) for _ in range(each) for gpu in gpus]
