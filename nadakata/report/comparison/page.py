"""The report of `compare`, from comparison.json alone."""

from collections.abc import Mapping
from math import isclose
from typing import Any

from nadakata.report.comparison.plots import comparison_plots
from nadakata.report.page import Report, report
from nadakata.report.wording import MetricFormat, formats_for, hedged

Figures = Mapping[str, Any]

KINDS = {
    "words": "the words",
    "voice": "the voice",
    "layers": "a speech model's layers",
    "both": "words and voice together",
}
_MOST_NAMED = 3


def comparison_page(figures: Figures) -> Report:
    measures = measures_in(figures)
    headline = measures[figures["metric"]]
    return report(
        "comparison.html",
        figures=figures,
        main=figures["validations"][figures["main"]],
        finding=finding(figures),
        sources_finding=sources_finding(figures),
        kinds=KINDS,
        measures={key: measures[key] for key in list(measures)[:3]},
        headline=headline,
        plots=comparison_plots(figures, measures, KINDS),
    )


def measures_in(figures: Figures) -> dict[str, MetricFormat]:
    results = [result for scheme in figures["validations"].values() for result in scheme["results"].values()]
    return formats_for(figures["task"], results)


def finding(figures: Figures) -> str:
    """Which recipe did best and whether that is clear, in one sentence."""
    scheme, key = figures["validations"][figures["main"]], figures["metric"]
    if not scheme["results"]:
        return f"No recipe could be trained and tested under {figures['main']} validation."
    measure = measures_in(figures)[key]
    (best, result), *others = scheme["results"].items()
    does = measure.performance(result[key], scheme["intervals"]["level"])
    close = [f"“{name}”" for name, other in others if measure.verdict(other["minus_best"]) != "worse"]
    tied = [f"“{name}”" for name, other in others if _tie(other[key], result[key])]
    count = len(others) + 1
    if not others:
        claim = f"“{best}” {does}"
    elif tied:
        rivals = _listed(tied, "and") if len(tied) < _MOST_NAMED else f"{len(tied)} of the others"
        claim = f"“{best}” ties with {rivals} for the best figure of {count} recipes: it {does}"
    elif not close:
        claim = f"“{best}” is clearly the best of {count} recipes: it {does}"
    else:
        rivals = _listed(close) if len(close) < _MOST_NAMED else f"{len(close)} of the others"
        claim = f"“{best}” does best of {count} recipes, but not clearly better than {rivals}: it {does}"
    if measure.verdict(scheme["best_minus_baseline"]) in ("unclear", "worse"):
        claim += ", which does not clearly beat always giving the same answer"
    if figures["recipes"][best]["tuned_on_tested_rows"]:
        return f"{claim}; but it was tuned on these rows, so its figure flatters it."
    return hedged(claim, figures["apart"])


def sources_finding(figures: Figures) -> str | None:
    """Whether words, voice or both did better. None unless two of those were tried."""
    if len(sources := figures["sources"]) < 2:
        return None
    measure = measures_in(figures)[figures["metric"]]
    best, *others = sources
    tied = [kind for kind in others if _tie(sources[kind]["figure"], sources[best]["figure"])]
    others = [kind for kind in others if kind not in tied]
    clear = [KINDS[kind] for kind in others if measure.verdict(sources[kind]["minus_best"]) == "worse"]
    close = [KINDS[kind] for kind in others if KINDS[kind] not in clear]
    parts = [f": clearly better than {_listed(clear)}"] if clear else []
    parts += [f", but not clearly better than {_listed(close)}"] if close else []
    claim, tie = ("does best", "ties") if best == "voice" else ("do best", "tie")
    if tied:
        claim = f"{tie} with {_listed([KINDS[kind] for kind in tied], 'and')}"
    return f"{KINDS[best].capitalize()} {claim}{''.join(parts)}."


def _tie(one: Figures, other: Figures) -> bool:
    return isclose(one["value"], other["value"])


def _listed(names: list[str], word: str = "or") -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
