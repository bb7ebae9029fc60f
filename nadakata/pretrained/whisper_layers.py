"""The pieces that Whisper's encoder and decoder share, built from a checkpoint's weights."""

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.linear import Linear, make_linear
from nadakata.pretrained.numerics import Numerics
from nadakata.pretrained.weights import Weights

HEAD_WIDTH = 64
_ROWS_IN_CACHE = 512


class LayerMaker:
    """Makes the layers whose weights' names start with `prefix`."""

    def __init__(self, weights: Weights, prefix: str, numerics: Numerics) -> None:
        self._weights, self._prefix, self._numerics = weights, prefix, numerics

    def linear(self, *names: str) -> Linear:
        """The named projections as one product. Queries come out already scaled for attention."""
        matrices, biases = [], []
        for name in names:
            path = f"{self._prefix}.{name}"
            matrix = self._weights[f"{path}.weight"]
            bias = self._weights.get(f"{path}.bias", torch.zeros(len(matrix)))
            if name.endswith("q_proj"):
                matrix, bias = matrix * HEAD_WIDTH**-0.5, bias * HEAD_WIDTH**-0.5
            matrices.append(matrix)
            biases.append(bias)
        weight = torch.cat(matrices) if len(names) > 1 else matrices[0]
        return make_linear(weight, torch.cat(biases), self._numerics)

    def norm(self, name: str) -> Linear:
        gain, bias = (
            self._numerics.place(self._weights[f"{self._prefix}.{name}.{part}"])
            for part in ("weight", "bias")
        )
        return lambda x: functional.layer_norm(x, gain.shape, gain, bias)


class Block:
    """A transformer layer's weights for self-attention, and its feed-forward half."""

    def __init__(self, make: LayerMaker) -> None:
        self.attention_norm = make.norm("self_attn_layer_norm")
        self.qkv = make.linear("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        self.attention_out = make.linear("self_attn.out_proj")
        self._norm = make.norm("final_layer_norm")
        self._widen, self._narrow = make.linear("fc1"), make.linear("fc2")

    def feed_forward(self, x: Tensor) -> Tensor:
        pieces = x.split(_ROWS_IN_CACHE) if x.is_cpu else [x]
        results = [self._narrow(torch.ops.aten.gelu_(self._widen(self._norm(piece)))) for piece in pieces]
        return torch.cat(results) if len(results) > 1 else results[0]
