"""Lines with bands, and scattered points, on two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nadakata.report.plots.axis import PlotAxis, Scale
from nadakata.report.plots.drawing import (
    DASHES,
    GUIDE,
    SERIES,
    Drawing,
    Key,
    Plot,
    ReferenceLine,
    draw_legend,
    outline,
    shorten,
    width_of,
)

Values = Sequence[float | None]
_MOST_MARKED = 15
_SMALL = 13


@dataclass(frozen=True)
class LineSeries:
    """A series that is drawn as a line.

    `low` and `high` bound a band. With `steps`, a value holds until the next. A `guide` is faint.
    """

    label: str
    x: Values
    y: Values
    low: Values = ()
    high: Values = ()
    steps: bool = False
    guide: bool = False


@dataclass(frozen=True)
class PointSeries:
    """A series that is drawn as scattered points.

    A point's area follows its weight. Its tip shows under the pointer.
    """

    label: str
    x: Values
    y: Values
    weights: Sequence[float] = ()
    tips: Sequence[str] = ()


def chart(
    name: str,
    series: Sequence[LineSeries | PointSeries],
    x: PlotAxis,
    y: PlotAxis,
    *,
    reference: ReferenceLine | None = None,
    size: tuple[int, int] = (880, 300),
) -> Plot:
    """A plot of lines and points on two axes.

    `reference` is a level of `y`. The width of `size` is the whole plot's: 420 fits two abreast.
    """
    width, height = size
    drawing, keys = Drawing(), _keys(series)
    guide = [Key(reference.label, "line", "soft", GUIDE)] if reference else []
    top = draw_legend(drawing, [*keys, *guide], 30, width) + 4
    bottom = top + height - 60
    levels = [value for one in series for value in one.y]
    levels += [value for one in series if isinstance(one, LineSeries) for value in (*one.low, *one.high)]
    up = y.over([*levels, reference.value if reference else None], bottom, top, steps=5)
    left = 38 + max(width_of(shorten(y.tick(tick), 110, _SMALL), _SMALL) for tick in up.ticks)
    positions = [value for one in series for value in one.x]
    longest = max(width_of(x.tick(tick), _SMALL) for tick in x.over(positions, 0, 1).ticks)
    right = width - (12 if x.categories else max(longest / 2 + 4, 12))
    along = x.over(positions, left, right, steps=max(2, min(8, int((right - left) / (longest + 24)) - 1)))
    _draw_axes(drawing, x, along, y, up)
    if reference and y.shows(reference.value):
        level = up.position(reference.value)
        drawing.path([(left, level), (right, level)], "soft", dashes=GUIDE)

    def placed(across: Values, values: Values) -> dict[int, tuple[float, float]]:
        pairs = enumerate(zip(across, values, strict=False))
        return {i: (along.position(a), up.position(b)) for i, (a, b) in pairs if x.shows(a) and y.shows(b)}

    for one, key in zip(series, keys, strict=True):
        if isinstance(one, LineSeries) and (lower := placed(one.x, one.low)):
            band = outline([*lower.values(), *reversed(placed(one.x, one.high).values())])
            drawing.shape("path", d=band + "z", fill=key.colour, fill_opacity=0.13)
    for one, key in zip(series, keys, strict=True):
        if isinstance(one, LineSeries):
            _draw_line(drawing, one, list(placed(one.x, one.y).values()), key)
        else:
            _draw_points(drawing, one, placed(one.x, one.y), key)
    return drawing.plot(name, width, bottom + 50)


def _keys(series: Sequence[LineSeries | PointSeries]) -> list[Key]:
    """When the colours run out, they come again with dashes."""
    keys, count = [], 0
    for one in series:
        if isinstance(one, LineSeries) and one.guide:
            keys.append(Key(one.label, "line", "soft", GUIDE))
            continue
        turn, colour = divmod(count, len(SERIES))
        keys.append(
            Key(
                one.label,
                "line" if isinstance(one, LineSeries) else "dot",
                SERIES[colour],
                DASHES[turn % len(DASHES)],
            )
        )
        count += 1
    return keys


def _draw_axes(drawing: Drawing, x: PlotAxis, along: Scale, y: PlotAxis, up: Scale) -> None:
    left, right, bottom, top = along.start, along.end, up.start, up.end
    for tick in along.ticks:
        label = shorten(x.tick(tick), (right - left) / len(along.ticks) - 4 if x.categories else 200, _SMALL)
        position = along.position(tick)
        drawing.path([(position, top), (position, bottom)], "rule")
        drawing.text(
            position, bottom + 14, label, anchor="middle", colour="soft", size=_SMALL, tip=x.tick(tick)
        )
    for tick in up.ticks:
        label, position = shorten(y.tick(tick), 110, _SMALL), up.position(tick)
        drawing.path([(left, position), (right, position)], "rule")
        drawing.text(left - 8, position, label, anchor="end", colour="soft", size=_SMALL, tip=y.tick(tick))
    across, upward = shorten(x.title, right - left + 24), shorten(y.title, bottom - top + 24)
    drawing.text((left + right) / 2, bottom + 37, across, anchor="middle", colour="soft", tip=x.title)
    drawing.text(11, (top + bottom) / 2, upward, anchor="middle", colour="soft", turn=-90, tip=y.title)


def _draw_line(drawing: Drawing, line: LineSeries, points: list[tuple[float, float]], key: Key) -> None:
    path = points[:1]
    for (_, before), (x, y) in pairwise(points):
        path += [(x, before), (x, y)] if line.steps else [(x, y)]
    if len(path) > 1:
        drawing.path(path, key.colour, 1 if line.guide else 2, key.dashes)
    if len(points) <= (1 if line.steps or line.guide else _MOST_MARKED):
        for x, y in points:
            drawing.shape("circle", cx=x, cy=y, r=3, fill=key.colour, tip=line.label)


def _draw_points(
    drawing: Drawing, points: PointSeries, placed: dict[int, tuple[float, float]], key: Key
) -> None:
    total = sum(points.weights)
    for index, (x, y) in placed.items():
        radius = (
            (4 + 140 * points.weights[index] / total) ** 0.5 if total else 4 if len(placed) < 300 else 2.5
        )
        tip = points.tips[index] if len(points.tips) else None
        drawing.shape("circle", cx=x, cy=y, r=radius, fill=key.colour, fill_opacity=0.65, tip=tip)
