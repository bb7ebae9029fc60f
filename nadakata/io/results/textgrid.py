"""Praat's TextGrid, in its long text form."""

from collections.abc import Iterator, Sequence

from nadakata.core.transcript import Segment, Word

_SHORTEST = 1  # in milliseconds, as are all times here; Praat drops an interval of no length

Interval = tuple[int, int, str]


def format_textgrid(segments: Sequence[Segment], duration: float) -> str:
    """A tier of segments for each side, and under it a tier of words if they have times."""
    tiers: dict[str, list[Interval]] = {}
    for channel in sorted({segment.channel for segment in segments}, key=lambda side: side or 0) or [None]:
        own = [segment for segment in segments if segment.channel == channel]
        tiers["speech" if channel is None else f"channel {channel}"] = _in_turn(own)
        if words := [word for segment in own for word in segment.words]:
            tiers["words" if channel is None else f"channel {channel} words"] = _in_turn(words)
    end = max(duration, _SHORTEST / 1000, *(tier[-1][1] / 1000 for tier in tiers.values() if tier))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {float(end)}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, tier) in enumerate(tiers.items(), start=1):
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in _tier(name, tier, float(end)))]
    return "\n".join(lines) + "\n"


def _in_turn(items: Sequence[Segment | Word]) -> list[Interval]:
    """Intervals that neither overlap nor vanish, with empty ones between them."""
    intervals: list[Interval] = []
    reached = 0
    for item in items:
        start = max(round(item.start * 1000), reached)
        if start > reached:
            intervals.append((reached, start, ""))
        reached = max(round(item.end * 1000), start + _SHORTEST)
        intervals.append((start, reached, " ".join(item.text.split())))
    return intervals


def _tier(name: str, tier: list[Interval], end: float) -> Iterator[str]:
    intervals = [(start / 1000, stop / 1000, text) for start, stop, text in tier]
    if (reached := intervals[-1][1] if intervals else 0.0) < end:
        intervals.append((reached, end, ""))
    yield from ('class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end}")
    yield f"intervals: size = {len(intervals)}"
    for number, (start, stop, text) in enumerate(intervals, start=1):
        quoted = text.replace('"', '""')
        yield from (
            f"intervals [{number}]:",
            f"    xmin = {start}",
            f"    xmax = {stop}",
            f'    text = "{quoted}"',
        )
