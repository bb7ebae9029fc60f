"""The report of `tune` and its plots, from its summary and its table of trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nadakata.report.page import Report, report
from nadakata.report.plots import (
    Estimate,
    LineSeries,
    Plot,
    PlotAxis,
    PointSeries,
    ReferenceLine,
    bars,
    chart,
    dots,
)
from nadakata.report.wording import MetricFormat, formats_for

_MOST_FAILURES = 5

Trials = Sequence[Mapping[str, Any]]
_MOST_SLICES = 12


def tuning_page(summary: Mapping[str, Any], trials: Trials) -> Report:
    """The page, with its plots. Each of `trials` is a row of trials.csv, with None for an empty cell."""
    metric = _headline(summary)
    failures = Counter(trial["error"] for trial in trials if trial["error"])
    return report(
        "tuning.html",
        summary=summary,
        finding=finding(summary),
        caveat=caveat(summary),
        headline=metric,
        measures={
            key: one for key, one in _formats(summary).items() if key in summary["unseen"]["systems"]["tuned"]
        },
        plots=_plots(summary, trials, metric),
        settings=[_setting(key, summary) for key in summary["space"]],
        failures=dict(list(failures.items())[:_MOST_FAILURES]),
    )


def finding(summary: Mapping[str, Any]) -> str:
    """Whether tuning helped, in one plain sentence."""
    metric, unseen = _headline(summary), summary["unseen"]
    tuned, untuned = (
        metric.amount(unseen["systems"][name][summary["metric"]]["value"]) for name in ("tuned", "untuned")
    )
    count, kind = (
        (unseen["speakers"], "speaker") if summary["speakers_apart"] == "all" else (unseen["rows"], "row")
    )
    where = f"On the {count:,} {kind}{'s' * (count != 1)} that the search never saw"
    if summary["best"]["number"] == 0:
        return f"No trial beat the untuned recipe, so it is kept. {where}, its {metric.name} is {tuned}."
    verdict = {
        "better": "Tuning helped.",
        "worse": "Tuning did harm.",
        "unclear": "Tuning made no clear difference.",
        "untested": "There are too few speakers to tell whether tuning helped.",
    }[metric.verdict(unseen["difference"])]
    interval = metric.interval(unseen["difference"], signed=True)
    gap = f" (95% interval of the difference: {interval})" if interval else ""
    return f"{verdict} {where}, {metric.name} is {tuned} tuned and {untuned} untuned{gap}."


def caveat(summary: Mapping[str, Any]) -> str:
    """The warning that the best trial's own figure is optimistic."""
    metric, best = _headline(summary), summary["best"]
    return (
        f"The best of {sum(summary['trials'].values()):,} trials was number {best['number']}, whose "
        f"{metric.name} is {metric.amount(best['value'])} on the rows that chose it. That figure "
        "flatters: do not quote it."
    )


def _headline(summary: Mapping[str, Any]) -> MetricFormat:
    return _formats(summary)[summary["metric"]]


def _formats(summary: Mapping[str, Any]) -> dict[str, MetricFormat]:
    return formats_for(summary["task"], summary["unseen"]["systems"].values())


def _setting(key: str, summary: Mapping[str, Any]) -> dict[str, str]:
    space = summary["space"][key]
    if "choices" in space:
        searched = ", ".join(map(_written, space["choices"]))
    else:
        searched = f"{_written(space['low'])} to {_written(space['high'])}"
        searched += ", log scale" * space.get("log", False) + f" by {space.get('step')}" * ("step" in space)
    conditions = [
        f"{other} is {' or '.join(map(_written, values))}" for other, values in space.get("when", {}).items()
    ]
    values = {which: summary[which]["values"] for which in ("untuned", "best")}
    shown = {which: _written(own[key]) if key in own else "–" for which, own in values.items()}
    return {"key": key, "searched": searched, "when": " and ".join(conditions), **shown}


def _plots(summary: Mapping[str, Any], trials: Trials, metric: MetricFormat) -> dict[str, Any]:
    importance, spaces = summary["importance"], summary["space"]
    keys = sorted(spaces, key=lambda key: -importance.get(key, 0))
    return {
        "unseen": _unseen(summary, metric),
        "history": _history(trials, metric),
        "importance": importance and _importance(importance),
        "slices": [_slice(key, spaces[key], trials, metric) for key in keys[:_MOST_SLICES]],
    }


def _unseen(summary: Mapping[str, Any], metric: MetricFormat) -> Plot:
    systems, key = summary["unseen"]["systems"], summary["metric"]
    rows = [
        Estimate.of("tuned", systems["tuned"][key], second=summary["best"]["value"], tone="accent"),
        Estimate.of("untuned", systems["untuned"][key], second=summary["untuned"]["value"]),
    ]
    guess = ReferenceLine(systems["baseline"][key]["value"], "guessing")
    return dots(
        "Tuned and untuned", rows, metric.axis, reference=guess, legend=("never seen", "in the search")
    )


def _history(trials: Trials, metric: MetricFormat) -> Plot:
    better = max if metric.higher_is_better else min
    values = [trial["value"] for trial in trials]
    best = [values[0]]
    for value in values[1:]:
        best.append(best[-1] if value is None else better(best[-1], value))
    numbers = [trial["number"] for trial in trials]
    series: list[LineSeries | PointSeries] = [
        *_points(trials, numbers),
        LineSeries("best so far", numbers, best, steps=True),
    ]
    return chart(
        "History",
        series,
        PlotAxis("Trial", whole=True),
        metric.axis,
        reference=ReferenceLine(values[0], "untuned"),
    )


def _importance(shares: Mapping[str, float]) -> Plot:
    rows = [Estimate(_short(key), share) for key, share in shares.items()]
    return bars("Importance", rows, PlotAxis("Share of the importance", "%"))


def _slice(key: str, space: Mapping[str, Any], trials: Trials, metric: MetricFormat) -> Plot:
    positions = [trial[key] for trial in trials]
    if "choices" in space:
        tried = sorted(
            set(positions) - {None}, key=lambda one: (str(one), 0) if isinstance(one, str) else ("", one)
        )
        axis = PlotAxis(_short(key), categories=[_written(one) for one in tried])
        positions = [None if position is None else tried.index(position) for position in positions]
    else:
        ends = (space["low"], space["high"])
        axis = PlotAxis(
            _short(key), include=ends, log=space.get("log", False), whole=isinstance(sum(ends), int)
        )
    return chart(f"Slice of {key}", _points(trials, positions), axis, metric.axis, size=(420, 240))


def _points(trials: Trials, positions: Sequence[float | None]) -> list[PointSeries]:
    tips = [f"Trial {trial['number']}" for trial in trials]
    kinds = {"complete": "value", "pruned, on the folds that it ran": "value_when_pruned"}
    values = {label: [trial[column] for trial in trials] for label, column in kinds.items()}
    return [
        PointSeries(label, positions, own, tips=tips) for label, own in values.items() if set(own) != {None}
    ]


def _written(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "not set" if value is None else str(value).lower()
    return f"{float(f'{value:.3g}'):,g}" if isinstance(value, float) else str(value)


def _short(key: str) -> str:
    return key.removeprefix("branches.")
