"""From what moved a row's score to the short text in its `reasons` cell."""

from nadakata.core.row import Span
from nadakata.model.features.protocol import Effects

# In log-odds, or in deviations of a numeric label.
_SMALLEST_EFFECT = 0.05
_SMALLEST_SHARE_OF_LARGEST = 0.05
_MOST_WITH, _MOST_AGAINST = 5, 3


def write_reasons(effects: Effects, headings: tuple[str, str]) -> str:
    """The largest attributions for a verdict and against it, under their `headings`."""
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
    text = f"{headings[0]}: {agreeing or 'nothing stood out'}"
    return f"{text}; {headings[1]}: {opposing}" if opposing else text


def of_long_row(reason: str, span: Span | None, *, agrees: bool) -> str:
    """From the `reason` of its most telling stretch, which `agrees` if it has the whole row's verdict."""
    minutes, seconds = divmod(int(span.start if span else 0), 60)
    doubt = "" if agrees else "; too little to decide a recording of this length"
    if span and span.channel:
        return f"at {minutes}:{seconds:02} on channel {span.channel}, {reason}{doubt}"
    return f"at {minutes}:{seconds:02}, {reason}{doubt}; on one shared channel, it cannot tell who spoke"
