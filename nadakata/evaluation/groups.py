"""Which rows must stay on one side of a split."""

import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray


def link_groups(
    speakers: Sequence[str | None],
    files: Sequence[Hashable | None],
    fingerprints: Sequence[str | None],
    texts: Sequence[str | None],
) -> NDArray[np.intp]:
    """Each row's group, numbered in order of first appearance. None stands for an empty cell.

    Rows are linked by a speaker, by identical audio and, if they have no file, by identical text. A row
    without a speaker could be anyone in its file, so it is linked to all of that file's rows. Links
    chain: one clip filed under two speakers makes one group of them.
    """
    anonymous_files = {file for speaker, file in zip(speakers, files, strict=True) if not speaker}
    return join_groups(
        speakers,
        fingerprints,
        [file if file in anonymous_files else None for file in files],
        [folded(text) if text and file is None else None for text, file in zip(texts, files, strict=True)],
    )


def join_groups(*columns: Sequence[Hashable | None]) -> NDArray[np.intp]:
    """Groups of the rows that share a key in any of `columns`, or are linked by a chain of such rows."""
    parents = list(range(len(columns[0])))
    for keys in columns:
        first_rows: dict[Hashable, int] = {}
        for row, key in enumerate(keys):
            if key is not None and key != "":
                one, other = _root(parents, row), _root(parents, first_rows.setdefault(key, row))
                parents[max(one, other)] = min(one, other)
    return np.unique([_root(parents, row) for row in range(len(parents))], return_inverse=True)[1]


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _root(parents: list[int], row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row
