"""The report of `train`, from metrics.json alone."""

from collections.abc import Mapping
from typing import Any

from nadakata.evaluation.intervals import MIN_GROUPS
from nadakata.evaluation.metrics import BASELINE, FUSION
from nadakata.report.page import Report, report
from nadakata.report.training.plots import training_plots
from nadakata.report.wording import FLAGGING, MetricFormat, apart_of, formats_of, hedged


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
        measures=formats_of(metrics),
        group_measures=formats_of(metrics) | FLAGGING,
        fewest_groups=MIN_GROUPS,
        trusted=apart_of(metrics["validation"]) == "all"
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
    does = measure.performance(figure, metrics["intervals"]["level"])
    beside = measure.amount(baseline["value"])
    difference = metrics["fusion_minus"][BASELINE]
    doubt = ", which is no clear difference" if measure.verdict(difference) == "unclear" else ""
    claim = f"the model {does}, against {beside} for {_baseline_meaning(metrics)}{doubt}"
    if metrics["validation"].get("tuned_on_tested_rows"):
        return f"On the rows that its recipe was tuned on, {claim}; so the figures flatter it."
    return hedged(claim, apart_of(metrics["validation"]))


def _headline(metrics: Mapping[str, Any]) -> tuple[str, MetricFormat]:
    return next(iter(formats_of(metrics).items()))


def _baseline_meaning(metrics: Mapping[str, Any]) -> str:
    return f"always guessing the {'mean' if metrics['task'] == 'regression' else 'commonest class'}"
