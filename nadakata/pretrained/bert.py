"""BERT's sequence classifier without padding, on the quickest kernels."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.pretrained.layers import LayerMaker
from nadakata.pretrained.operators import Layer, gelu_


def is_plain_bert(config: dict[str, Any]) -> bool:
    kind = (
        config.get("model_type"),
        config.get("hidden_act"),
        config.get("position_embedding_type", "absolute"),
    )
    return kind == ("bert", "gelu", "absolute")


class Bert:
    """Called with texts' tokens, it gives their logits. The texts share one matrix and never meet."""

    def __init__(self, config: dict[str, Any], make: LayerMaker) -> None:
        self._numerics, self._heads = make.numerics, config["num_attention_heads"]
        weights, linear = make.weights, make.linear
        self._words = make.table("bert.embeddings.word_embeddings.weight", make.numerics.dtype)
        first_sentence = weights["bert.embeddings.token_type_embeddings.weight"][0]
        self._positions = make.numerics.place(
            weights["bert.embeddings.position_embeddings.weight"] + first_sentence
        )

        def norm(name: str) -> Layer:
            return make.norm(f"{name}.LayerNorm", config.get("layer_norm_eps", 1e-12))

        self._first_norm = norm("bert.embeddings")
        self._layers = [
            (
                linear(*(f"{layer}.attention.self.{part}" for part in ("query", "key", "value"))),
                linear(f"{layer}.attention.output.dense"),
                norm(f"{layer}.attention.output"),
                linear(f"{layer}.intermediate.dense"),
                linear(f"{layer}.output.dense"),
                norm(f"{layer}.output"),
            )
            for layer in (f"bert.encoder.layer.{number}" for number in range(config["num_hidden_layers"]))
        ]
        self._pool = linear("bert.pooler.dense", exact=True)
        self._classify = linear("classifier", exact=True)

    def __call__(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """Quickest when texts of one length stand together."""
        device = self._numerics.device
        tokens = torch.tensor([token for text in texts for token in text], device=device)
        places = torch.tensor([place for text in texts for place in range(len(text))], device=device)
        runs = [(len(list(same)), length) for length, same in groupby(map(len, texts))]
        x = self._first_norm(self._words[tokens] + self._positions[places])
        for number, (qkv, out, attention_norm, widen, narrow, norm) in enumerate(self._layers, 1):
            mixed = self._attend(qkv(x), runs)
            if number == len(self._layers):  # Only each text's first token is read from here on.
                mixed, x = mixed[places == 0], x[places == 0]
            x = attention_norm(out(mixed).add_(x))
            x = norm(narrow(gelu_(widen(x))).add_(x))
        return self._classify(self._pool(x).tanh_())

    def _attend(self, qkv: Tensor, runs: list[tuple[int, int]]) -> Tensor:
        mixed = []
        for own, (count, length) in zip(qkv.split([c * n for c, n in runs]), runs, strict=True):
            queries, keys, values = own.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            heads = functional.scaled_dot_product_attention(queries, keys, values)
            mixed.append(heads.transpose(1, 2).reshape(count * length, -1))
        return torch.cat(mixed) if len(mixed) > 1 else mixed[0]
