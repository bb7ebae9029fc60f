"""Which words of a transcript to mark, and which effects to list."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import regex

from nadakata.core.letters import UNSPACED

_SPACED_LETTER = regex.compile(rf"(?![{UNSPACED}])[\p{{L}}\p{{N}}]")
_SMALLEST_EFFECT = 0.05  # in log-odds, or in deviations of a numeric label
_SMALLEST_MARKED, _SMALLEST_LISTED = 0.4, 0.05  # as shares of the largest
_MOST_LISTED = 6


def word_weights(words: Sequence[str], attributions: Mapping[str, float]) -> list[float]:
    """For each word, its share of the effects of the phrases that hold it: 0, or up to 1 either way.

    The words carry their own spaces. A phrase of the transcript is in double quotes in `attributions`.
    """
    folded = [" ".join(word.casefold().split()) + " " * word[-1:].isspace() for word in words]
    text, ends = "".join(folded), list(accumulate(map(len, folded)))
    totals = [0.0] * len(words)
    for name, attribution in attributions.items():
        if len(name) > 2 and name[0] == name[-1] == '"':
            found = _occurrences(" ".join(name[1:-1].casefold().split()), text)
            places = [range(bisect_right(ends, first), bisect_right(ends, last) + 1) for first, last in found]
            for run in places:
                for place in run:
                    # Saying a word twice makes neither saying of it less telling.
                    totals[place] += attribution / len(run)
    largest = max(map(abs, totals), default=0)
    floor = max(_SMALLEST_EFFECT, _SMALLEST_MARKED * largest)
    return [round(total / largest, 2) if abs(total) >= floor else 0 for total in totals]


def largest_attributions(attributions: Mapping[str, float]) -> list[tuple[str, float]]:
    """Those that raise the score most, down to those that lower it most."""
    ranked = sorted(attributions.items(), key=lambda pair: -abs(pair[1]))[:_MOST_LISTED]
    floor = max(_SMALLEST_EFFECT, _SMALLEST_LISTED * abs(ranked[0][1])) if ranked else 0
    kept = [(name, round(float(attribution), 2)) for name, attribution in ranked if abs(attribution) >= floor]
    return sorted(kept, key=lambda pair: -pair[1])


def _occurrences(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """The first and last character of each, where it is not part of a longer word."""

    def joined(place: int) -> bool:
        return 0 < place < len(text) and all(_SPACED_LETTER.match(one) for one in text[place - 1 : place + 1])

    start = -1
    while phrase and (start := text.find(phrase, start + 1)) >= 0:
        if not joined(start) and not joined(start + len(phrase)):
            yield start, start + len(phrase) - 1
