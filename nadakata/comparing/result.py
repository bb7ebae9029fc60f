"""What `compare` found: its figures, the tables that are views of them, and its report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.io.result_folder import result_folder, write_json
from nadakata.io.results.tables import write_table
from nadakata.report.comparison import comparison_page, finding
from nadakata.report.page import Report
from nadakata.training.corpus import FAILED

FIGURES = "comparison.json"
TABLES = {name: f"{name}.csv" for name in ("results", "validations", "confusion", "curves", "predictions")}
TABLES["failed"] = FAILED
FILES = (*TABLES.values(), FIGURES)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare`. `figures` is comparison.json, and each table the CSV file of its name.

    `failed` holds the rows with an `error`.
    """

    figures: dict[str, Any]
    predictions: pd.DataFrame
    failed: pd.DataFrame

    def __repr__(self) -> str:
        return f"<nadakata.Comparison: {finding(self.figures)}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    @cached_property
    def report(self) -> Report:
        """The page that report.html holds."""
        return comparison_page(self.figures)

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each recipe and scheme. In each scheme the best is first, and failures are last."""
        recipes, lines = self.figures["recipes"], []
        keys = dict.fromkeys(key for recipe in recipes.values() for key in recipe["settings"])
        for validation, scheme in self.figures["validations"].items():
            for name in (*scheme["results"], *scheme["errors"]):
                varied = {"base": recipes[name]["base"], **keys, **recipes[name]["settings"]} if keys else {}
                line = {"recipe": name, **varied, "validation": validation}
                lines.append(line | self._cells(name, validation) | {"error": scheme["errors"].get(name)})
        return pd.DataFrame(lines)

    @cached_property
    def validations(self) -> pd.DataFrame:
        """The heat maps: a row for each measure and recipe, and a column for each scheme."""
        positive = self.figures["positive"]
        measures = ["uar", "macro_f1", "accuracy"] if self.figures["classes"] else ["rmse", "mae", "r2"]
        measures += [f"f1_{positive}"] if positive else []
        table = self.results.melt(["recipe", "validation"], measures, var_name="measure")
        table = table.pivot(index=["measure", "recipe"], columns="validation", values="value")
        order = pd.MultiIndex.from_product([measures, list(self.figures["recipes"])], names=table.index.names)
        return table.loc[order, list(self.figures["validations"])].rename_axis(columns=None).reset_index()

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """A row for each cell of every confusion matrix. `share` is of the rows with that label."""
        classes = self.figures["classes"] or ()
        cells = [
            (name, validation, label, predicted, count, count / sum(counts) if any(counts) else None)
            for validation, scheme in self.figures["validations"].items()
            for name, result in scheme["results"].items()
            for label, counts in zip(classes, result.get("confusion", ()), strict=True)
            for predicted, count in zip(classes, counts, strict=True)
        ]
        return pd.DataFrame(cells, columns=["recipe", "validation", "label", "predicted", "rows", "share"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each network's epochs."""
        return pd.DataFrame(
            {"recipe": name, "network": part, **epoch}
            for name, recipe in self.figures["recipes"].items()
            for part, history in recipe["curves"].items()
            for epoch in history
        )

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write all the files at one instant. Other files in `folder` are left alone."""
        with result_folder(folder, "compare", FILES, overwrite=overwrite) as draft:
            for name, file in TABLES.items():
                if len(table := getattr(self, name)):
                    write_table(table, draft / file)
            write_json(draft / FIGURES, self.figures)
            self.report.write(draft)

    def _cells(self, name: str, validation: str) -> dict[str, Any]:
        """A recipe's cells in results.csv. A recipe that failed has the same columns, empty."""
        figures, key = self.figures, self.figures["metric"]
        result = figures["validations"][validation]["results"].get(name, {})
        mixed = figures["ignoring_speakers"].get(name, {}) if validation == figures["main"] else {}
        cells = {"rows": result.get("rows"), **dict(_spread(key, result.get(key)))}
        for measure in ("macro_f1", "accuracy", "auc") if figures["classes"] else ("mae", "r2", "ccc"):
            cells[measure] = _value(result, measure)
        if result:
            # The core paper's MSE is that of the predicted class as 0 or 1.
            cells["mse"] = 1 - cells["accuracy"] if figures["classes"] else cells["rmse"] ** 2
        cells.setdefault("mse", None)
        cells |= _spread("difference", result.get("minus_best"))
        for label in figures["classes"] or ():
            own = result.get("classes", {}).get(label, {})
            cells |= {f"{measure}_{label}": _value(own, measure) for measure in ("precision", "recall", "f1")}
        if figures["ignoring_speakers"]:
            cells[f"{key}_ignoring_speakers"] = _value(mixed, "figure")
            cells |= _spread("flattery", mixed.get("gain"))
        return cells | {
            "seconds": result.get("seconds"),
            "warnings": " ".join(result.get("warnings", ())) or None,
        }


def _value(figures: Mapping[str, Any], key: str) -> float | None:
    return figures[key]["value"] if key in figures else None


def _spread(name: str, figure: Mapping[str, Any] | None) -> Iterator[tuple[str, float | None]]:
    for column, key in ((name, "value"), (f"{name}_low", "low"), (f"{name}_high", "high")):
        yield column, figure[key] if figure else None
