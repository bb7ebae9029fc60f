"""Whisper's decoder for a batch of clips, which share the silence tail's keys and values.

In int8 a difference in the last bit can round an activation the other way, and grow from there into another
word. So no sum here may depend on the number of rows, or on how far a row is padded.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from nadakata.asr.whisper.encoder import (
    FULL_FRAMES,
    HEAD_WIDTH,
    QUERY_SCALE,
    TAIL_STEP,
    SilenceTail,
    TransformerBlock,
)
from nadakata.asr.whisper.kv_cache import DenseKeyValueCache, Int8KeyValueCache, keys_and_values
from nadakata.pretrained.device import check_finite
from nadakata.pretrained.threads import InferenceThreads
from nadakata.pretrained.weights import LayerMaker

# float32 adds whole numbers exactly up to 2**24, in whatever order. So the tail's products are exact with
# 9 bits of queries and of keys over 2**6 terms, and 8 bits of values under weights that total 2**15.
_KEY_BITS, _VALUE_BITS, _WEIGHT_BITS = 9, 8, 15


class DecoderBlock(TransformerBlock):
    """A decoder layer, which adds the weights of cross-attention."""

    def __init__(self, make: LayerMaker, name: str) -> None:
        super().__init__(make, name)
        self.cross_norm = make.norm(f"{name}.encoder_attn_layer_norm")
        self.cross_query = make.linear(f"{name}.encoder_attn.q_proj", first_scale=QUERY_SCALE)
        self.cross_pairs = make.linear(f"{name}.encoder_attn.k_proj", f"{name}.encoder_attn.v_proj")
        self.cross_out = make.linear(f"{name}.encoder_attn.out_proj")


class WhisperDecoder:
    """The decoder's weights. `alignment_heads` are the heads whose attention follows the speech."""

    def __init__(
        self,
        config: dict[str, Any],
        make: LayerMaker,
        threads: InferenceThreads,
        alignment_heads: Sequence[Sequence[int]] | None,
    ) -> None:
        self.device_config = device_config = make.device_config
        self.model_name = make.model_name
        depth, self.heads = config["decoder_layers"], config["decoder_attention_heads"]
        self.blocks = threads.map(lambda n: DecoderBlock(make, f"decoder.layers.{n}"), range(depth))
        self.embeddings = make.table("decoder.embed_tokens.weight", device_config.attention_dtype)
        self.positions = make.placed("decoder.embed_positions.weight")
        self.final_norm = make.norm("decoder.layer_norm")
        self.logits = make.linear("proj_out" if "proj_out.weight" in make.weights else "decoder.embed_tokens")
        # A fine-tuned folder may name no heads; the upper half's then serve, less sharply.
        pairs = [pair for pair in alignment_heads or () if pair[0] < depth] or [
            (layer, head) for layer in range(depth // 2, depth) for head in range(self.heads)
        ]
        self.alignment_heads = [
            torch.tensor(
                [head for at, head in pairs if at == layer], dtype=torch.long, device=device_config.device
            )
            for layer in range(depth)
        ]

    def tail_pairs(self, tail: SilenceTail) -> Tensor:
        """Every layer's keys and values for every `TAIL_STEP`th frame of the tail."""
        thinned = tail.output[TAIL_STEP // 2 - 1 :: TAIL_STEP].contiguous()
        pairs = torch.stack([keys_and_values(block.cross_pairs, thinned) for block in self.blocks])
        if self.device_config.precision == "int8":
            pairs[:, 0] = _keep_bits(pairs[:, 0], _KEY_BITS, dim=-1)
            pairs[:, 1] = _keep_bits(pairs[:, 1], _VALUE_BITS, dim=-2)
        return pairs.contiguous()


class DecoderState:
    """The decoder's key-value caches for one batch, token by token. Finished rows can be dropped."""

    def __init__(
        self,
        decoder: WhisperDecoder,
        clips: Sequence[Tensor],
        tail_pairs: Tensor | None,
        most_tokens: int,
        *,
        fixed: bool,
    ) -> None:
        self._decoder, self._tail = decoder, tail_pairs
        device_config = decoder.device_config
        self._in_int8 = device_config.precision == "int8"
        kind = Int8KeyValueCache if self._in_int8 else DenseKeyValueCache
        self._cross_cache = kind([block.cross_pairs for block in decoder.blocks], clips)
        self._frames = max(len(clip) for clip in clips)
        self._bias = device_config.place(frame_bias([len(clip) for clip in clips], tail_pairs is not None))
        shape = (len(decoder.blocks), 2, len(clips), decoder.heads, most_tokens, HEAD_WIDTH)
        # Fixed shapes read positions not yet written. Otherwise those are never touched, and cost no memory.
        self._past = clips[0].new_zeros(shape) if fixed else clips[0].new_empty(shape)

    def step(self, tokens: Tensor, positions: Tensor, visible: int) -> tuple[Tensor, Tensor]:
        """Feed `tokens` (rows, count) at `positions`, attending to the first `visible` positions.

        Returns the last token's logits, and its alignment heads' mean attention (rows, frames).
        """
        return self.checked(*self.forward(tokens, positions, visible))

    def checked(self, logits: Tensor, attention: Tensor) -> tuple[Tensor, Tensor]:
        """What `forward` gave, with the logits in float32. Raises if it overflowed."""
        check_finite(logits, self._decoder.model_name)
        return logits.float(), attention

    def forward(self, tokens: Tensor, positions: Tensor, visible: int) -> tuple[Tensor, Tensor]:
        """The part of a step that never waits for the device, and so can be captured in a CUDA graph."""
        decoder, (rows, count) = self._decoder, tokens.shape
        x = (decoder.embeddings[tokens] + decoder.positions[positions]).flatten(0, 1)
        future = torch.arange(visible, device=x.device) > positions[:, None]
        timing = []
        for number, block in enumerate(decoder.blocks):
            qkv = (
                block.qkv(block.attention_norm(x)).view(rows, count, 3, -1, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
            )
            self._past[number].index_copy_(3, positions, qkv[1:])
            keys, values = self._past[number, :, :, :, :visible]
            # One position has all the weight. On CUDA, its product would need Triton and a C compiler.
            mixed = values
            if visible > 1:
                mixed = (qkv[0] @ keys.mT).masked_fill_(future, -math.inf).softmax(-1) @ values
            x += block.attention_out(_merge_heads(mixed))
            mixed, attention = self._cross_attend(number, x, self._bias)
            if len(heads := decoder.alignment_heads[number]):
                timing.append(attention[:, heads, -1])
            x += block.cross_out(_merge_heads(mixed))
            x += block.feed_forward(x)
        last = x.view(rows, count, -1)[:, -1]
        return decoder.logits(decoder.final_norm(last)), torch.cat(timing, dim=1).float().mean(1)

    def first_logits(self, token: int, spans: Tensor) -> Tensor:
        """The logits after a first `token` that attends only to some of a clip's frames, and the tail.

        `spans` (rows, count, 2) are first and end frames. The result has shape (rows * count, tokens).
        """
        decoder, (rows, count, _) = self._decoder, spans.shape
        frames, bias = torch.arange(self._frames, device=spans.device), self._bias.repeat(1, 1, count, 1)
        outside = (frames < spans[..., :1]) | (frames >= spans[..., 1:])
        bias[..., -self._frames :].masked_fill_(outside[:, None], -math.inf)
        x = (decoder.embeddings[token] + decoder.positions[0]).repeat(rows * count, 1)
        for number, block in enumerate(decoder.blocks):
            values = block.qkv(block.attention_norm(x)).chunk(3, dim=1)[2]  # It attends to itself alone.
            x += block.attention_out(values.contiguous())
            x += block.cross_out(_merge_heads(self._cross_attend(number, x, bias)[0]))
            x += block.feed_forward(x)
        return decoder.logits(decoder.final_norm(x)).float()

    def keep(self, alive: Sequence[bool], written: int) -> list[int]:
        """Drop the rows that are not `alive`, moving the last into the gaps. Returns the old indices."""
        rows = sum(alive)
        gaps = [row for row in range(rows) if not alive[row]]
        fillers = [row for row in range(rows, len(alive)) if alive[row]]
        to, source = (torch.tensor(indices, dtype=torch.long) for indices in (gaps, fillers))
        self._cross_cache.shrink(rows, to, source)
        self._past[:, :, to, :, :written] = self._past[:, :, source, :, :written]
        self._bias[to] = self._bias[source]
        self._past, self._bias = self._past[:, :, :rows], self._bias[:rows]
        moved = dict(zip(gaps, fillers, strict=True))
        return [moved.get(row, row) for row in range(rows)]

    def _cross_attend(self, layer: int, x: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """One softmax over the tail and a clip's own frames. The padding comes last, to shift no term."""
        block, shape = self._decoder.blocks[layer], (len(bias), -1, self._decoder.heads, HEAD_WIDTH)
        queries = block.cross_query(block.cross_norm(x)).view(shape).transpose(1, 2)
        scores = self._cross_cache.scores(layer, queries)
        if self._tail is not None:
            keys, values = self._tail[layer]
            short = _keep_bits(queries, _KEY_BITS, dim=-1) if self._in_int8 else queries
            scores = torch.cat([_shared_product(short, keys.mT), scores], dim=-1)
        weights = scores.add_(bias).softmax(-1)
        of_tail, own = weights[..., : -self._frames], weights[..., -self._frames :]
        mixed = self._cross_cache.mix(layer, own)
        if self._tail is not None:
            short = _round_to(of_tail, 2.0**-_WEIGHT_BITS) if self._in_int8 else of_tail
            mixed += _shared_product(short, values)
        return mixed, own


def frame_bias(lengths: list[int], with_tail: bool) -> Tensor:
    """The cross-attention bias over the tail and then the frames.

    It hides what a row's own frames cover of the tail, and its padding.
    """
    ends = torch.tensor(lengths)[:, None]
    parts = [torch.where(torch.arange(max(lengths)) < ends, 0.0, -math.inf)]
    if with_tail:
        parts.insert(
            0, torch.where(torch.arange(0, FULL_FRAMES, TAIL_STEP) >= ends, math.log(TAIL_STEP), -math.inf)
        )
    return torch.cat(parts, dim=1)[:, None, None]


def _shared_product(x: Tensor, matrices: Tensor) -> Tensor:
    """`x` (rows, heads, tokens, n) times one (n, m) matrix a head, as one product for all rows."""
    rows, heads, count, _ = x.shape
    by_head = x.transpose(0, 1).flatten(1, 2)
    return (by_head @ matrices).view(heads, rows, count, -1).transpose(0, 1)


def _keep_bits(x: Tensor, bits: int, dim: int) -> Tensor:
    """Each vector along `dim` as whole multiples, up to ±2**bits, of one power of two."""
    peaks = x.abs().amax(dim, keepdim=True).clamp_min_(1e-12)
    return _round_to(x, peaks.div_(peaks.frexp().mantissa).mul_(2.0**-bits))


def _round_to(x: Tensor, step: Tensor | float) -> Tensor:
    return (x / step).round_().mul_(step)


def _merge_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2).flatten(0, 1)


class ShrinkingSteps:
    """Feeds the decoder one token a row and drops finished rows, since a CPU pays for each."""

    def __init__(self, decoding: DecoderState) -> None:
        self._decoding = decoding

    def step(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        """The logits and the attention after `tokens` at `position`."""
        return self._decoding.step(
            tokens[:, None], torch.tensor([position], device=tokens.device), position + 1
        )

    def keep(self, alive: Sequence[bool], written: int) -> list[int]:
        """Drop the rows that are not `alive`. Returns each remaining row's old index."""
        return self._decoding.keep(alive, written)


class FixedSteps:
    """Feeds the decoder in fixed shapes, so that CUDA replays a step's hundreds of kernels as one graph."""

    def __init__(self, decoding: DecoderState, rows: int, most_tokens: int, device: torch.device) -> None:
        self._tokens = torch.zeros(rows, 1, dtype=torch.long, device=device)
        self._position = torch.zeros(1, dtype=torch.long, device=device)
        self._decoding, self._most_tokens = decoding, most_tokens
        self._graph: torch.cuda.CUDAGraph | None = None

    def step(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        """The logits and the attention after `tokens` at `position`."""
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
        """Every row's index, since none is dropped."""
        return list(range(len(alive)))

    def _run(self) -> tuple[Tensor, Tensor]:
        return self._decoding.forward(self._tokens, self._position, self._most_tokens)
