"""One spelling for a label or a speaker that was typed in several ways."""

from collections import Counter

from nadakata.core.errors import log
from nadakata.core.labels import NO, YES
from nadakata.io.tables.cells import normal_form


def name_spellings(counts: Counter[str | None]) -> dict[str | None, str]:
    """For each name that has variants: the plain lower-case one, else the commonest."""
    sizes = Counter(
        hash(_plain(name)) for name in counts if name
    )  # Hashes, since every row may have its own.
    variants: dict[str, list[str]] = {}
    for name in counts:
        if name and sizes[hash(_plain(name))] > 1:
            variants.setdefault(_plain(name), []).append(name)
    return {
        name: plain if plain in same else max(same, key=counts.__getitem__)
        for plain, same in variants.items()
        for name in same
    }


def label_spellings(counts: Counter[str | None]) -> dict[str | None, str]:
    """Also, where every label is a way of saying yes or no, the commonest way of saying each."""
    spellings = name_spellings(counts)
    if not all(_plain(name) in YES | NO for name in counts if name):
        return spellings
    for answers in (YES, NO):
        names = [name for name in counts if name and _plain(name) in answers]
        uses: Counter[str] = Counter()
        for name in names:
            uses[spellings.get(name, name)] += counts[name]
        ways = [way for way, _ in uses.most_common()]
        if len(ways) > 1:
            log.warning(f"The labels {', '.join(ways)} mean the same, and are all read as '{ways[0]}'.")
            spellings.update(dict.fromkeys(names, ways[0]))
    return spellings


def _plain(name: str) -> str:
    return normal_form(name).casefold().removesuffix(".")
