"""The device, dtype and threads that a head runs with. The user's own torch settings come back afterwards."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import torch

from nadakata.core.errors import RunError
from nadakata.core.machine import Machine
from nadakata.pretrained.device import choose_device_config


class OutOfMemory(RunError, MemoryError):
    """A network did not fit in memory. A search can tell it from other failures."""


class Hardware:
    """Where one training or scoring runs.

    `mixed` allows float16 on a GPU, and bfloat16 on a CPU that has instructions for it.
    """

    def __init__(self, machine: Machine, *, mixed: bool = False) -> None:
        device_config = choose_device_config(machine.device)
        self.device = device_config.device
        self.dtype = device_config.attention_dtype if mixed else torch.float32
        self._cores = machine.cores

    def autocast(self) -> AbstractContextManager:
        """A context of mixed precision, which does nothing in float32."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    @contextmanager
    def in_use(self, *, gradients: bool, cudnn: bool = True) -> Iterator[None]:
        """A context with the machine's threads and deterministic kernels, with or without `gradients`."""
        with ExitStack() as stack:
            stack.enter_context(torch.inference_mode(False))
            stack.enter_context(torch.set_grad_enabled(gradients))
            if self._cores and self._cores != (users_threads := torch.get_num_threads()):
                torch.set_num_threads(self._cores)
                stack.callback(torch.set_num_threads, users_threads)
            if self.device.type == "cuda":
                stack.enter_context(
                    torch.backends.cudnn.flags(enabled=cudnn, deterministic=True, allow_tf32=False)
                )
            try:
                yield
            except torch.OutOfMemoryError:
                raise OutOfMemory(
                    "The network does not fit in memory. Lower the head's batch_size or max_steps."
                ) from None
