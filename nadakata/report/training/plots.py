"""The plots of the training report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nadakata.evaluation.metrics import BASELINE, FUSION
from nadakata.report.plots import Axis, Line, Plot, Points, Reference, Row, chart, confusion, dots
from nadakata.report.plots.curves import training_curves
from nadakata.report.wording import MetricFormat, formats_of


def training_plots(
    metrics: Mapping[str, Any], systems: Mapping[str, Any], key: str, headline: MetricFormat
) -> dict[str, Any]:
    tones = {FUSION: "accent", BASELINE: "soft"}
    rows = [Row.of(name, system[key], tone=tones.get(name, "ink")) for name, system in systems.items()]
    classes = metrics["classes"]
    judged = {
        name: system for name, system in systems.items() if classes and system["rows"] and name != BASELINE
    }
    # A speaker may have few of the classes, and then UARs cannot be set side by side.
    plain = "accuracy" if classes else key
    measures, speakers = formats_of(metrics), metrics.get("by_speaker")
    return {
        "curves": {
            name: training_curves(name, history)
            for name, history in metrics.get("curves", {}).items()
            if history
        },
        "speakers": speakers
        and _by("speaker", speakers, plain, measures[plain], systems[FUSION], ordered=True),
        "columns": {
            name: _by(name, table, key, headline, systems[FUSION], ordered=False)
            for name, table in metrics.get("by_column", {}).items()
            if "values" in table
        },
        "systems": dots(f"{headline.name} of each branch", rows, replace(headline.axis, include=(0,))),
        "confusions": {
            name: confusion(f"Confusion of {name}", system["confusion"], classes)
            for name, system in judged.items()
        },
        "calibrations": {name: _calibration(name, system["calibration"]) for name, system in judged.items()},
    }


def _by(
    name: str,
    table: Mapping[str, Any],
    key: str,
    measure: MetricFormat,
    whole: Mapping[str, Any],
    *,
    ordered: bool,
) -> Plot:
    rows = [Row.of(f"{group['value']} (n = {group['rows']:,})", group[key]) for group in table["values"]]
    if ordered:
        rows.sort(key=lambda row: row.value or 0, reverse=not measure.higher_is_better)
    return dots(
        f"{measure.name} by {name}", rows, measure.axis, reference=Reference(whole[key]["value"], "all rows")
    )


def _calibration(name: str, bins: Sequence[Mapping[str, Any]]) -> Plot:
    claimed, proved, rows = ([part[key] for part in bins] for key in ("confidence", "accuracy", "rows"))
    return chart(
        f"Calibration of {name}",
        [
            Line("", (0, 1), (0, 1), guide=True),
            Points("", claimed, proved, rows, [f"Rows: {n:,}" for n in rows]),
        ],
        Axis("Probability given", "%"),
        Axis("Proved right", "%"),
        size=(210, 195),
    )
