"""A row for each named value: dots on their intervals, or bars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from nadakata.report.plots.axis import PlotAxis, Scale
from nadakata.report.plots.drawing import (
    GUIDE,
    Drawing,
    Key,
    Plot,
    ReferenceLine,
    draw_diamond,
    draw_legend,
    shorten,
    width_of,
    wrap,
)

Tone = Literal["ink", "accent", "soft", "caution"]
_WIDTH, _LABEL_ROOM, _SMALL = 880, 300, 12


@dataclass(frozen=True)
class Estimate:
    """A labelled value with its interval.

    `second` is another value on the same axis, drawn as a hollow diamond. None or NaN is left out.
    """

    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    second: float | None = None
    tone: Tone = "ink"

    @classmethod
    def of(cls, label: str, figure: Mapping[str, Any], **more: Any) -> Self:
        """The estimate of a figure as metrics.json holds it."""
        return cls(label, figure["value"], figure["low"], figure["high"], **more)


def dots(
    name: str,
    rows: Sequence[Estimate],
    axis: PlotAxis,
    *,
    reference: ReferenceLine | None = None,
    legend: tuple[str, str] = ("", ""),
) -> Plot:
    """A plot of each estimate as a dot on its interval. `legend` names the values and the second values."""
    return _plot(name, rows, axis, reference, legend, "dot")


def bars(
    name: str,
    rows: Sequence[Estimate],
    axis: PlotAxis,
    *,
    reference: ReferenceLine | None = None,
    legend: tuple[str, str] = ("", ""),
) -> Plot:
    """As `dots`, with a bar from zero."""
    return _plot(name, rows, replace(axis, include=(0, *axis.include), log=False), reference, legend, "bar")


def _plot(
    name: str,
    rows: Sequence[Estimate],
    axis: PlotAxis,
    reference: ReferenceLine | None,
    legend: tuple[str, str],
    mark: Literal["dot", "bar"],
) -> Plot:
    labels = [wrap(row.label, _LABEL_ROOM) for row in rows]
    widening = 1.14 if any(row.tone == "accent" for row in rows) else 1.06  # Those are in bold.
    left = 24 + widening * max((width_of(line) for lines in labels for line in lines), default=0)
    numbers = max((width_of(axis.number(row.value)) for row in rows), default=0)
    intervals = max((width_of(axis.interval(row.low, row.high), _SMALL) for row in rows), default=0)
    right = _WIDTH - numbers - intervals - 36
    values = [value for row in rows for value in (row.value, row.low, row.high, row.second)]
    scale = axis.over([*values, reference.value if reference else None], left, right)

    drawing = Drawing()
    keys = [Key(legend[0], mark, "ink"), Key(legend[1], "diamond", "caution")]
    top = draw_legend(
        drawing, [*keys, Key(reference.label if reference else "", "line", "soft", GUIDE)], left, _WIDTH
    )
    heights = [12 + 16 * len(lines) for lines in labels]
    bottom = top + sum(heights) + 4
    crowded = sum(width_of(axis.tick(tick)) + 12 for tick in scale.ticks[1:]) > right - left
    for index, tick in enumerate(scale.ticks):
        drawing.path([(scale.position(tick), top), (scale.position(tick), bottom)], "rule")
        if not (crowded and index % 2):
            drawing.text(scale.position(tick), bottom + 13, axis.tick(tick), anchor="middle", colour="soft")
    middle = (left + right) / 2
    title = shorten(axis.title, 2 * min(middle, _WIDTH - middle))
    drawing.text(middle, bottom + 36, title, anchor="middle", colour="soft", tip=axis.title)
    if reference and axis.shows(reference.value):
        x = scale.position(reference.value)
        drawing.path([(x, top), (x, bottom)], "soft", dashes=GUIDE)

    for row, lines, height in zip(rows, labels, heights, strict=True):
        y, top = top + 2 + height / 2, top + height
        style: dict[str, Any] = {"anchor": "end", "colour": row.tone, "bold": row.tone == "accent"}
        for index, line in enumerate(lines):
            drawing.text(left - 16, y + 16 * index - 8 * (len(lines) - 1), line, tip=row.label, **style)
        _draw_marks(drawing, row, y, axis, scale, mark)
        drawing.text(right + 20 + numbers, y, axis.number(row.value), **style)
        if interval := axis.interval(row.low, row.high):
            drawing.text(right + 30 + numbers, y, interval, colour="soft", size=_SMALL)
    return drawing.plot(name, _WIDTH, bottom + 50)


def _draw_marks(drawing: Drawing, row: Estimate, y: float, axis: PlotAxis, scale: Scale, mark: str) -> None:
    if axis.shows(row.value) and mark == "bar":
        start, end = sorted([scale.position(0), scale.position(row.value)])
        drawing.shape(
            "rect", x=start, y=y - 8, width=end - start, height=16, fill=row.tone, fill_opacity=0.55
        )
    if axis.shows(row.low) and axis.shows(row.high):
        drawing.shape(
            "line",
            x1=scale.position(row.low),
            x2=scale.position(row.high),
            y1=y,
            y2=y,
            stroke=row.tone,
            stroke_width=2.5,
            stroke_linecap="round",
        )
    if axis.shows(row.value) and mark == "dot":
        drawing.shape("circle", cx=scale.position(row.value), cy=y, r=5, fill=row.tone)
    if axis.shows(row.second):
        draw_diamond(drawing, scale.position(row.second), y, tip=axis.number(row.second))
