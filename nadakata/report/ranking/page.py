"""The report of `rank`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from nadakata.report.page import Report, records, report
from nadakata.report.ranking.plots import feature_label, ranking_plots
from nadakata.report.wording import MetricFormat, formats_for

if TYPE_CHECKING:
    from nadakata.ranking.findings import Findings

_MOST_FEATURES, _MOST_GROUPS, _MOST_MEMBERS = 25, 12, 12
_NAMED_IN_FINDING = 3


def ranking_page(findings: "Findings", account: Mapping[str, Any], method: Mapping[str, float]) -> Report:
    """The page of a ranking.

    `account` tells of the rows, the validation and the effort, and holds the notes. `method` has the
    constants that the page quotes.
    """
    measure, sizes = _measure(findings, account), findings.groups.set_index("group")["size"]
    features, groups = findings.features.head(_MOST_FEATURES), findings.groups.head(_MOST_GROUPS)
    groups = groups.assign(label=_group_labels(groups, findings.features))
    share = MetricFormat("Importance", "", decimals=1 if findings.groups["importance"].max() > 0.1 else 2)
    members = findings.features.groupby("group", sort=False)["feature"]
    return report(
        "ranking.html",
        finding=finding(findings, account),
        findings=findings,
        account=account,
        measure=measure,
        share=share,
        method=method,
        plots=ranking_plots(findings, features, groups, measure, share),
        features=[
            row | {"label": feature_label(row), "group_size": sizes[row["group"]]}
            for row in records(features)
        ],
        groups=[
            row | {"members": members.get_group(row["group"])[:_MOST_MEMBERS]} for row in records(groups)
        ],
        sets=records(findings.sets),
        enough=_enough(findings, measure),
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
        feature_label(feature) + (f" (group of {size:,})" if size > 1 else "")
        for feature, size in zip(named, groups["size"], strict=True)
    ]


def _measure(findings: "Findings", account: Mapping[str, Any]) -> MetricFormat:
    return formats_for(account["task"], [{"rmse": findings.scores["all"]}])[findings.metric]


def _enough(findings: "Findings", measure: MetricFormat) -> dict[str, Any] | None:
    """The first point of the curve that has nine tenths of what all features gain over guessing."""
    best, guessing = findings.scores["all"], findings.scores["guessing"]
    ends = [best[end] if best[end] is not None else best["value"] for end in ("low", "high")]
    if min(ends) <= guessing if measure.higher_is_better else max(ends) >= guessing:
        return None
    gains = (findings.curve["score"] - guessing) / (best["value"] - guessing)
    return records(findings.curve[gains >= 0.9])[0]
