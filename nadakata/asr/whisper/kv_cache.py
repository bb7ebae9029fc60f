"""The key-value cache of the decoder's cross-attention, for a batch of clips that share the silence tail.

Every step reads all of it, so its size sets the decoder's speed. Queries have shape
(rows, heads, tokens, head width), and scores (rows, heads, tokens, columns). The columns are the tail's,
then a clip's own frames, then padding. The padding comes last, so that it shifts no term of a sum.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nadakata.asr import batches
from nadakata.asr.whisper.encoder import FULL_FRAMES, HEAD_WIDTH, TAIL_STEP
from nadakata.asr.whisper.merging import Frames
from nadakata.pretrained.device import DeviceConfig
from nadakata.pretrained.operators import Layer, bag_kernel

# The frames in a block. Blocks are square, so that keys and values are read through the same row numbers.
_BLOCK = HEAD_WIDTH
TAIL_COLUMNS = math.ceil(FULL_FRAMES / TAIL_STEP / _BLOCK) * _BLOCK
_ROWS_IN_CACHE = 512


def number_bytes(device_config: DeviceConfig) -> int:
    """The size of one cached number. In int8 it is that of the embedding-bag kernel which this torch has."""
    return (
        np.dtype(bag_kernel().dtype).itemsize
        if device_config.precision == "int8"
        else device_config.dtype.itemsize
    )


def by_head(pairs: Tensor) -> Tensor:
    """Projected keys and values (frames, 2 * width) as (2, heads, frames, head width)."""
    return pairs.view(len(pairs), 2, -1, HEAD_WIDTH).permute(1, 2, 0, 3)


def frame_bias(clips: Sequence[Frames], with_tail: bool, width: int) -> Tensor:
    """The bias of the scores, for clips that are padded to `width`: (rows, 1, 1, columns).

    It is the logarithm of how many frames a column stands for. None stands for a frame that a row has itself.
    """
    counts = np.stack([np.pad(clip.counts, (0, width - len(clip))) for clip in clips])
    if with_tail:
        starts = np.arange(TAIL_COLUMNS) * TAIL_STEP
        is_after = (starts >= counts.sum(1, keepdims=True)) & (starts < FULL_FRAMES)
        counts = np.concatenate([is_after * TAIL_STEP, counts], axis=1)
    return torch.from_numpy(counts).float().log()[:, None, None]


def _padded_rows(lengths: Sequence[int], widths: Sequence[int]) -> Tensor:
    """The row numbers that pad each of some joined clips to its width. Repeating a row changes no scale."""
    firsts = np.cumsum([0, *lengths[:-1]])
    parts = zip(firsts, lengths, widths, strict=True)
    return torch.from_numpy(np.concatenate([at + np.arange(wide).clip(max=n - 1) for at, n, wide in parts]))


class DenseKeyValueCache:
    """The cache as plain tensors, for floating-point types and GPUs. Clips are padded to `width`."""

    def __init__(self, project: Sequence[Layer], clips: Sequence[Frames], tail: Tensor | None) -> None:
        lengths, joined = [len(clip) for clip in clips], torch.cat([clip.states for clip in clips])
        self.width, self._tail = max(lengths), None if tail is None else [by_head(one) for one in tail]
        padded = _padded_rows(lengths, [self.width] * len(clips)).to(joined.device)
        heads = joined.shape[1] // HEAD_WIDTH
        self._pairs = joined.new_empty(len(project), 2, len(clips), heads, self.width, HEAD_WIDTH)
        for layer, projection in zip(self._pairs, project, strict=True):
            layer.copy_(by_head(projection(joined)[padded]).unflatten(2, (len(clips), -1)).transpose(1, 2))

    def scores(self, layer: int, queries: Tensor) -> Tensor:
        """The queries times the keys of a layer."""
        own = queries @ self._pairs[layer, 0].mT
        if self._tail is None:
            return own
        return torch.cat([_shared_product(queries, self._tail[layer][0].mT), own], dim=-1)

    def mix(self, layer: int, weights: Tensor) -> Tensor:
        """The sums of a layer's values under the attention `weights`."""
        own = weights[..., -self.width :] @ self._pairs[layer, 1]
        if self._tail is None:
            return own
        return own.add_(_shared_product(weights[..., : -self.width], self._tail[layer][1]))

    def shrink(self, rows: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `rows` rows, after moving the rows `fillers` to the indices `gaps`."""
        self._pairs[:, :, gaps] = self._pairs[:, :, fillers]
        self._pairs = self._pairs[:, :, :rows]


def _shared_product(x: Tensor, matrices: Tensor) -> Tensor:
    """`x` (rows, heads, tokens, n) times one (n, m) matrix a head, as one product for all rows."""
    rows, heads, count, _ = x.shape
    return (x.transpose(0, 1).flatten(1, 2) @ matrices).view(heads, rows, count, -1).transpose(0, 1)


class _Bags(NamedTuple):
    """What a step reads of a layer's tables.

    A *place* is one block of columns for one query. `places` are those that hold frames, `queries` says whose
    each is, and `table_rows` has their rows. The sum of each place, or of each query, starts at its offset.
    """

    places: Tensor
    queries: Tensor
    table_rows: Tensor
    place_offsets: Tensor
    query_offsets: Tensor


class Int8KeyValueCache:
    """The cache in eight bits a number, in blocks of frames, read by torch's embedding-bag kernel.

    A vector times a matrix is a weighted sum of the matrix's rows, which is what that kernel computes. It is
    four times as fast as a batched product with one query a clip, and it adds its terms in order. A row
    reads only its own blocks and the tail's, so a short clip pays little for a long neighbour.
    """

    def __init__(self, project: Sequence[Layer], clips: Sequence[Frames], tail: Tensor | None) -> None:
        lengths, self._heads = [len(clip) for clip in clips], clips[0].states.shape[1] // HEAD_WIDTH
        own = np.ceil(np.array(lengths) / _BLOCK).astype(int)
        shared = 0 if tail is None else TAIL_COLUMNS // _BLOCK
        self.width = int(own.max()) * _BLOCK
        firsts = shared + np.cumsum([0, *own])
        self._tables = _empty_tables(len(project), 2, firsts[-1], self._heads * _BLOCK)
        for number, pairs in enumerate(() if tail is None else tail):
            self._store(number, 0, pairs)
        for group in batches.in_order(lengths, _ROWS_IN_CACHE):
            joined = torch.cat([clips[row].states for row in group])
            padded = _padded_rows([lengths[row] for row in group], (own[group] * _BLOCK).tolist())
            for number, projection in enumerate(project):
                self._store(number, firsts[group[0]], projection(joined), padded)
        self._layers = [tuple(layer) for layer in self._tables.flatten(2, 3)]
        # Each row's blocks, with -1 where it has no frame to attend to.
        blocks = np.hstack([np.tile(np.arange(shared), (len(own), 1)), firsts[:-1, None] + range(own.max())])
        bias = frame_bias(clips, tail is not None, self.width).view(len(clips), -1, _BLOCK)
        self._blocks = torch.where(bias.isfinite().any(-1), torch.from_numpy(blocks), -1)
        self._bags: dict[int, _Bags] = {}

    def scores(self, layer: int, queries: Tensor) -> Tensor:
        """The queries times the keys of a layer."""
        bags = self._bags_for(queries.shape[2])
        weights = queries.reshape(-1, HEAD_WIDTH).index_select(0, bags.queries).view(-1)
        sums = bag_kernel().sums(self._layers[layer][0], bags.table_rows, bags.place_offsets, weights)
        return sums.view(*queries.shape[:3], -1)

    def mix(self, layer: int, weights: Tensor) -> Tensor:
        """The sums of a layer's values under the attention `weights`."""
        bags = self._bags_for(weights.shape[2])
        terms = weights.view(-1, _BLOCK).index_select(0, bags.places).view(-1)
        sums = bag_kernel().sums(self._layers[layer][1], bags.table_rows, bags.query_offsets, terms)
        return sums.view(*weights.shape[:3], -1)

    def shrink(self, rows: int, gaps: Tensor, fillers: Tensor) -> None:
        """Keep the first `rows` rows, after moving the rows `fillers` to the indices `gaps`."""
        self._blocks[gaps] = self._blocks[fillers]
        self._blocks, self._bags = self._blocks[:rows], {}

    def _store(self, layer: int, first: int, pairs: Tensor, rows: Tensor | None = None) -> None:
        """Fill the blocks from `first` on. Keys have a row for each unit, and values for each frame."""
        keys, values = (
            half.contiguous() if rows is None else half.index_select(0, rows) for half in pairs.chunk(2, 1)
        )
        count = len(keys) // _BLOCK
        # This transposes each block, over ten times as fast as a plain copy would.
        keys = functional.channel_shuffle(keys.view(1, count, 1, -1).permute(0, 3, 1, 2), _BLOCK)
        values = values.view(count, _BLOCK, -1, HEAD_WIDTH).transpose(1, 2)
        for table, blocks in zip(self._tables[layer], (keys.permute(0, 2, 3, 1), values), strict=True):
            table[first : first + count].flatten(0, 1).copy_(bag_kernel().pack(blocks.reshape(-1, _BLOCK)))

    def _bags_for(self, tokens: int) -> _Bags:
        if tokens not in self._bags:
            most = self._blocks.shape[1]
            heads = torch.arange(self._heads)[:, None, None]
            squares = (self._blocks[:, None, None] * self._heads + heads).expand(-1, -1, tokens, -1).flatten()
            is_filled = (squares >= 0).int()
            places = is_filled.nonzero()[:, 0]
            table_rows = (squares[places, None] * _BLOCK).int() + torch.arange(_BLOCK, dtype=torch.int32)
            offsets = (is_filled.cumsum(0, dtype=torch.int32) - is_filled) * _BLOCK
            self._bags[tokens] = _Bags(
                places, places // most, table_rows.view(-1), offsets, offsets[::most].contiguous()
            )
        return self._bags[tokens]


def _empty_tables(*shape: int) -> Tensor:
    """From NumPy, which asks for huge pages. One allocation goes back to the system whole."""
    kernel = bag_kernel()
    return torch.from_numpy(np.empty((*shape, _BLOCK + kernel.extra_columns), kernel.dtype))
