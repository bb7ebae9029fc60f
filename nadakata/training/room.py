"""Refusing a corpus whose features cannot fit in memory, before hours have gone into measuring them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import RunError
from nadakata.core.row import Row
from nadakata.recipes.recipe import Recipe

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CHECKED_EVERY_ROWS = 100


def gather(clips: Iterable[ClipFeatures], rows: Sequence[Row], recipe: Recipe) -> list[ClipFeatures]:
    """The clips of `rows`, unless those so far show that `recipe` could not be fitted to all of them.

    Only what is certain counts. Every recording to come will have vectors as large as the first, but its
    frames depend on its length.
    """
    branches = [
        {branch.source(part, copy) for part in branch.features for copy in range(branch.copies + 1)}
        for branch in recipe.branches.values()
    ]
    forms = (branch.form for branch in recipe.branches.values())
    vectors = set().union(*(keys for keys, form in zip(branches, forms, strict=True) if form == "vector"))
    recordings = waiting = sum(bool(row.span) and not row.error for row in rows)
    gathered: list[ClipFeatures] = []
    held, vector_bytes = Counter[str](), dict[str, int]()
    for clip, row in zip(clips, rows, strict=True):
        gathered.append(clip)
        waiting -= bool(row.span) and not row.error
        for part in clip.segments or [clip]:
            sizes = {key: values.nbytes for key, values in part.features.items()}
            held.update(sizes)
            vector_bytes |= {key: sizes[key] for key in vectors & sizes.keys()}
        if recordings and held and len(gathered) % _CHECKED_EVERY_ROWS == 0:
            expected = held + Counter({key: size * waiting for key, size in vector_bytes.items()})
            # Fitting makes a standardised copy of one branch at a time.
            copy = max(sum(expected[key] for key in keys) for keys in branches)
            _check_fits(expected.total() + copy, recordings)
    return gathered


def _check_fits(needed: int, recordings: int) -> None:
    if needed > (limit := memory_limit()):
        raise RunError(
            f"Learning from these {recordings:,} recordings takes at least {needed / 1e9:.1f} GB of memory, "
            f"and this machine allows {limit / 1e9:.1f} GB. Use fewer rows, a smaller --asr model, a recipe "
            "with fewer features or augmented copies, or a machine with more memory."
        )


def memory_limit() -> int:
    """In bytes, swap included: the machine's, or that of the container or cluster job if it is less."""
    import psutil

    return min([psutil.virtual_memory().total, *_group_limits()]) + psutil.swap_memory().total


def _group_limits() -> list[int]:
    """Those of this process's control group on Linux and of the groups above it, in versions 2 and 1."""
    limits = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # No such file, or "max".
                limits.append(int((_GROUPS / controllers / folder / file).read_text()))
    return limits
