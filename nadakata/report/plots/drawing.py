"""SVG from shapes.

Colours are plain attributes, which every SVG reader knows. Each also names a class, by which a page
turns it dark.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from nadakata.report.plots.labels import FONT_SIZE
from nadakata.report.plots.palette import COLOURS

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Plot:
    """`name` says what it shows, to a screen reader and in the name of its file."""

    name: str
    width: int
    height: int
    shapes: str

    def inline(self) -> Markup:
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
        """`fill` and `stroke` are names in the palette, and `tip` shows under the pointer."""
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
        """`y` is the middle of the line."""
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
        self.shape("path", d=outline(points), stroke=colour, stroke_width=width, stroke_dasharray=dashes)

    def plot(self, name: str, width: float, height: float) -> Plot:
        return Plot(name, round(width), round(height), "\n".join(self._shapes))


def outline(points: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _text(text: str) -> str:
    return str(escape(_NOT_XML.sub("\ufffd", text)))
