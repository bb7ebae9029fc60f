"""What a plot's marks stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nadakata.report.plots.drawing import Drawing
from nadakata.report.plots.labels import shorten, width_of

GUIDE = "4 4"
_SIZE, _LINE, _SAMPLE = 13, 20, 32


@dataclass(frozen=True)
class Reference:
    """A dashed line to judge values by, such as chance."""

    value: float
    label: str = ""


@dataclass(frozen=True)
class Key:
    label: str
    mark: Literal["line", "dot", "diamond", "bar"]
    colour: str
    dashes: str | None = None


def draw_legend(drawing: Drawing, keys: Sequence[Key], left: float, right: float) -> float:
    """Draws the keys that have a label along the top, and returns where the plot may begin."""
    x, y, top = left, _LINE / 2 + 2, 8.0
    for key in (key for key in keys if key.label):
        label = shorten(key.label, right - left - _SAMPLE, _SIZE)
        width = _SAMPLE + width_of(label, _SIZE)
        if x + width > right and x > left:
            x, y = left, y + _LINE
        if key.mark == "line":
            drawing.path([(x, y), (x + 26, y)], key.colour, 1 if key.dashes == GUIDE else 2, key.dashes)
        elif key.mark == "diamond":
            draw_diamond(drawing, x + 19, y)
        elif key.mark == "bar":
            drawing.shape("rect", x=x + 6, y=y - 6, width=20, height=12, fill=key.colour, fill_opacity=0.55)
        else:
            drawing.shape("circle", cx=x + 20, cy=y, r=4.5, fill=key.colour)
        drawing.text(x + _SAMPLE, y, label, size=_SIZE, tip=key.label)
        x, top = x + width + 10, y + _LINE
    return top


def draw_diamond(drawing: Drawing, x: float, y: float, tip: str | None = None) -> None:
    path = f"M{x - 6:.1f} {y:.1f}l6 -6l6 6l-6 6z"
    drawing.shape("path", d=path, stroke="caution", stroke_width=1.8, tip=tip)
