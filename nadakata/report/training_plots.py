"""The plots of the training report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nadakata.evaluation.metrics import BASELINE, FUSION
from nadakata.report.measures import Measure
from nadakata.report.plots import Axis, Line, Plot, Points, Row, chart, confusion, dots


def training_plots(
    metrics: Mapping[str, Any], systems: Mapping[str, Any], key: str, headline: Measure
) -> dict[str, Any]:
    tones = {FUSION: "accent", BASELINE: "soft"}
    rows = [Row.of(name, system[key], tone=tones.get(name, "ink")) for name, system in systems.items()]
    classes = metrics["classes"]
    judged = {
        name: system for name, system in systems.items() if classes and system["rows"] and name != BASELINE
    }
    return {
        "systems": dots(f"{headline.name} of each branch", rows, replace(headline.axis, include=(0,))),
        "confusions": {
            name: confusion(f"Confusion of {name}", system["confusion"], classes)
            for name, system in judged.items()
        },
        "calibrations": {name: _calibration(name, system["calibration"]) for name, system in judged.items()},
    }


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
        size=(210, 210),
    )
