"""Learning curves: a network's loss and scores, epoch by epoch."""

from collections.abc import Mapping, Sequence

from nadakata.report.plots.axis import PlotAxis
from nadakata.report.plots.charts import LineSeries, chart
from nadakata.report.plots.drawing import Plot

History = Sequence[Mapping[str, float]]

HELD_OUT = "held_out_"
_EPOCH = PlotAxis("Epoch", whole=True)
_METRICS = {"loss": PlotAxis("Loss"), "f1": PlotAxis("Macro-F1", "%"), "mae": PlotAxis("MAE", "label units")}
_SIZE = (430, 250)


def training_curves(name: str, history: History) -> list[Plot]:
    """The plots of one network, on the rows that it learnt from and on those that told it when to stop."""
    plots = []
    for key, axis in _METRICS.items():
        subsets = {"training rows": key, "held-out rows": HELD_OUT + key}
        if lines := [
            _line(subset, history, column) for subset, column in subsets.items() if column in history[0]
        ]:
            plots.append(chart(f"{axis.name} by epoch of {name}", lines, _EPOCH, axis, size=_SIZE))
    return plots


def held_out_curves(name: str, histories: Mapping[str, History]) -> list[Plot]:
    """The plots of several networks together. One that held out no rows is shown on its training rows."""
    plots = []
    for key, axis in _METRICS.items():
        lines = [
            _line(label, history, HELD_OUT + key)
            if HELD_OUT + key in history[0]
            else _line(f"{label} (training rows)", history, key)
            for label, history in histories.items()
            if key in history[0]
        ]
        if lines:
            plots.append(chart(f"{axis.name} by epoch of {name}", lines, _EPOCH, axis, size=_SIZE))
    return plots


def _line(label: str, history: History, key: str) -> LineSeries:
    return LineSeries(label, [epoch["epoch"] for epoch in history], [epoch[key] for epoch in history])
