"""The report of `rank` and its plots."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from nadakata.report.page import Report, records, report
from nadakata.report.plots import Estimate, LineSeries, Plot, PlotAxis, ReferenceLine, chart, dots
from nadakata.report.wording import MetricFormat, formats_for

if TYPE_CHECKING:
    from nadakata.ranking.findings import Findings

_MOST_FEATURES, _MOST_GROUPS, _MOST_MEMBERS = 25, 12, 12
_NAMED_IN_FINDING = 3

_MOST_IMPURE = 12


def ranking_page(findings: "Findings", account: Mapping[str, Any], method: Mapping[str, float]) -> Report:
    """The page of a ranking.

    `account` tells of the rows, the validation and the effort, and holds the notes. `method` has the
    constants that the page quotes.
    """
    metric, sizes = _metric(findings, account), findings.groups.set_index("group")["size"]
    features, groups = findings.features.head(_MOST_FEATURES), findings.groups.head(_MOST_GROUPS)
    groups = groups.assign(label=_group_labels(groups, findings.features))
    share = MetricFormat("Importance", "", decimals=1 if findings.groups["importance"].max() > 0.1 else 2)
    members = findings.features.groupby("group", sort=False)["feature"]
    return report(
        "ranking.html",
        finding=finding(findings, account),
        findings=findings,
        account=account,
        measure=metric,
        share=share,
        method=method,
        plots=_plots(findings, features, groups, metric, share),
        features=[
            row | {"label": _feature_label(row), "group_size": sizes[row["group"]]}
            for row in records(features)
        ],
        groups=[
            row | {"members": members.get_group(row["group"])[:_MOST_MEMBERS]} for row in records(groups)
        ],
        sets=records(findings.sets),
        enough=_enough(findings, metric),
    )


def finding(findings: "Findings", account: Mapping[str, Any]) -> str:
    """What matters most, in one plain sentence."""
    validation = account["validation"]
    where = "On speakers that the forest never heard" if validation["speakers_apart"] else "On held-out rows"
    claimed = findings.groups.query("claimed")["group"].head(_NAMED_IN_FINDING)
    if not len(claimed):
        claimed = findings.features.query("claimed")["feature"].head(_NAMED_IN_FINDING)
    names = findings.features.set_index("feature")["meaning"][claimed].tolist()
    if not names:
        return f"{where}, no feature matters more than the best does when the labels are shuffled."
    if len(names) == 1:
        alone = findings.groups["size"][findings.groups["claimed"]].sum() <= 1
        kin = "" if alone else ", with the features that go with it,"
        return f"{where}, only {names[0]}{kin} is shown to matter more than chance."
    return f"{where}, what matters most is {', then '.join(names)}."


def _group_labels(groups: pd.DataFrame, features: pd.DataFrame) -> list[str]:
    """Each group in words. Only a group of one, which has the same importance, has its feature's name."""
    named = records(features.set_index("feature").loc[groups["group"].tolist()].reset_index())
    return [
        _feature_label(feature) + (f" (group of {size:,})" if size > 1 else "")
        for feature, size in zip(named, groups["size"], strict=True)
    ]


def _metric(findings: "Findings", account: Mapping[str, Any]) -> MetricFormat:
    return formats_for(account["task"], [{"rmse": findings.scores["all"]}])[findings.metric]


def _enough(findings: "Findings", metric: MetricFormat) -> dict[str, Any] | None:
    """The first point of the curve that has nine tenths of what all features gain over guessing."""
    best, guessing = findings.scores["all"], findings.scores["guessing"]
    ends = [best[end] if best[end] is not None else best["value"] for end in ("low", "high")]
    if min(ends) <= guessing if metric.higher_is_better else max(ends) >= guessing:
        return None
    gains = (findings.curve["score"] - guessing) / (best["value"] - guessing)
    return records(findings.curve[gains >= 0.9])[0]


def _plots(
    findings: "Findings",
    features: pd.DataFrame,
    groups: pd.DataFrame,
    metric: MetricFormat,
    share: MetricFormat,
) -> dict[str, Plot]:
    """The plots of the `features` and `groups` that the page shows. `share` writes an importance."""
    axis = PlotAxis(
        "Importance: error added by permuting, as a share of guessing's error",
        "%",
        include=(0,),
        decimals=share.decimals,
    )
    line = ReferenceLine(findings.line, "Shuffled labels: nothing below this is claimed")
    return {
        "groups": dots("Groups", _rows(groups, groups["label"]), axis, reference=line),
        "features": dots(
            "Features", _rows(features, map(_feature_label, records(features))), axis, reference=line
        ),
        "impurity": _impurity(findings, share),
        **_set_plots(findings, metric),
    }


def _feature_label(feature: Mapping[str, Any]) -> str:
    """An n-gram may stand in several sets, so its own is named."""
    is_term = feature["feature"].startswith(f"{feature['set']}:")
    return f"{feature['meaning']} ({feature['set']})" if is_term else str(feature["meaning"])


def _rows(table: pd.DataFrame, labels: Iterable[str]) -> list[Estimate]:
    return [
        Estimate(
            label, row["importance"], row["low"], row["high"], tone="accent" if row["claimed"] else "soft"
        )
        for label, row in zip(labels, records(table), strict=True)
    ]


def _impurity(findings: "Findings", share: MetricFormat) -> Plot:
    """In the paper's order, so that what only impurity favours shows."""
    top = findings.features.nlargest(_MOST_IMPURE, "gini")
    rows = [
        Estimate(
            _feature_label(row),
            row["gini"],
            second=row["importance"],
            tone="accent" if row["claimed"] else "soft",
        )
        for row in records(top)
    ]
    legend = "Impurity decrease on training rows", "Permutation importance on held-out rows"
    axis = PlotAxis("Share, with impurity's figure on the right", "%", include=(0,), decimals=share.decimals)
    return dots("Impurity", rows, axis, legend=legend)


def _set_plots(findings: "Findings", metric: MetricFormat) -> dict[str, Plot]:
    sets, curve = records(findings.sets), findings.curve
    guessing = ReferenceLine(findings.scores["guessing"], "Guessing")
    alone = [Estimate(row["set"], row["alone"], row["alone_low"], row["alone_high"]) for row in sets]
    lost = [Estimate(row["set"], row["lost"], row["lost_low"], row["lost_high"]) for row in sets]
    loss = PlotAxis(
        f"{metric.name} lost" if metric.higher_is_better else f"{metric.name} gained",
        metric.difference_unit,
        decimals=metric.decimals,
    )
    kept, score, low, high = (curve[key].tolist() for key in ("features", "score", "score_low", "score_high"))
    scores = LineSeries("", kept, score, low, high)
    together = Estimate.of("all features", findings.scores["all"], tone="accent")
    return {
        "alone": dots("Each set alone", [together, *alone], metric.axis, reference=guessing),
        "lost": dots("Lost without each set", lost, loss, reference=ReferenceLine(0, "No loss")),
        "curve": chart(
            "Features kept", [scores], PlotAxis("Features kept", log=True), metric.axis, reference=guessing
        ),
    }
