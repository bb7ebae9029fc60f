"""Whisper's decoder for a batch of clips, which share the silence tail's keys and values.

In int8 a difference in the last bit can round an activation the other way, and grow from there into another
word. So no sum here may depend on the number of rows, or on how far a row is padded.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nadakata.asr.whisper.encoder import (
    HEAD_WIDTH,
    QUERY_SCALE,
    TAIL_STEP,
    SilenceTail,
    TransformerBlock,
)
from nadakata.asr.whisper.kv_cache import TAIL_COLUMNS, DenseKeyValueCache, Int8KeyValueCache, frame_bias
from nadakata.asr.whisper.merging import Frames
from nadakata.pretrained.operators import Layer
from nadakata.pretrained.threads import InferenceThreads, use_idle_cores
from nadakata.pretrained.weights import LayerMaker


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
        output = "proj_out" if "proj_out.weight" in make.weights else "decoder.embed_tokens"
        parts: list[Callable[[], Any]] = [
            partial(make.table, "decoder.embed_tokens.weight", device_config.attention_dtype),
            partial(make.linear, output),
            partial(make.placed, "decoder.embed_positions.weight"),
            *(partial(DecoderBlock, make, f"decoder.layers.{number}") for number in range(depth)),
        ]
        loaded = threads.map(lambda load: load(), parts)
        self.embeddings: Tensor = loaded[0]
        self.logits: Layer = loaded[1]
        self.positions: Tensor = loaded[2]
        self.blocks: list[DecoderBlock] = loaded[3:]
        self.final_norm = make.norm("decoder.layer_norm")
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
        """Every layer's keys and values for every `TAIL_STEP`th frame of the tail, with some padding."""
        frames = torch.arange(TAIL_COLUMNS, device=tail.output.device) * TAIL_STEP + TAIL_STEP // 2 - 1
        thinned = tail.output[frames.clamp_max_(len(tail.output) - 1)]
        return torch.stack([block.cross_pairs(thinned) for block in self.blocks])


class DecoderState:
    """The decoder's key-value caches for one batch, token by token. Finished rows can be dropped."""

    def __init__(
        self,
        decoder: WhisperDecoder,
        clips: Sequence[Frames],
        tail_pairs: Tensor | None,
        most_tokens: int,
        *,
        fixed: bool,
    ) -> None:
        self._decoder, self._clips = decoder, clips
        device_config = decoder.device_config
        kind = Int8KeyValueCache if device_config.precision == "int8" else DenseKeyValueCache
        self._cross_cache = kind([block.cross_pairs for block in decoder.blocks], clips, tail_pairs)
        self._width = self._cross_cache.width
        self._bias = device_config.place(frame_bias(clips, tail_pairs is not None, self._width))
        shape = (len(decoder.blocks), 2, len(clips), decoder.heads, most_tokens, HEAD_WIDTH)
        # Fixed shapes read positions not yet written. Otherwise those are never touched, and cost no memory.
        self._past = self._bias.new_zeros(shape) if fixed else self._bias.new_empty(shape)

    def step(self, tokens: Tensor, positions: Tensor, visible: int) -> tuple[Tensor, Tensor]:
        """Feed `tokens` (rows, count) at `positions`, attending to the first `visible` positions.

        Returns the last token's logits, and its alignment heads' mean attention to the clips' padded rows.
        It never waits for the device, and so can be captured in a CUDA graph.
        """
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
                timing.append(attention[:, :, -1, -self._width :].index_select(1, heads))
            x += block.cross_out(_merge_heads(mixed))
            x += block.feed_forward(x)
        last = x.view(rows, count, -1)[:, -1]
        return decoder.logits(decoder.final_norm(last)).float(), torch.cat(timing, dim=1).float().mean(1)

    def step_one(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        """`step` for one token a row."""
        if self._decoder.device_config.precision == "int8":
            use_idle_cores()
        return self.step(tokens[:, None], torch.tensor([position], device=tokens.device), position + 1)

    def first_logits(self, token: int, spans: np.ndarray) -> Tensor:
        """The logits after a first `token` that attends only to some of a clip's frames, and the tail.

        `spans` (rows, count, 2) are first and end frames. The result has shape (rows * count, tokens).
        """
        decoder, (rows, count, _) = self._decoder, spans.shape
        outside = np.ones((rows, 1, count, self._width), bool)
        for own, clip, (first, end) in zip(
            outside, self._clips, spans.transpose(0, 2, 1)[..., None], strict=True
        ):
            ends = clip.counts.cumsum()
            own[..., : len(clip)] = (ends <= first) | (ends - clip.counts >= end)
        bias = self._bias.repeat(1, 1, count, 1)
        bias[..., -self._width :].masked_fill_(torch.from_numpy(outside).to(bias.device), -math.inf)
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
        """What each head reads of the tail and a clip's own frames, and the weights that it gives them."""
        block, shape = self._decoder.blocks[layer], (len(bias), -1, self._decoder.heads, HEAD_WIDTH)
        queries = block.cross_query(block.cross_norm(x)).view(shape).transpose(1, 2)
        weights = self._cross_cache.scores(layer, queries).add_(bias).softmax(-1)
        return self._cross_cache.mix(layer, weights), weights


def _merge_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2).flatten(0, 1)


class FixedSteps:
    """Feeds the decoder in fixed shapes, so that CUDA replays a step's hundreds of kernels as one graph."""

    def __init__(self, decoding: DecoderState, rows: int, most_tokens: int, device: torch.device) -> None:
        self._tokens = torch.zeros(rows, 1, dtype=torch.long, device=device)
        self._position = torch.zeros(1, dtype=torch.long, device=device)
        self._decoding, self._most_tokens = decoding, most_tokens
        self._graph: torch.cuda.CUDAGraph | None = None

    def step(self, tokens: Tensor, position: int) -> tuple[Tensor, Tensor]:
        """The logits and the attention after `tokens` at `position`. The next step overwrites them."""
        self._tokens.copy_(tokens[:, None])
        self._position.fill_(position)
        if not tokens.is_cuda:
            return self._run()
        with torch.cuda.device(tokens.device):
            if self._graph is None:
                self._run()  # Libraries set themselves up on first use, which a capture forbids.
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(
                    self._graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"
                ):
                    self._results = self._run()
            self._graph.replay()
        return self._results

    def _run(self) -> tuple[Tensor, Tensor]:
        return self._decoding.step(self._tokens, self._position, self._most_tokens)
