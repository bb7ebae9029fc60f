"""The report of `tune`, from its summary and its table of trials."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from nadakata.report.page import Report, report
from nadakata.report.tuning.plots import Trials, tuning_plots, written
from nadakata.report.wording import MetricFormat, formats_for

_MOST_FAILURES = 5


def tuning_page(summary: Mapping[str, Any], trials: Trials) -> Report:
    """Each of `trials` is a row of trials.csv, with None for an empty cell."""
    measure = _headline(summary)
    failures = Counter(trial["error"] for trial in trials if trial["error"])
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
        plots=tuning_plots(summary, trials, measure),
        settings=[_setting(key, summary) for key in summary["space"]],
        failures=dict(list(failures.items())[:_MOST_FAILURES]),
    )


def finding(summary: Mapping[str, Any]) -> str:
    """Whether tuning helped, in one plain sentence."""
    measure, unseen = _headline(summary), summary["unseen"]
    tuned, untuned = (
        measure.amount(unseen["systems"][name][summary["metric"]]["value"]) for name in ("tuned", "untuned")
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
        f"{measure.name} is {measure.amount(best['value'])} on the rows that chose it. That figure "
        "flatters: do not quote it."
    )


def _headline(summary: Mapping[str, Any]) -> MetricFormat:
    return _measures(summary)[summary["metric"]]


def _measures(summary: Mapping[str, Any]) -> dict[str, MetricFormat]:
    return formats_for(summary["task"], summary["unseen"]["systems"].values())


def _setting(key: str, summary: Mapping[str, Any]) -> dict[str, str]:
    space = summary["space"][key]
    if "choices" in space:
        searched = ", ".join(map(written, space["choices"]))
    else:
        searched = f"{written(space['low'])} to {written(space['high'])}"
        searched += ", log scale" * space.get("log", False) + f" by {space.get('step')}" * ("step" in space)
    conditions = [
        f"{other} is {' or '.join(map(written, values))}" for other, values in space.get("when", {}).items()
    ]
    values = {side: summary[side]["values"] for side in ("untuned", "best")}
    shown = {side: written(own[key]) if key in own else "–" for side, own in values.items()}
    return {"key": key, "searched": searched, "when": " and ".join(conditions), **shown}
