"""Where networks are trained and run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    """`device` is as the user gives it: auto, cpu, cuda or cuda:N. `cores` is None for all of them."""

    device: str = "auto"
    cores: int | None = None
