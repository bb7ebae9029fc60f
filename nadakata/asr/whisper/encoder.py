"""Whisper's encoder on a clip's own frames, with a stored silence tail in place of the padding.

Whisper expects 30 s, and its decoder loops unless it sees the silence after a clip. But what the encoder
makes of that silence hardly depends on the clip, so it is computed once for a model.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nadakata.asr.whisper.merging import Frames, merge, merging_costs
from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.operators import Layer, gelu_
from nadakata.pretrained.threads import InferenceThreads
from nadakata.pretrained.weights import LayerMaker

HOP = 160
_WINDOW = 400
_DECADES_KEPT = 8.0
# Every clip is brought to this level, typical of speech. Very quiet recordings then transcribe like
# loud ones, and the padding has one value, which is what lets clips share a silence tail.
PEAK = 1.2
# Slaney's mel scale is linear up to a knee at 1 kHz, and logarithmic above it.
_KNEE_HZ, _HZ_A_MEL, _LOG_STEP = 1000.0, 200 / 3, math.log(6.4) / 27

FRAME_SAMPLES = 2 * HOP
FULL_FRAMES = 1500
# One tail frame stands for this many, and its attention score is raised to match.
TAIL_STEP = 8
_SILENT_FRAMES = 10

HEAD_WIDTH = 64
QUERY_SCALE = HEAD_WIDTH**-0.5
_ROWS_IN_CACHE = 512

_SCORES_IN_CACHE = 400_000

# After this part of the layers, neighbours are merged if they are as alike as this share of the neighbours
# in some known speech. The second merge serves the decoder alone, which loses less by it.
_MERGES = ((1 / 6, 0.33), (1, 0.6))


@dataclass(frozen=True, eq=False)
class SilenceTail:
    """What the encoder makes of the silence after a clip: the mean over a few short sounds padded to 30 s.

    `keys_values` has shape (layers, 2, heads, frames, head width) and holds every `TAIL_STEP`th
    frame. `output` has shape (1500, width).
    """

    keys_values: Tensor
    output: Tensor


class WhisperEncoder:
    """The encoder's weights, and its pass over the clips of one batch."""

    def __init__(self, config: dict[str, Any], make: LayerMaker, threads: InferenceThreads) -> None:
        self.depth: int = config["encoder_layers"]
        self._device_config = make.device_config
        self._log_mel = WhisperLogMel(config["num_mel_bins"], make.device_config.device)
        self._first_conv = make.placed("encoder.conv1.weight"), make.placed("encoder.conv1.bias")
        self._second_conv = make.linear("encoder.conv2")
        self._positions = make.placed("encoder.embed_positions.weight")
        self._blocks = threads.map(lambda n: TransformerBlock(make, f"encoder.layers.{n}"), range(self.depth))
        self.final_norm = make.norm("encoder.layer_norm")

    def layers(
        self, clips: Sequence[Samples], tail: SilenceTail | None, record: list[Tensor] | None = None
    ) -> Iterator[list[Tensor]]:
        """For each layer in turn, every clip's states: (frames, width). No frames are merged."""
        batch = [Frames.unmerged(self._embed(clip, encoded_frames(clip, tail))) for clip in clips]
        for number in range(self.depth):
            batch = self._layer(number, batch, tail, record)
            yield [clip.states for clip in batch]

    def finish(
        self, states: Sequence[Tensor], done: int, tail: SilenceTail | None, merge_limits: Mapping[int, float]
    ) -> list[Frames]:
        """Each clip's output, from its `states` after the first `done` of `layers`.

        Frames are merged after each number of layers that has a limit.
        """
        batch = [Frames.unmerged(one) for one in states]
        for number in range(done, self.depth + 1):
            if number in merge_limits:
                batch = [merge(clip, self._norm_after(number), merge_limits[number]) for clip in batch]
            if number < self.depth:
                batch = self._layer(number, batch, tail)
        return [Frames(self.final_norm(clip.states), clip.counts) for clip in batch]

    def measure_tail(self, sounds: Sequence[Samples]) -> SilenceTail:
        """The silence tail after `sounds`.

        Each frame is averaged over those sounds that have ended by then.
        """
        frames = torch.arange(FULL_FRAMES, device=self._device_config.device)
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
            torch.stack(keys_values).sum(0).to(self._device_config.dtype),
            torch.stack(outputs).sum(0).to(self._device_config.dtype),
        )

    def measure_merge_limits(self, speech: Sequence[Samples], tail: SilenceTail) -> dict[int, float]:
        """The limits for `finish`. Costs differ by checkpoint and layer, so `speech` sets their scale."""
        layers, limits = list(self.layers(speech, tail)), {}
        for part, share in _MERGES:
            done = math.ceil(part * self.depth)
            costs = [
                merging_costs(Frames.unmerged(states[: own_frames(sound)]), self._norm_after(done))
                for states, sound in zip(layers[done - 1], speech, strict=True)
            ]
            limits[done] = float(np.quantile(np.concatenate(costs), share))
        return limits

    def _norm_after(self, layers: int) -> Layer:
        return self._blocks[layers].attention_norm if layers < self.depth else self.final_norm

    def _embed(self, clip: Samples, frames: int) -> Tensor:
        mel = self._log_mel(clip, min(2 * frames + 2, 2 * FULL_FRAMES)).to(self._device_config.dtype)
        weight, bias = self._first_conv
        x = functional.gelu(functional.linear(_neighbours(mel, 1), weight.mT.flatten(1), bias))
        return functional.gelu(self._second_conv(_neighbours(x, 2)[:frames])).add_(self._positions[:frames])

    def _layer(
        self,
        number: int,
        batch: Sequence[Frames],
        tail: SilenceTail | None,
        record: list[Tensor] | None = None,
    ) -> list[Frames]:
        """One layer, in whose products the clips share a matrix."""
        block, lengths = self._blocks[number], [len(clip) for clip in batch]
        x = torch.cat([clip.states for clip in batch]) if len(batch) > 1 else batch[0].states
        qkv = block.qkv(block.attention_norm(x)).view(len(x), 3, -1, HEAD_WIDTH).permute(1, 2, 0, 3)
        if record is not None:
            record.append(qkv[1:])
        silence = None if tail is None else tail.keys_values[number]
        mixed = torch.empty_like(x)
        for clip, own, out in zip(batch, qkv.split(lengths, dim=2), mixed.split(lengths), strict=True):
            out.view(len(out), -1, HEAD_WIDTH).copy_(self._attend(own, clip, silence).transpose(0, 1))
        x = block.attention_out(mixed).add_(x)
        x += block.feed_forward(x)
        return [Frames(states, clip.counts) for states, clip in zip(x.split(lengths), batch, strict=True)]

    def _attend(self, qkv: Tensor, clip: Frames, silence: Tensor | None) -> Tensor:
        """One clip's rows attend to themselves and to the tail after them."""
        frames, pairs = int(clip.counts.sum()), qkv[1:]
        if silence is not None:
            pairs = torch.cat([pairs, silence[:, :, math.ceil(frames / TAIL_STEP) :]], dim=2)
        counts = pairs.new_full(pairs.shape[2:3], TAIL_STEP)
        if len(clip) < frames:
            counts[: len(clip)] = torch.from_numpy(clip.counts)
        else:  # This needs no copy to a GPU.
            counts[:frames].fill_(1)
        return attend(qkv[0], pairs[0], pairs[1], counts, self._device_config.attention_dtype)


def own_frames(samples: Samples) -> int:
    """The number of the encoder's frames that `samples` fill."""
    return math.ceil(len(samples) / FRAME_SAMPLES)


def encoded_frames(samples: Samples, tail: SilenceTail | None) -> int:
    """How many frames are computed: a clip's and a little silence, or without a tail all 1500."""
    frames = math.ceil((own_frames(samples) + _SILENT_FRAMES) / TAIL_STEP) * TAIL_STEP
    return FULL_FRAMES if tail is None else min(frames, FULL_FRAMES)


def _neighbours(x: Tensor, stride: int) -> Tensor:
    """Each row beside the one before and after it, so that a convolution is a matrix product."""
    return functional.pad(x, (0, 0, 1, 1)).unfold(0, 3, stride).mT.flatten(1).contiguous()


class TransformerBlock:
    """The self-attention weights and the feed-forward half of a layer, in the encoder or the decoder.

    The queries come scaled.
    """

    def __init__(self, make: LayerMaker, name: str) -> None:
        self.attention_norm = make.norm(f"{name}.self_attn_layer_norm")
        self.qkv = make.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"), first_scale=QUERY_SCALE)
        self.attention_out = make.linear(f"{name}.self_attn.out_proj")
        self._norm = make.norm(f"{name}.final_layer_norm")
        self._widen, self._narrow = make.linear(f"{name}.fc1"), make.linear(f"{name}.fc2")

    def feed_forward(self, x: Tensor) -> Tensor:
        """The feed-forward half's output, without the residual."""
        blocks = x.split(_ROWS_IN_CACHE) if x.is_cpu else [x]
        results = [self._narrow(gelu_(self._widen(self._norm(rows)))) for rows in blocks]
        return torch.cat(results) if len(results) > 1 else results[0]


def attend(queries: Tensor, keys: Tensor, values: Tensor, counts: Tensor, dtype: torch.dtype) -> Tensor:
    """Attention for one clip, in which key i stands for `counts[i]` frames.

    Shapes are (heads, frames, width). The queries come scaled.
    """
    if queries.device.type == "cpu" and dtype == torch.bfloat16:
        mixed = _by_plain_products(queries, keys, values, counts)
        if mixed.sum().isfinite():
            return mixed
    q, k, v, bias = (part[None].to(dtype) for part in (queries, keys, values, counts.log()))
    return functional.scaled_dot_product_attention(q, k, v, bias, scale=1.0)[0]


def _by_plain_products(queries: Tensor, keys: Tensor, values: Tensor, counts: Tensor) -> Tensor:
    """Over twice as fast on a CPU as torch's fused kernel, but not finite if a score overflows.

    Softmax spends most of its time finding each row's largest score and its sum. With centred keys
    the largest is 0 or more and almost never too large, and the sum comes out of the second product.
    """
    heads, length, width = values.shape
    queries = queries.bfloat16()
    keys = (keys - keys.mean(1, keepdim=True)).mul_(math.log2(math.e)).bfloat16()
    counted = values.new_empty(heads, length, width + 1, dtype=torch.bfloat16)
    counted[..., :width], counted[..., width] = values, 1
    counted *= counts.bfloat16()[:, None]
    sums = counted.new_empty(heads, queries.shape[1], width + 1)
    together = max(1, _SCORES_IN_CACHE // (queries.shape[1] * length))
    for q, k, v, out in zip(*(part.split(together) for part in (queries, keys, counted, sums)), strict=True):
        torch.bmm(torch.bmm(q, k.mT).exp2_(), v, out=out)
    sums = sums.float()
    # An infinite total would otherwise give a finite, wrong zero.
    return sums[..., :width] * (1 / sums[..., width:] + 0 * sums[..., width:])


class WhisperLogMel:
    """Whisper's input: a log-mel spectrogram, 100 columns a second. `gains` filter it by frequency in Hz."""

    def __init__(
        self, bands: int, device: torch.device, gains: Callable[[np.ndarray], np.ndarray] = np.ones_like
    ) -> None:
        powers = torch.from_numpy(gains(np.fft.rfftfreq(_WINDOW, 1 / RATE)) ** 2).float()
        self._filters = (mel_filters(bands) * powers[:, None]).to(device)
        self._window = torch.hann_window(_WINDOW, device=device)

    def __call__(self, samples: Samples, columns: int) -> Tensor:
        """The spectrogram, (columns, bands), with silence after the samples."""
        wave = torch.tensor(samples, device=self._window.device)
        wave /= wave.abs().max().clamp_min(1e-9)
        wave = functional.pad(wave, (0, columns * HOP - len(wave)))
        spectrum = torch.stft(wave, _WINDOW, HOP, window=self._window, return_complex=True).T[:columns]
        power = spectrum.real.square() + spectrum.imag.square()
        decades = (power @ self._filters).clamp_min_(1e-10).log10_()
        return decades.sub_(decades.max()).clamp_min_(-_DECADES_KEPT).div_(4).add_(PEAK)


def mel_filters(bands: int) -> Tensor:
    """Slaney's triangles of equal area: (frequencies, bands).

    They have the bits of torchaudio's, on which released models were trained. Importing torchaudio takes
    time, and fails beside a torch that it was not built for.
    """
    knee = _KNEE_HZ / _HZ_A_MEL
    mels = torch.linspace(0, knee + math.log(RATE / 2 / _KNEE_HZ) / _LOG_STEP, bands + 2)
    edges = torch.where(mels < knee, _HZ_A_MEL * mels, _KNEE_HZ * (_LOG_STEP * (mels - knee)).exp())
    above, widths = torch.linspace(0, RATE // 2, _WINDOW // 2 + 1)[:, None] - edges, edges.diff()
    triangles = torch.minimum(above[:, :-2] / widths[:-1], -above[:, 2:] / widths[1:]).clamp_min(0)
    return triangles * (2 / (edges[2:] - edges[:-2]))
