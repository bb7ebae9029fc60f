"""The layer that Whisper's encoder and decoder share."""

import torch
from torch import Tensor

from nadakata.pretrained.operators import gelu_
from nadakata.pretrained.weights import LayerMaker

HEAD_WIDTH = 64
QUERY_SCALE = HEAD_WIDTH**-0.5
_ROWS_IN_CACHE = 512


class Block:
    """A transformer layer's weights for self-attention, and its feed-forward half. Queries come scaled."""

    def __init__(self, make: LayerMaker, name: str) -> None:
        self.attention_norm = make.norm(f"{name}.self_attn_layer_norm")
        self.qkv = make.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"), first_scale=QUERY_SCALE)
        self.attention_out = make.linear(f"{name}.self_attn.out_proj")
        self._norm = make.norm(f"{name}.final_layer_norm")
        self._widen, self._narrow = make.linear(f"{name}.fc1"), make.linear(f"{name}.fc2")

    def feed_forward(self, x: Tensor) -> Tensor:
        pieces = x.split(_ROWS_IN_CACHE) if x.is_cpu else [x]
        results = [self._narrow(gelu_(self._widen(self._norm(piece)))) for piece in pieces]
        return torch.cat(results) if len(results) > 1 else results[0]
