"""Attention for one clip, in which a key may stand for several frames."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_SCORES_IN_CACHE = 400_000


def attend(queries: Tensor, keys: Tensor, values: Tensor, counts: Tensor, dtype: torch.dtype) -> Tensor:
    """Shapes are (heads, frames, width). Key i stands for `counts[i]` frames. The queries come scaled."""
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
