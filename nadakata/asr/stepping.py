"""Feeding the decoder one token a row: plainly on a CPU, by replaying a graph on a GPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

from nadakata.asr.decoder import Decoding


class ShrinkingSteps:
    """Drops finished rows, since a CPU pays for each."""

    def __init__(self, decoding: Decoding) -> None:
        self._decoding = decoding

    def step(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        return self._decoding.step(
            tokens[:, None], torch.tensor([position], device=tokens.device), position + 1
        )

    def keep(self, alive: Sequence[bool], written: int) -> list[int]:
        return self._decoding.keep(alive, written)


class FixedSteps:
    """Keeps every shape fixed, so that CUDA can replay a step's hundreds of small kernels as one."""

    def __init__(self, decoding: Decoding, rows: int, most_tokens: int, device: torch.device) -> None:
        self._tokens = torch.zeros(rows, 1, dtype=torch.long, device=device)
        self._position = torch.zeros(1, dtype=torch.long, device=device)
        self._decoding, self._most_tokens = decoding, most_tokens
        self._graph: torch.cuda.CUDAGraph | None = None

    def step(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        self._tokens.copy_(tokens[:, None])
        self._position.fill_(position)
        if not tokens.is_cuda:
            return self._decoding.checked(*self._run())
        with torch.cuda.device(tokens.device):
            if self._graph is None:
                self._run()  # Libraries set themselves up on first use, which a capture forbids.
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(
                    self._graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"
                ):
                    self._results = self._run()
            self._graph.replay()
        return self._decoding.checked(self._results[0].clone(), self._results[1].clone())

    def keep(self, alive: Sequence[bool], written: int) -> list[int]:
        return list(range(len(alive)))

    def _run(self) -> tuple[Tensor, Tensor]:
        return self._decoding.forward(self._tokens, self._position, self._most_tokens)
