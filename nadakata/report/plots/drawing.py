"""SVG from shapes: the palette, text that fits its space in any font, the canvas and its legend.

Colours are plain attributes, which every SVG reader knows. Each also names a class, by which a page turns it
dark.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape

COLOURS = {
    "page": ("#ffffff", "#13171e"),
    "ink": ("#1b2230", "#e8ebf0"),
    "soft": ("#566070", "#a2abba"),
    "rule": ("#dde1e8", "#303846"),
    "wash": ("#f3f5f9", "#1c222c"),
    "accent": ("#0b62c4", "#74b4ff"),
    "caution": ("#b4500a", "#f5a565"),
    # Ink stays readable on these two.
    "right": ("#6fb0f5", "#1f5fa8"),
    "wrong": ("#f59a56", "#9c4a10"),
    "green": ("#00805c", "#4fd1a5"),
    "purple": ("#a2429b", "#e59be0"),
    "gold": ("#997a00", "#e6cf4a"),
}
SERIES = ("accent", "caution", "green", "purple", "gold", "soft")
DASHES = (None, "7 4", "2 4", "10 3 2 3")


FONT_SIZE = 14


_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


GUIDE = "4 4"
_LEGEND_SIZE, _LINE, _SAMPLE = 13, 20, 32


def width_of(text: str, size: float = FONT_SIZE) -> float:
    """A text's width in pixels: a little more than Helvetica needs, so that a wider stand-in fits too."""
    return size * sum(map(_letter_width, text))


def shorten(text: str, room: float, size: float = FONT_SIZE) -> str:
    """The text cut to `room` pixels, in the middle, since long names tend to differ at their ends."""
    text = " ".join(text.split())
    if width_of(text, size) <= room:
        return text
    half = (room - size) / 2
    return f"{text[: _fitting(text, half, size)]}…{text[len(text) - _fitting(text[::-1], half, size) :]}"


def wrap(text: str, room: float, size: float = FONT_SIZE) -> list[str]:
    """The text as one line or two of `room` pixels."""
    text = " ".join(text.split())
    end = _fitting(text, room, size)
    if end == len(text):
        return [text]
    gap = text.rfind(" ", end // 3, end + 1)
    end = gap if gap > 0 else end
    return [text[:end], shorten(text[end:], room, size)]


def _fitting(text: str, room: float, size: float) -> int:
    for count, letter in enumerate(text):
        room -= size * _letter_width(letter)
        if room < -1e-6:
            return count
    return len(text)


def _letter_width(letter: str) -> float:
    if letter in "iljtfI.,:;'|!()[]-/ ":
        return 0.34
    if letter in "mwMW@%…—":
        return 0.98
    if letter in "<>=+#&^~":
        return 0.84
    if letter.isascii():
        return 0.75 if letter.isupper() else 0.6
    if unicodedata.combining(letter):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25
    return 0.8 if letter.isupper() else 0.7


@dataclass(frozen=True)
class Plot:
    """A finished plot. `name` says what it shows, to a screen reader and in the name of its file."""

    name: str
    width: int
    height: int
    shapes: str

    def inline(self) -> Markup:
        """The SVG element for a page."""
        # A page may shrink a plot only so far. Beyond that it scrolls.
        return Markup(self._element(f'class="plot" style="min-width:{round(0.6 * self.width)}px"', ""))

    def svg(self) -> str:
        """A file that needs no page and no style sheet."""
        paper = f'<rect width="{self.width}" height="{self.height}" fill="{COLOURS["page"][0]}"/>'
        element = self._element(
            'xmlns="http://www.w3.org/2000/svg"', f"<title>{_text(self.name)}</title>{paper}"
        )
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{element}\n'

    def _repr_svg_(self) -> str:
        return self.svg()

    def _element(self, attributes: str, first: str) -> str:
        return (
            f'<svg {attributes} width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" role="img" aria-label="{_text(self.name)}" '
            f'font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}">{first}\n{self.shapes}</svg>'
        )


class Drawing:
    """A canvas that collects SVG shapes. Coordinates are pixels from the top left."""

    def __init__(self) -> None:
        self._shapes: list[str] = []

    def shape(
        self,
        tag: str,
        *,
        fill: str | None = None,
        stroke: str | None = None,
        tip: str | None = None,
        text: str = "",
        **attributes: float | str | None,
    ) -> None:
        """Add an element. `fill` and `stroke` are names in the palette, and `tip` shows under the pointer."""
        paints = {kind: colour for kind, colour in (("fill", fill), ("stroke", stroke)) if colour}
        attributes |= {"fill": "none", **{kind: COLOURS[colour][0] for kind, colour in paints.items()}}
        attributes["class"] = " ".join(f"{kind}-{colour}" for kind, colour in paints.items())
        written = "".join(
            f' {key.replace("_", "-")}="{value if isinstance(value, str) else format(round(value, 2), "g")}"'
            for key, value in attributes.items()
            if value is not None
        )
        title = f"<title>{_text(tip)}</title>" if tip else ""
        # LaTeX's tooling would print a title that stood inside the text.
        shape = f"<{tag}{written}>{_text(text)}</{tag}>"
        self._shapes.append(f"<g>{title}{shape}</g>" if title else shape)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        *,
        anchor: str | None = None,
        colour: str = "ink",
        size: float = FONT_SIZE,
        bold: bool = False,
        turn: int = 0,
        tip: str | None = None,
    ) -> None:
        """Add a line of text, whose middle is at `y`."""
        self.shape(
            "text",
            text=text,
            tip=tip if tip != text else None,
            fill=colour,
            x=x,
            y=y + 0.35 * size,
            text_anchor=anchor,
            font_size=None if size == FONT_SIZE else size,
            font_weight="bold" if bold else None,
            transform=f"rotate({turn} {x:.1f} {y:.1f})" if turn else None,
        )

    def path(
        self, points: Sequence[tuple[float, float]], colour: str, width: float = 1, dashes: str | None = None
    ) -> None:
        """Add a line through `points`."""
        self.shape("path", d=outline(points), stroke=colour, stroke_width=width, stroke_dasharray=dashes)

    def plot(self, name: str, width: float, height: float) -> Plot:
        """The finished plot."""
        return Plot(name, round(width), round(height), "\n".join(self._shapes))


def outline(points: Sequence[tuple[float, float]]) -> str:
    """The SVG path data of a line through `points`."""
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _text(text: str) -> str:
    return str(escape(_NOT_XML.sub("\ufffd", text)))


@dataclass(frozen=True)
class ReferenceLine:
    """A dashed line to judge values by, such as chance."""

    value: float
    label: str = ""


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    mark: Literal["line", "dot", "diamond", "bar"]
    colour: str
    dashes: str | None = None


def draw_legend(drawing: Drawing, keys: Sequence[Key], left: float, right: float) -> float:
    """Draws the keys that have a label along the top, and returns where the plot may begin."""
    x, y, top = left, _LINE / 2 + 2, 8.0
    for key in (key for key in keys if key.label):
        label = shorten(key.label, right - left - _SAMPLE, _LEGEND_SIZE)
        width = _SAMPLE + width_of(label, _LEGEND_SIZE)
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
        drawing.text(x + _SAMPLE, y, label, size=_LEGEND_SIZE, tip=key.label)
        x, top = x + width + 10, y + _LINE
    return top


def draw_diamond(drawing: Drawing, x: float, y: float, tip: str | None = None) -> None:
    """Draw the hollow diamond that marks a second value."""
    path = f"M{x - 6:.1f} {y:.1f}l6 -6l6 6l-6 6z"
    drawing.shape("path", d=path, stroke="caution", stroke_width=1.8, tip=tip)
