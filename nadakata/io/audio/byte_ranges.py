"""A file's bytes read by position, and ranges of them read as a file of their own."""

import io
import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from nadakata.core.audio import AudioBytes, AudioSource, EncodedSource

# Bytes that stand for themselves, or those of the file at these positions.
Piece = bytes | range

_BLOCK = 2**20


def open_bytes(file: EncodedSource, buffering: int = -1) -> BinaryIO:
    """The source's bytes as a stream. Raises OSError."""
    return file.open("rb", buffering) if isinstance(file, Path) else io.BytesIO(file.content)


def size_of(source: AudioSource) -> int:
    """The source's size in bytes. Raises OSError."""
    if isinstance(source, Path):
        return source.stat().st_size
    return len(source.content) if isinstance(source, AudioBytes) else source.samples.nbytes


class FileBytes:
    """Random access to a stream's bytes.

    A memory map would count as memory in use, and end the process if the file shrank.
    """

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.size = stream.seek(0, os.SEEK_END)

    def read(self, start: int, count: int) -> bytes:
        """Up to `count` bytes from `start`."""
        self._stream.seek(min(start, self.size))
        return self._stream.read(count)

    def blocks(self, start: int, stop: int) -> Iterator[bytes]:
        """The bytes from `start` to `stop`, a megabyte at a time."""
        return (self.read(at, min(_BLOCK, stop - at)) for at in range(start, stop, _BLOCK))

    def find_all(self, mark: bytes, start: int) -> Iterator[int]:
        """Every offset of `mark` from `start` on.

        Blocks begin small, so that finding each of many near marks does not read far past it.
        """
        step = 4096
        while start < self.size:
            block, at = self.read(start, step + len(mark) - 1), -1
            while (at := block.find(mark, at + 1)) >= 0:
                yield start + at
            start, step = start + step, min(2 * step, _BLOCK)


class SplicedFile(io.RawIOBase):
    """A file made of the `pieces`. It holds nothing open between reads, since PyAV would not close it."""

    def __init__(self, file: EncodedSource, pieces: Sequence[Piece]) -> None:
        self._file, self._pieces = file, pieces
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self._position = 0
        if isinstance(file, AudioBytes):
            self.name = (
                f"audio{file.suffix if file.suffix[1:].isalnum() else ''}"  # A hint for FFmpeg's probe.
            )

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._starts[-1])[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        """At most `size` bytes, and no further than the end of one piece."""
        if (index := bisect_right(self._starts, self._position) - 1) == len(self._pieces):
            return b""
        offset = self._position - self._starts[index]
        piece = self._pieces[index][offset : None if size < 0 else offset + size]
        if isinstance(piece, range):
            with open_bytes(self._file, buffering=0) as stream:
                stream.seek(piece.start)
                piece = stream.read(len(piece))
        self._position += len(piece)
        return piece
