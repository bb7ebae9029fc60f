"""Whisper's encoder on a clip's own frames, with a stored silence tail in place of the padding.

Whisper expects 30 s, and its decoder loops unless it sees the silence after a clip. But what the
encoder makes of that silence hardly depends on the clip, so it is computed once for a model.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.core.audio import Samples
from nadakata.pretrained.attention import attend
from nadakata.pretrained.log_mel import HOP, LogMel
from nadakata.pretrained.threads import InferenceThreads
from nadakata.pretrained.weights import LayerMaker
from nadakata.pretrained.whisper_layers import HEAD_WIDTH, Block

FRAME_SAMPLES = 2 * HOP
FULL_FRAMES = 1500
# One tail frame stands for this many, and its attention score is raised to match.
TAIL_STEP = 8
_SILENT_FRAMES = 10


@dataclass(frozen=True, eq=False)
class SilenceTail:
    """The mean over a few short sounds padded to 30 s.

    `keys_values` has shape (layers, 2, heads, frames, head width) and holds every `TAIL_STEP`th
    frame. `output` has shape (1500, width).
    """

    keys_values: Tensor
    output: Tensor


def own_frames(samples: Samples) -> int:
    return math.ceil(len(samples) / FRAME_SAMPLES)


def encoded_frames(samples: Samples, tail: SilenceTail | None) -> int:
    """A clip's frames and a little silence, up to where the tail takes over; all 1500 without one."""
    frames = math.ceil((own_frames(samples) + _SILENT_FRAMES) / TAIL_STEP) * TAIL_STEP
    return FULL_FRAMES if tail is None else min(frames, FULL_FRAMES)


class WhisperEncoder:
    def __init__(self, config: dict[str, Any], make: LayerMaker, threads: InferenceThreads) -> None:
        self.depth: int = config["encoder_layers"]
        self._numerics = make.numerics
        self._log_mel = LogMel(config["num_mel_bins"], make.numerics.device)
        self._first_conv = make.placed("encoder.conv1.weight"), make.placed("encoder.conv1.bias")
        self._second_conv = make.linear("encoder.conv2")
        self._positions = make.placed("encoder.embed_positions.weight")
        self._blocks = threads.map(lambda n: Block(make, f"encoder.layers.{n}"), range(self.depth))
        self.final_norm = make.norm("encoder.layer_norm")

    def layers(
        self, clips: Sequence[Samples], tail: SilenceTail | None, record: list[Tensor] | None = None
    ) -> Iterator[tuple[Tensor, ...]]:
        """For each layer in turn, every clip's states: (frames, width). The clips share one matrix."""
        lengths = [encoded_frames(clip, tail) for clip in clips]
        x = torch.cat([self._embed(clip, length) for clip, length in zip(clips, lengths, strict=True)])
        for number, block in enumerate(self._blocks):
            qkv = block.qkv(block.attention_norm(x)).view(len(x), 3, -1, HEAD_WIDTH).permute(1, 2, 0, 3)
            if record is not None:
                record.append(qkv[1:])
            silence = None if tail is None else tail.keys_values[number]
            mixed = torch.empty_like(x)
            for own, out in zip(qkv.split(lengths, dim=2), mixed.split(lengths), strict=True):
                out.view(len(out), -1, HEAD_WIDTH).copy_(self._attend(own, silence).transpose(0, 1))
            x = block.attention_out(mixed).add_(x)
            x += block.feed_forward(x)
            yield x.split(lengths)

    def measure_tail(self, sounds: Sequence[Samples]) -> SilenceTail:
        """Each frame is averaged over those sounds that have ended by then."""
        frames = torch.arange(FULL_FRAMES, device=self._numerics.device)
        ends = [own_frames(sound) for sound in sounds]
        shares = torch.stack([(frames >= end) | (end == min(ends)) for end in ends]).float()
        shares = (shares / shares.sum(0))[..., None]
        kept = slice(TAIL_STEP // 2 - 1, None, TAIL_STEP)
        keys_values, outputs = [], []
        for sound, share in zip(sounds, shares, strict=True):
            record: list[Tensor] = []
            layers = []
            for (states,) in self.layers([sound], None, record):  # noqa: B007 (the last is the output)
                layers.append(record.pop()[:, :, kept] * share[kept])
            keys_values.append(torch.stack(layers))
            outputs.append(self.final_norm(states) * share)
        return SilenceTail(
            torch.stack(keys_values).sum(0).to(self._numerics.dtype),
            torch.stack(outputs).sum(0).to(self._numerics.dtype),
        )

    def _embed(self, clip: Samples, frames: int) -> Tensor:
        mel = self._log_mel(clip, min(2 * frames + 2, 2 * FULL_FRAMES)).to(self._numerics.dtype)
        weight, bias = self._first_conv
        x = functional.gelu(functional.linear(_neighbours(mel, 1), weight.mT.flatten(1), bias))
        return functional.gelu(self._second_conv(_neighbours(x, 2)[:frames])).add_(self._positions[:frames])

    def _attend(self, qkv: Tensor, silence: Tensor | None) -> Tensor:
        """One clip's frames attend to themselves and to the tail after them."""
        frames, pairs = qkv.shape[2], qkv[1:]
        if silence is not None:
            pairs = torch.cat([pairs, silence[:, :, math.ceil(frames / TAIL_STEP) :]], dim=2)
        counts = pairs.new_ones(pairs.shape[2])
        counts[frames:] = TAIL_STEP
        return attend(qkv[0], pairs[0], pairs[1], counts, self._numerics.attention_dtype)


def _neighbours(x: Tensor, stride: int) -> Tensor:
    """Each row beside the one before and after it, so that a convolution is a matrix product."""
    return functional.pad(x, (0, 0, 1, 1)).unfold(0, 3, stride).mT.flatten(1).contiguous()
