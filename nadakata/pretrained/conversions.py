"""A checkpoint's weights as the kernels want them, kept on disk so that later runs only map them.

Converting takes as long as a clip does. The copy is a third of the checkpoint's size, and is never needed:
what is missing or damaged is converted again.
"""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from nadakata.pretrained.checkpoint import Checkpoint, weight_files
from nadakata.pretrained.notes import notes_folder

Tensors = dict[str, Tensor]

_FORMAT = "converted-v1"
_LEAST_CHECKPOINT_BYTES = 250e6
_MOST_CHECKPOINTS = 4
_LEAST_FREE_BYTES = 5e9


class Conversions:
    def __init__(self, checkpoint: Checkpoint) -> None:
        size, notes = sum(file.stat().st_size for file in weight_files(checkpoint.folder)), notes_folder()
        self._folder = None
        if notes is not None and size >= _LEAST_CHECKPOINT_BYTES:
            with suppress(OSError):
                self._folder = _take_place(notes / _FORMAT / checkpoint.digest)

    def get(self, name: str, convert: Callable[[], Tensors]) -> Tensors:
        """`name` must tell apart all that the result depends on, beside the checkpoint."""
        if self._folder is None:
            return convert()
        file = self._folder / f"{name}.safetensors"
        if kept := _read(file):
            return kept
        tensors = convert()
        with suppress(OSError, SafetensorError):
            _write(file, tensors)
        return _read(file) or tensors


def _take_place(folder: Path) -> Path:
    """Make it the latest used, and remove the copies that have gone unused for longest."""
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    os.utime(folder)
    for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-_MOST_CHECKPOINTS]:
        shutil.rmtree(old, ignore_errors=True)
    return folder


def _read(file: Path) -> Tensors | None:
    with suppress(OSError, SafetensorError, RuntimeError, KeyError):
        tensors = load_file(file)
        if torch.equal(tensors.pop("checksums"), _checksums(tensors)):
            return tensors
    return None


def _write(file: Path, tensors: Tensors) -> None:
    if shutil.disk_usage(file.parent).free < _LEAST_FREE_BYTES:
        return
    draft = file.with_name(f".{file.name}.{uuid4().hex}")  # Other runs may have the file mapped.
    try:
        save_file(tensors | {"checksums": _checksums(tensors)}, draft)
        draft.replace(file)
    finally:
        for left in file.parent.glob(f".{file.name}.*"):  # A killed run's too.
            left.unlink(missing_ok=True)


def _checksums(tensors: Tensors) -> Tensor:
    """Plain sums, which run at the speed of memory."""
    sums = []
    for name in sorted(tensors):
        data = tensors[name].flatten().view(torch.uint8).numpy()
        whole = len(data) // 8 * 8
        sums += [data[:whole].view(np.int64).sum(), data[whole:].sum(dtype=np.int64)]
        sums.append(zlib.crc32(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode()))
    return torch.tensor(sums)
