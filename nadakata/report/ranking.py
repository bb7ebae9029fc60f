"""The report of `rank`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nadakata.ranking import forests, importance, screening, study, twins
from nadakata.ranking.findings import Findings
from nadakata.report.measures import Measure, measures_for
from nadakata.report.page import Report, report
from nadakata.report.plots import Axis, Line, Plot, Reference, Row, chart, dots

_MOST_FEATURES, _MOST_GROUPS, _MOST_MEMBERS = 25, 12, 12
_NAMED_IN_FINDING = 3
_METHOD = {
    "min_leaf": forests.MIN_LEAF,
    "most_draws": forests.MOST_DRAWS,
    "together_from": twins.TOGETHER_FROM,
    "percentile": importance.LINE_PERCENTILE,
    "enough_donors": study.ENOUGH_DONORS,
    "kept_of_every_set": screening.KEPT_OF_EVERY_SET,
}


def ranking_page(findings: Findings, account: Mapping[str, Any]) -> Report:
    """`account` tells of the rows, the validation and the effort, and holds the notes."""
    measure, labels = _measure(findings, account), _labels(findings)
    features, groups = findings.features.head(_MOST_FEATURES), findings.groups.head(_MOST_GROUPS)
    share = Measure("Importance", "", decimals=1 if findings.groups["importance"].max() > 0.1 else 2)
    axis = Axis(
        "Importance: error added by permuting, as a share of guessing's error",
        "%",
        include=(0,),
        decimals=share.decimals,
    )
    line = Reference(findings.line, "Shuffled labels: nothing below this is claimed")
    shown = [_label(feature) for feature in _records(features)]
    plots = {
        "groups": dots("Groups", _rows(groups, groups["group"].map(labels)), axis, reference=line),
        "features": dots("Features", _rows(features, shown), axis, reference=line),
        "impurity": _impurity(findings),
        **_set_plots(findings, measure),
    }
    members = findings.features.groupby("group", sort=False)["feature"]
    return report(
        "ranking.html",
        finding=finding(findings, account),
        findings=findings,
        account=account,
        measure=measure,
        share=share,
        method=_METHOD,
        plots=plots,
        features=[row | {"label": label} for row, label in zip(_records(features), shown, strict=True)],
        groups=[
            row | {"label": labels[row["group"]], "members": members.get_group(row["group"])[:_MOST_MEMBERS]}
            for row in _records(groups)
        ],
        sets=_records(findings.sets),
        enough=_enough(findings, measure),
    )


def finding(findings: Findings, account: Mapping[str, Any]) -> str:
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


def _label(feature: Mapping[str, Any]) -> str:
    """An n-gram may stand in several sets, so its own is named."""
    is_term = feature["feature"].startswith(f"{feature['set']}:")
    return f"{feature['meaning']} ({feature['set']})" if is_term else str(feature["meaning"])


def _labels(findings: Findings) -> dict[str, str]:
    """Each group in words, by its name."""
    meanings = findings.features.set_index("feature")["meaning"]
    return {
        name: meanings[name] + (f" (+{size - 1})" if size > 1 else "")
        for name, size in zip(findings.groups["group"], findings.groups["size"], strict=True)
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With None for what is not known."""
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return [{str(key): value for key, value in record.items()} for record in records]


def _rows(table: pd.DataFrame, labels: Any) -> list[Row]:
    return [
        Row(label, row["importance"], row["low"], row["high"], tone="accent" if row["claimed"] else "soft")
        for label, row in zip(labels, _records(table), strict=True)
    ]


def _impurity(findings: Findings) -> Plot:
    """In the paper's order, so that what only impurity favours shows."""
    top = findings.features.nlargest(_MOST_GROUPS, "gini")
    rows = [
        Row(_label(row), row["gini"], second=row["importance"], tone="accent" if row["claimed"] else "soft")
        for row in _records(top)
    ]
    legend = "Impurity decrease on training rows", "Permutation importance on held-out rows"
    return dots("Impurity", rows, Axis("Share", "%", include=(0,), decimals=2), legend=legend)


def _measure(findings: Findings, account: Mapping[str, Any]) -> Measure:
    return measures_for(account["task"], [{"rmse": findings.scores["all"]}])[findings.metric]


def _set_plots(findings: Findings, measure: Measure) -> dict[str, Plot]:
    sets, curve = _records(findings.sets), findings.curve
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


def _enough(findings: Findings, measure: Measure) -> dict[str, Any] | None:
    """The first point of the curve that has nine tenths of what all features gain over guessing."""
    best, guessing = findings.scores["all"], findings.scores["guessing"]
    ends = [best[end] if best[end] is not None else best["value"] for end in ("low", "high")]
    if min(ends) <= guessing if measure.higher_is_better else max(ends) >= guessing:
        return None
    gains = (findings.curve["score"] - guessing) / (best["value"] - guessing)
    return _records(findings.curve[gains >= 0.9])[0]
