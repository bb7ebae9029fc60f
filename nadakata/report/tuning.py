"""The report of `tune`, from its summary and its table of trials."""

from collections.abc import Mapping, Sequence
from typing import Any

from nadakata.report.measures import Measure, measures_for
from nadakata.report.page import Report, report
from nadakata.report.plots import Axis, Line, Plot, Points, Reference, Row, bars, chart, dots

Trials = Sequence[Mapping[str, Any]]
_MOST_SLICES = 12
_MOST_FAILURES = 5


def tuning_page(summary: Mapping[str, Any], trials: Trials) -> Report:
    """Each of `trials` is a row of trials.csv, with None for an empty cell."""
    measure, importance = _headline(summary), summary["importance"]
    keys = sorted(summary["space"], key=lambda key: -importance.get(key, 0))
    failures = [trial["error"] for trial in trials if trial["error"]]
    return report(
        "tuning.html",
        summary=summary,
        finding=finding(summary),
        caveat=caveat(summary),
        headline=measure,
        measures={
            key: one
            for key, one in _measures(summary).items()
            if key in summary["unseen"]["systems"]["tuned"]
        },
        unseen=_unseen(summary, measure),
        history=_history(trials, measure),
        importance=importance and _importance(importance),
        slices=[_slice(key, summary["space"][key], trials, measure) for key in keys[:_MOST_SLICES]],
        settings=[_setting(key, summary) for key in summary["space"]],
        failures={error: failures.count(error) for error in list(dict.fromkeys(failures))[:_MOST_FAILURES]},
    )


def finding(summary: Mapping[str, Any]) -> str:
    """Whether tuning helped, in one plain sentence."""
    measure, unseen = _headline(summary), summary["unseen"]
    tuned, untuned = (
        _amount(measure, unseen["systems"][name][summary["metric"]]["value"]) for name in ("tuned", "untuned")
    )
    count, kind = (
        (unseen["speakers"], "speaker") if summary["speakers_apart"] == "all" else (unseen["rows"], "row")
    )
    where = f"On the {count:,} {kind}{'s' * (count != 1)} that the search never saw"
    if summary["best"]["number"] == 0:
        return f"No trial beat the untuned recipe, so it is kept. {where}, its {measure.name} is {tuned}."
    verdict = {
        "better": "Tuning helped.",
        "worse": "Tuning did harm.",
        "unclear": "Tuning made no clear difference.",
        "untested": "There are too few speakers to tell whether tuning helped.",
    }[measure.verdict(unseen["difference"])]
    interval = measure.interval(unseen["difference"], signed=True)
    gap = f" (95% interval of the difference: {interval})" if interval else ""
    return f"{verdict} {where}, {measure.name} is {tuned} tuned and {untuned} untuned{gap}."


def caveat(summary: Mapping[str, Any]) -> str:
    measure, best = _headline(summary), summary["best"]
    return (
        f"The best of {sum(summary['trials'].values()):,} trials was number {best['number']}, whose "
        f"{measure.name} is {_amount(measure, best['value'])} on the rows that chose it. That figure "
        "flatters: do not quote it."
    )


def _headline(summary: Mapping[str, Any]) -> Measure:
    return _measures(summary)[summary["metric"]]


def _measures(summary: Mapping[str, Any]) -> dict[str, Measure]:
    return measures_for(summary["task"], summary["unseen"]["systems"].values())


def _amount(measure: Measure, value: float | None) -> str:
    return measure.number(value) + "%" * (measure.unit == "%")


def _unseen(summary: Mapping[str, Any], measure: Measure) -> Plot:
    systems, key = summary["unseen"]["systems"], summary["metric"]
    rows = [
        Row.of("tuned", systems["tuned"][key], second=summary["best"]["value"], tone="accent"),
        Row.of("untuned", systems["untuned"][key], second=summary["untuned"]["value"]),
    ]
    guess = Reference(systems["baseline"][key]["value"], "guessing")
    return dots(
        "Tuned and untuned", rows, measure.axis, reference=guess, legend=("never seen", "in the search")
    )


def _history(trials: Trials, measure: Measure) -> Plot:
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


def _slice(key: str, space: Mapping[str, Any], trials: Trials, measure: Measure) -> Plot:
    places = [trial[key] for trial in trials]
    if "choices" in space:
        tried = sorted(
            set(places) - {None}, key=lambda one: (str(one), 0) if isinstance(one, str) else ("", one)
        )
        axis = Axis(_short(key), categories=[_written(one) for one in tried])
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
    values = {side: summary[side]["values"] for side in ("untuned", "best")}
    shown = {side: _written(own[key]) if key in own else "–" for side, own in values.items()}
    return {"key": key, "searched": searched, "when": " and ".join(conditions), **shown}


def _written(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "not set" if value is None else str(value).lower()
    return f"{float(f'{value:.3g}'):,g}" if isinstance(value, float) else str(value)


def _short(key: str) -> str:
    return key.removeprefix("branches.")
