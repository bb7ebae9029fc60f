"""The plots of every report. Each is SVG that goes inline in a page or stands alone in a paper."""

from nadakata.report.plots.axis import PlotAxis
from nadakata.report.plots.charts import LineSeries, PointSeries, chart
from nadakata.report.plots.drawing import Plot, ReferenceLine
from nadakata.report.plots.grids import confusion, heat_map
from nadakata.report.plots.rows import Estimate, bars, dots

__all__ = [
    "Estimate",
    "LineSeries",
    "Plot",
    "PlotAxis",
    "PointSeries",
    "ReferenceLine",
    "bars",
    "chart",
    "confusion",
    "dots",
    "heat_map",
]  # fmt: skip
