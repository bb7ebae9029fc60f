"""The plots of every report. Each is SVG that goes inline in a page or stands alone in a paper."""

from nadakata.report.plots.axis import Axis
from nadakata.report.plots.charts import Line, Points, chart
from nadakata.report.plots.drawing import Plot, Reference
from nadakata.report.plots.grids import confusion, heat_map
from nadakata.report.plots.rows import Row, bars, dots

__all__ = [
    "Axis", "Line", "Plot", "Points", "Reference", "Row", "bars", "chart", "confusion", "dots", "heat_map"
]  # fmt: skip
