"""Finding texts that are near copies of each other, in time that grows with their words.

A text is the set of its pairs of neighbouring words (shingles; Broder 1997). Only texts that share one of
their smallest hashes are compared, and each with a bounded number of others.
"""

import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

Pairs = NDArray[np.intp]

# Strangers say the same short things, so a text of fewer words says nothing of where it came from.
_FEWEST_WORDS, _FEWEST_LETTERS = 5, 20
# Of the longer text's shingles, which a near copy shares.
_NEAR = 0.7
# Two people can share fewer shingles by chance, and a false link between them joins all their rows.
_STRICT_SHINGLES = 8
# Of the shorter text's shingles, and in all, which a passage of one script shares.
_PASSAGE, _PASSAGE_SHINGLES = 0.5, 12
_ANCHORS, _NEIGHBOURS = 32, 2
_BANDS, _BAND_HASHES = 4, 4
_SHINGLES_AT_ONCE = 500_000
# Scripts without spaces are read a letter at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.V1)
_UNSPOKEN = regex.compile(r"['’\p{Cf}]")


def folded(text: str) -> str:
    """The text without regard to case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def wording(text: str) -> str:
    """The text's words in lower case, without punctuation. A text of signs alone keeps them."""
    text = folded(text)
    return " ".join(_WORD.findall(_UNSPOKEN.sub("", text))) or text


def is_short(words: str) -> bool:
    """Whether a `wording` may be a stock phrase, such as "thank you very much"."""
    return words.count(" ") + 1 < _FEWEST_WORDS or len(words) < _FEWEST_LETTERS


def minhash_bands(words: str) -> list[int]:
    """Hashes of a `wording`, one of which a near copy is likely to share. Tuned recipes store them."""
    if is_short(words):
        return []
    seeds = _scrambled(np.arange(1, _BANDS * _BAND_HASHES + 1, dtype=np.uint64))
    least = _scrambled(_shingles(words) ^ seeds[:, None]).min(axis=1)
    return np.bitwise_xor.reduce(least.reshape(_BANDS, -1), axis=1).tolist()


def find_similar(wordings: Sequence[str], *, strict: NDArray[np.bool_]) -> tuple[Pairs, Pairs]:
    """Pairs of near copies, and pairs of which one is mostly a passage of the other. Shapes are (pairs, 2).

    Of many copies of one text, there are enough pairs to link them all. Short texts are in none, and
    those marked `strict` must share more.
    """
    indices = np.flatnonzero([not is_short(words) for words in wordings])
    if len(indices) < 2:
        return np.empty((0, 2), np.intp), np.empty((0, 2), np.intp)
    sets = [_shingles(wordings[index]) for index in indices.tolist()]
    pairs = _candidates(sets)
    shared, sizes = _count_shared(sets, pairs), np.array([len(one) for one in sets])[pairs]
    near = shared >= _NEAR * sizes.max(axis=1)
    near &= (shared >= _STRICT_SHINGLES) | ~strict[indices[pairs]].any(axis=1)
    passage = shared >= np.maximum(_PASSAGE * sizes.min(axis=1), _PASSAGE_SHINGLES)
    return indices[pairs[near]], indices[pairs[passage & ~near]]


def _shingles(words: str) -> NDArray[np.uint64]:
    """The distinct hashes of a `wording`'s pairs of words, smallest first."""
    hashes = np.array([zlib.crc32(word) for word in words.encode(errors="replace").split()], np.uint64)
    return np.unique(_scrambled(hashes[:-1] << np.uint64(32) | hashes[1:]))


def _scrambled(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, which puts numbers in an order that looks random."""
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)


def _candidates(sets: Sequence[NDArray[np.uint64]]) -> Pairs:
    """Among the texts that share a hash, sorted by another of their hashes, copies tend to be neighbours."""
    anchors = [one[:_ANCHORS] for one in sets]
    owners, hashes = np.repeat(np.arange(len(sets)), [len(one) for one in anchors]), np.concatenate(anchors)
    order = np.lexsort((np.concatenate([np.roll(one, 1) for one in anchors]), hashes))
    owners, hashes, found = owners[order], hashes[order], []
    for step in range(1, _NEIGHBOURS + 1):
        same = np.flatnonzero(hashes[step:] == hashes[:-step])
        one, other = owners[same], owners[same + step]
        found.append(np.minimum(one, other) * len(sets) + np.maximum(one, other))
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), len(sets)))


def _count_shared(sets: Sequence[NDArray[np.uint64]], pairs: Pairs) -> NDArray[np.intp]:
    """For each pair, how many of the first's shingles the second has."""
    sizes = np.array([len(one) for one in sets])
    distinct, numbers = np.unique(np.concatenate(sets), return_inverse=True)
    starts = sizes.cumsum() - sizes
    held = np.repeat(np.arange(len(sets)), sizes) * len(distinct) + numbers
    counts = []
    for part in np.array_split(pairs, sizes[pairs[:, 0]].sum() // _SHINGLES_AT_ONCE + 1):
        own = sizes[part[:, 0]]
        pair = np.repeat(np.arange(len(part)), own)
        indices = (starts[part[:, 0]] - (own.cumsum() - own))[pair] + np.arange(len(pair))
        wanted = part[pair, 1] * len(distinct) + numbers[indices]
        found = held.take(held.searchsorted(wanted), mode="clip") == wanted
        counts.append(np.bincount(pair[found], minlength=len(part)))
    return np.concatenate(counts)
