"""From what moved a row's score to the short text in its `reasons` cell."""

from dataclasses import dataclass

import numpy as np

from nadakata.core.row import Span
from nadakata.model.features.protocol import Effects
from nadakata.model.target import Task

# In log-odds, or in deviations of a numeric label.
_SMALLEST_EFFECT = 0.05
_SMALLEST_SHARE_OF_LARGEST = 0.05
_MOST_WITH, _MOST_AGAINST = 5, 3


@dataclass(frozen=True, eq=False)
class Contrast:
    """What a row's reasons explain: why its outputs lie along `direction`.

    The headings are for effects that agree with that, and for those that oppose it.
    """

    direction: np.ndarray
    headings: tuple[str, str]

    def write(self, effects: Effects) -> str:
        merged: Effects = {}
        spellings: dict[str, str] = {}
        for name, effect in effects.items():
            name = spellings.setdefault(name.casefold(), name)
            merged[name] = merged.get(name, 0) + effect
        ranked = sorted(merged, key=lambda name: -abs(merged[name]))
        largest = abs(merged[ranked[0]]) if ranked else 0
        floor = max(_SMALLEST_EFFECT, _SMALLEST_SHARE_OF_LARGEST * largest)
        agreeing = ", ".join([name for name in ranked if merged[name] >= floor][:_MOST_WITH])
        opposing = ", ".join([name for name in ranked if merged[name] <= -floor][:_MOST_AGAINST])
        text = f"{self.headings[0]}: {agreeing or 'nothing stood out'}"
        return f"{text}; {self.headings[1]}: {opposing}" if opposing else text


def contrast(task: Task, decisive: np.ndarray, mean: float) -> Contrast:
    """One row's predicted class against the positive one, or else against its strongest rival.

    A number is explained as higher or lower than the `mean` of the training labels.
    """
    if task.classes is None:
        higher = decisive[0] >= mean
        return Contrast(
            np.array([1.0 if higher else -1.0]), ("higher", "lower") if higher else ("lower", "higher")
        )
    predicted, rival = np.argsort(-decisive, kind="stable")[:2]
    if task.positive not in (None, task.classes[predicted]):
        rival = task.classes.index(task.positive)
    direction = np.zeros(task.outputs)
    direction[[predicted, rival]] = 1, -1
    return Contrast(direction, (f"for {task.classes[predicted]}", f"for {task.classes[rival]}"))


def of_long_row(reason: str, span: Span | None, *, agrees: bool) -> str:
    """From the `reason` of its most telling stretch, which `agrees` if it has the whole row's verdict."""
    minutes, seconds = divmod(int(span.start if span else 0), 60)
    doubt = "" if agrees else "; too little to decide a recording of this length"
    if span and span.channel:
        return f"at {minutes}:{seconds:02} on channel {span.channel}, {reason}{doubt}"
    return f"at {minutes}:{seconds:02}, {reason}{doubt}; on one shared channel, it cannot tell who spoke"
