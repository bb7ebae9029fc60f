"""The key-value cache of the decoder's cross-attention, for a batch of clips.

Every step reads all of it, so its size sets the decoder's speed. Queries have shape
(rows, heads, tokens, head width), and scores (rows, heads, tokens, frames).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nadakata.asr.whisper.encoder import HEAD_WIDTH
from nadakata.pretrained.device import DeviceConfig
from nadakata.pretrained.operators import Layer, bag_kernel


def number_bytes(device_config: DeviceConfig) -> int:
    """The size of one cached number. In int8 it is that of the embedding-bag kernel which this torch has."""
    return (
        np.dtype(bag_kernel().dtype).itemsize
        if device_config.precision == "int8"
        else device_config.dtype.itemsize
    )


def keys_and_values(project: Layer, states: Tensor) -> Tensor:
    """One layer's keys and values of the encoder's `states`: (2, heads, frames, head width)."""
    return project(states).view(len(states), 2, -1, HEAD_WIDTH).permute(1, 2, 0, 3)


class DenseKeyValueCache:
    """The cache as plain tensors, for floating-point types and GPUs."""

    def __init__(self, project: Sequence[Layer], clips: Sequence[Tensor]) -> None:
        lengths, joined = [len(clip) for clip in clips], torch.cat(list(clips))
        heads = joined.shape[1] // HEAD_WIDTH
        self._pairs = joined.new_zeros(len(project), 2, len(clips), heads, max(lengths), HEAD_WIDTH)
        for layer, projection in zip(self._pairs, project, strict=True):
            for row, pair in enumerate(keys_and_values(projection, joined).split(lengths, dim=2)):
                layer[:, row, :, : lengths[row]] = pair

    def scores(self, layer: int, queries: Tensor) -> Tensor:
        """The queries times the keys of a layer."""
        return queries @ self._pairs[layer, 0].mT

    def mix(self, layer: int, weights: Tensor) -> Tensor:
        """The sums of a layer's values under the attention `weights`."""
        return weights @ self._pairs[layer, 1]

    def shrink(self, rows: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `rows` rows, after moving the rows `fillers` to the indices `gaps`."""
        self._pairs[:, :, gaps] = self._pairs[:, :, fillers]
        self._pairs = self._pairs[:, :, :rows]


class Int8KeyValueCache:
    """The cache in eight bits a number, read by torch's embedding-bag kernel.

    A vector times a matrix is a weighted sum of the matrix's rows, which is what that kernel
    computes. It is four times as fast as a batched product with one query a clip. It also adds its terms
    in order, so padding, whose weight is zero, changes no bit of a sum.
    """

    def __init__(self, project: Sequence[Layer], clips: Sequence[Tensor]) -> None:
        frames, heads = max(len(clip) for clip in clips), clips[0].shape[1] // HEAD_WIDTH
        keys, values = torch.zeros(heads, HEAD_WIDTH, frames), torch.zeros(heads, frames, HEAD_WIDTH)
        key_tables = _tables(len(project), len(clips), heads * HEAD_WIDTH, columns=frames)
        value_tables = _tables(len(project), len(clips), heads * frames, columns=HEAD_WIDTH)
        for projection, key_table, value_table in zip(project, key_tables, value_tables, strict=True):
            for row, clip in enumerate(clips):
                own_keys, own_values = keys_and_values(projection, clip)
                keys[..., : len(clip)], values[:, : len(clip)] = own_keys.mT, own_values
                # Repeating a real frame keeps the padding from changing the scales.
                keys[..., len(clip) :] = own_keys.mT[..., :1]
                key_table[row] = bag_kernel().pack(keys.flatten(0, 1))
                value_table[row] = bag_kernel().pack(values.flatten(0, 1))
        self._tables = list(zip(key_tables.flatten(1, 2), value_tables.flatten(1, 2), strict=True))
        self._key_rows, self._value_rows = (
            torch.arange(len(table), dtype=torch.int32).view(len(clips), -1) for table in self._tables[0]
        )

    def scores(self, layer: int, queries: Tensor) -> Tensor:
        """The queries times the keys of a layer."""
        return _weighted_sums(self._tables[layer][0], self._key_rows, queries)

    def mix(self, layer: int, weights: Tensor) -> Tensor:
        """The sums of a layer's values under the attention `weights`."""
        return _weighted_sums(self._tables[layer][1], self._value_rows, weights)

    def shrink(self, rows: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `rows` rows, after moving the rows `fillers` to the indices `gaps`."""
        self._key_rows[gaps], self._value_rows[gaps] = self._key_rows[fillers], self._value_rows[fillers]
        self._key_rows, self._value_rows = self._key_rows[:rows], self._value_rows[:rows]


def _tables(*shape: int, columns: int) -> Tensor:
    """Empty tables from NumPy, which asks for huge pages. One block goes back to the system whole."""
    kernel = bag_kernel()
    return torch.from_numpy(np.empty((*shape, columns + kernel.extra_columns), kernel.dtype))


def _weighted_sums(table: Tensor, table_rows: Tensor, weights: Tensor) -> Tensor:
    rows, heads, _, terms = weights.shape
    starts = torch.arange(0, table_rows.numel(), terms, dtype=torch.int32)
    sums = [
        bag_kernel().sums(table, table_rows.view(-1), starts, token.flatten()).view(rows, heads, 1, -1)
        for token in weights.unbind(2)
    ]
    return torch.cat(sums, dim=2) if len(sums) > 1 else sums[0]
