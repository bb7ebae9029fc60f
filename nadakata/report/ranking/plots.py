"""The plots of the ranking report."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from nadakata.report.page import records
from nadakata.report.plots import Axis, Line, Plot, Reference, Row, chart, dots
from nadakata.report.wording import MetricFormat

if TYPE_CHECKING:
    from nadakata.ranking.findings import Findings

_MOST_IMPURE = 12


def ranking_plots(
    findings: "Findings",
    features: pd.DataFrame,
    groups: pd.DataFrame,
    measure: MetricFormat,
    share: MetricFormat,
) -> dict[str, Plot]:
    """`features` and `groups` are those that the page shows, and `share` writes an importance."""
    axis = Axis(
        "Importance: error added by permuting, as a share of guessing's error",
        "%",
        include=(0,),
        decimals=share.decimals,
    )
    line = Reference(findings.line, "Shuffled labels: nothing below this is claimed")
    return {
        "groups": dots("Groups", _rows(groups, groups["label"]), axis, reference=line),
        "features": dots(
            "Features", _rows(features, map(feature_label, records(features))), axis, reference=line
        ),
        "impurity": _impurity(findings, share),
        **_set_plots(findings, measure),
    }


def feature_label(feature: Mapping[str, Any]) -> str:
    """An n-gram may stand in several sets, so its own is named."""
    is_term = feature["feature"].startswith(f"{feature['set']}:")
    return f"{feature['meaning']} ({feature['set']})" if is_term else str(feature["meaning"])


def _rows(table: pd.DataFrame, labels: Iterable[str]) -> list[Row]:
    return [
        Row(label, row["importance"], row["low"], row["high"], tone="accent" if row["claimed"] else "soft")
        for label, row in zip(labels, records(table), strict=True)
    ]


def _impurity(findings: "Findings", share: MetricFormat) -> Plot:
    """In the paper's order, so that what only impurity favours shows."""
    top = findings.features.nlargest(_MOST_IMPURE, "gini")
    rows = [
        Row(
            feature_label(row),
            row["gini"],
            second=row["importance"],
            tone="accent" if row["claimed"] else "soft",
        )
        for row in records(top)
    ]
    legend = "Impurity decrease on training rows", "Permutation importance on held-out rows"
    axis = Axis("Share, with impurity's figure on the right", "%", include=(0,), decimals=share.decimals)
    return dots("Impurity", rows, axis, legend=legend)


def _set_plots(findings: "Findings", measure: MetricFormat) -> dict[str, Plot]:
    sets, curve = records(findings.sets), findings.curve
    guessing = Reference(findings.scores["guessing"], "Guessing")
    alone = [Row(row["set"], row["alone"], row["alone_low"], row["alone_high"]) for row in sets]
    lost = [Row(row["set"], row["lost"], row["lost_low"], row["lost_high"]) for row in sets]
    loss = Axis(
        f"{measure.name} lost" if measure.higher_is_better else f"{measure.name} gained",
        measure.difference_unit,
        decimals=measure.decimals,
    )
    kept, score, low, high = (curve[key].tolist() for key in ("features", "score", "score_low", "score_high"))
    scores = Line("", kept, score, low, high)
    together = Row.of("all features", findings.scores["all"], tone="accent")
    return {
        "alone": dots("Each set alone", [together, *alone], measure.axis, reference=guessing),
        "lost": dots("Lost without each set", lost, loss, reference=Reference(0, "No loss")),
        "curve": chart(
            "Features kept", [scores], Axis("Features kept", log=True), measure.axis, reference=guessing
        ),
    }
