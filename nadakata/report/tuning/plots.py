"""The plots of the tuning report."""

from collections.abc import Mapping, Sequence
from typing import Any

from nadakata.report.plots import Axis, Line, Plot, Points, Reference, Row, bars, chart, dots
from nadakata.report.wording import MetricFormat

Trials = Sequence[Mapping[str, Any]]
_MOST_SLICES = 12


def tuning_plots(summary: Mapping[str, Any], trials: Trials, measure: MetricFormat) -> dict[str, Any]:
    importance, spaces = summary["importance"], summary["space"]
    keys = sorted(spaces, key=lambda key: -importance.get(key, 0))
    return {
        "unseen": _unseen(summary, measure),
        "history": _history(trials, measure),
        "importance": importance and _importance(importance),
        "slices": [_slice(key, spaces[key], trials, measure) for key in keys[:_MOST_SLICES]],
    }


def _unseen(summary: Mapping[str, Any], measure: MetricFormat) -> Plot:
    systems, key = summary["unseen"]["systems"], summary["metric"]
    rows = [
        Row.of("tuned", systems["tuned"][key], second=summary["best"]["value"], tone="accent"),
        Row.of("untuned", systems["untuned"][key], second=summary["untuned"]["value"]),
    ]
    guess = Reference(systems["baseline"][key]["value"], "guessing")
    return dots(
        "Tuned and untuned", rows, measure.axis, reference=guess, legend=("never seen", "in the search")
    )


def _history(trials: Trials, measure: MetricFormat) -> Plot:
    better = max if measure.higher_is_better else min
    values = [trial["value"] for trial in trials]
    best = [values[0]]
    for value in values[1:]:
        best.append(best[-1] if value is None else better(best[-1], value))
    numbers = [trial["number"] for trial in trials]
    series: list[Line | Points] = [*_points(trials, numbers), Line("best so far", numbers, best, steps=True)]
    return chart(
        "History", series, Axis("Trial", whole=True), measure.axis, reference=Reference(values[0], "untuned")
    )


def _importance(shares: Mapping[str, float]) -> Plot:
    rows = [Row(_short(key), share) for key, share in shares.items()]
    return bars("Importance", rows, Axis("Share of the importance", "%"))


def _slice(key: str, space: Mapping[str, Any], trials: Trials, measure: MetricFormat) -> Plot:
    places = [trial[key] for trial in trials]
    if "choices" in space:
        tried = sorted(
            set(places) - {None}, key=lambda one: (str(one), 0) if isinstance(one, str) else ("", one)
        )
        axis = Axis(_short(key), categories=[written(one) for one in tried])
        places = [None if place is None else tried.index(place) for place in places]
    else:
        ends = (space["low"], space["high"])
        axis = Axis(_short(key), include=ends, log=space.get("log", False), whole=isinstance(sum(ends), int))
    return chart(f"Slice of {key}", _points(trials, places), axis, measure.axis, size=(420, 240))


def _points(trials: Trials, places: Sequence[float | None]) -> list[Points]:
    tips = [f"Trial {trial['number']}" for trial in trials]
    kinds = {"complete": "value", "pruned, on the folds that it ran": "value_when_pruned"}
    values = {label: [trial[column] for trial in trials] for label, column in kinds.items()}
    return [Points(label, places, own, tips=tips) for label, own in values.items() if set(own) != {None}]


def written(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "not set" if value is None else str(value).lower()
    return f"{float(f'{value:.3g}'):,g}" if isinstance(value, float) else str(value)


def _short(key: str) -> str:
    return key.removeprefix("branches.")
