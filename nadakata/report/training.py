"""The report of `train`, from metrics.json alone."""

from collections.abc import Mapping
from typing import Any

from nadakata.evaluation.intervals import MIN_GROUPS
from nadakata.evaluation.metrics import BASELINE, FUSION
from nadakata.report.measures import FLAGGING, Measure, measures_of
from nadakata.report.page import Report, report
from nadakata.report.speakers import Apart, hedged
from nadakata.report.training_plots import training_plots


def training_page(metrics: Mapping[str, Any]) -> Report:
    key, headline = _headline(metrics)
    branches = [name for name in metrics["systems"] if name not in (FUSION, BASELINE)]
    systems = {name: metrics["systems"][name] for name in (FUSION, *branches, BASELINE)}
    return report(
        "training.html",
        metrics=metrics,
        finding=finding(metrics),
        systems=systems,
        plots=training_plots(metrics, systems, key, headline),
        measures=measures_of(metrics),
        group_measures=measures_of(metrics) | FLAGGING,
        fewest_groups=MIN_GROUPS,
        trusted=_apart(metrics["validation"]) == "all"
        and not metrics["validation"].get("tuned_on_tested_rows"),
        headline=headline,
        baseline_meaning=_baseline_meaning(metrics),
    )


def finding(metrics: Mapping[str, Any]) -> str:
    """How well the model does, in one plain sentence."""
    key, measure = _headline(metrics)
    figure, baseline = (metrics["systems"][name][key] for name in (FUSION, BASELINE))
    if figure["value"] is None:
        return "The model could score none of the tested rows, so how well it does is not known."
    value, beside = measure.number(figure["value"]), measure.number(baseline["value"])
    interval = "too few speakers for an interval"
    if figure["low"] is not None:
        interval = f"{metrics['intervals']['level']:.0%} interval {measure.interval(figure)}"
    if metrics["task"] == "regression":
        result = f"is typically off by {value} (RMSE; {interval}), against {beside}"
    else:
        result = f"finds on average {value}% of each class (UAR; {interval}), against {beside}%"
    difference = metrics["fusion_minus"][BASELINE]
    doubt = ", which is no clear difference" if measure.verdict(difference) == "unclear" else ""
    claim = f"the model {result} for {_baseline_meaning(metrics)}{doubt}"
    if metrics["validation"].get("tuned_on_tested_rows"):
        return f"On the rows that its recipe was tuned on, {claim}; so the figures flatter it."
    return hedged(claim, _apart(metrics["validation"]))


def _apart(validation: Mapping[str, Any]) -> Apart:
    # Earlier files tell of rows without a speaker only in their statement.
    some_unnamed = validation.get("unnamed", "name no speaker" in validation["statement"])
    return "none" if not validation["speakers_apart"] else "some" if some_unnamed else "all"


def _headline(metrics: Mapping[str, Any]) -> tuple[str, Measure]:
    return next(iter(measures_of(metrics).items()))


def _baseline_meaning(metrics: Mapping[str, Any]) -> str:
    return f"always guessing the {'mean' if metrics['task'] == 'regression' else 'commonest class'}"
