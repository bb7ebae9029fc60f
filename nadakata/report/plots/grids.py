"""Tables of shaded numbers: heat maps and confusion matrices."""

from collections.abc import Sequence
from dataclasses import dataclass

from nadakata.report.plots.axis import PlotAxis, known
from nadakata.report.plots.drawing import Drawing, Plot, shorten, width_of, wrap

_WIDTH, _LABEL_ROOM, _HEADER_ROOM, _SIZE = 880, 280, 170, 13
_SHADES, _SHADE_WIDTH = 10, 14


@dataclass(frozen=True)
class _Cell:
    """One cell of a grid: its text, and the colour and depth of its shade."""

    text: str
    colour: str = "right"
    depth: float = 0.0
    bold: bool = False


def heat_map(
    name: str,
    values: Sequence[Sequence[float | None]],
    rows: Sequence[str],
    columns: Sequence[str],
    axis: PlotAxis,
    *,
    titles: tuple[str, str],
    higher_is_better: bool = True,
) -> Plot:
    """Better values are shaded deeper, and each column's best is bold. `titles` name rows and columns."""
    ordered = sorted((value for row in values for value in row if known(value)), reverse=not higher_is_better)
    worst, best = (ordered[0], ordered[-1]) if ordered else (0.0, 0.0)
    pick = max if higher_is_better else min
    bests = [pick(filter(known, column), default=None) for column in zip(*values, strict=True)]

    def cell(value: float | None, top: float | None) -> _Cell:
        if not known(value):
            return _Cell("–")
        depth = (value - worst) / (best - worst) if best != worst else 1
        return _Cell(axis.number(value), depth=0.1 + 0.9 * depth, bold=value == top and len(rows) > 1)

    drawing = Drawing()
    cells = [list(map(cell, row, bests)) for row in values]
    right, bottom = _draw_grid(drawing, cells, rows, columns, titles, widest=130)
    x, y = 30 + width_of(axis.title, _SIZE), bottom + 22
    drawing.text(x, y, axis.title, anchor="end", colour="soft", size=_SIZE)
    x += 16 + width_of(axis.number(worst), _SIZE)
    drawing.text(x - 5, y, axis.number(worst), anchor="end", colour="soft", size=_SIZE)
    for shade in range(1, _SHADES + 1):
        drawing.shape(
            "rect", x=x, y=y - 6, width=_SHADE_WIDTH, height=12, fill="right", fill_opacity=shade / _SHADES
        )
        x += _SHADE_WIDTH
    drawing.text(x + 5, y, axis.number(best), colour="soft", size=_SIZE)
    return drawing.plot(name, max(right, x + 10 + width_of(axis.number(best), _SIZE)), bottom + 38)


def confusion(name: str, counts: Sequence[Sequence[int]], classes: Sequence[str]) -> Plot:
    """True classes are rows. A count is shaded by its share of the true class."""
    cells = [
        [
            _Cell(
                str(count),
                "right" if truth == index else "wrong",
                0.1 + 0.9 * count / sum(row),
                truth == index,
            )
            if count
            else _Cell("0" if len(classes) < 5 else "")
            for index, count in enumerate(row)
        ]
        for truth, row in enumerate(counts)
    ]
    drawing, widest = Drawing(), 84 if len(classes) < 4 else 32
    right, bottom = _draw_grid(drawing, cells, classes, classes, ("True class", "Predicted class"), widest)
    return drawing.plot(name, right, bottom + 10)


def _draw_grid(
    drawing: Drawing,
    cells: Sequence[Sequence[_Cell]],
    rows: Sequence[str],
    columns: Sequence[str],
    titles: tuple[str, str],
    widest: float,
) -> tuple[float, float]:
    """Returns where the drawing ends, to the right and below."""
    labels = [wrap(row, _LABEL_ROOM, _SIZE) for row in rows]
    left = 38 + max((width_of(line, _SIZE) for lines in labels for line in lines), default=0)
    needed = 10 + max((width_of(cell.text, _SIZE) for row in cells for cell in row), default=0)
    width = max(needed, 22, min(widest, (_WIDTH - left) / max(len(columns), 1)))
    height = 34 if any(len(lines) > 1 for lines in labels) or len(rows) < 4 else 26
    top = _draw_headers(drawing, columns, left, width)
    right, bottom = left + width * len(columns), top + height * len(rows)
    across, upward = (width_of(title) / 2 + 2 for title in reversed(titles))
    middle = max((left + right) / 2, across)
    drawing.text(middle, 10, titles[1], anchor="middle", colour="soft")
    level = max(min((top + bottom) / 2, bottom + 8 - upward), upward)
    drawing.text(11, level, titles[0], anchor="middle", colour="soft", turn=-90)
    for index, (label, lines, row) in enumerate(zip(rows, labels, cells, strict=True)):
        y = top + height * (index + 0.5)
        for number, line in enumerate(lines):
            shift = 15 * number - 7.5 * (len(lines) - 1)
            drawing.text(left - 8, y + shift, line, anchor="end", size=_SIZE, tip=label)
        for position, cell in enumerate(row):
            x = left + width * position
            if cell.depth:
                box = {"x": x, "y": y - height / 2, "width": width, "height": height}
                drawing.shape(
                    "rect", fill=cell.colour, stroke=None, tip=None, text="", fill_opacity=cell.depth, **box
                )
            if cell.text:
                drawing.text(x + width / 2, y, cell.text, anchor="middle", size=_SIZE, bold=cell.bold)
    for x in (left + width * index for index in range(len(columns) + 1)):
        drawing.path([(x, top), (x, bottom)], "rule")
    for y in (top + height * index for index in range(len(rows) + 1)):
        drawing.path([(left, y), (right, y)], "rule")
    return max(right + 4, middle + across), max(bottom, level + upward - 8)


def _draw_headers(drawing: Drawing, columns: Sequence[str], left: float, width: float) -> float:
    """Level where every name fits its column in two lines, else upright. Returns where the cells begin."""
    headers = [wrap(column, width - 4, _SIZE) for column in columns]
    whole = all(
        " ".join(lines) == " ".join(name.split()) for lines, name in zip(headers, columns, strict=True)
    )
    if whole:
        top = 30 + 16 * max(map(len, headers), default=1)
        for index, lines in enumerate(headers):
            for number, line in enumerate(reversed(lines)):
                drawing.text(
                    left + width * (index + 0.5), top - 12 - 16 * number, line, anchor="middle", size=_SIZE
                )
        return top
    names = [shorten(column, _HEADER_ROOM, _SIZE) for column in columns]
    height = 32 + max(width_of(name, _SIZE) for name in names)
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        drawing.text(left + width * (index + 0.5), height - 6, name, size=_SIZE, turn=-90, tip=column)
    return height
