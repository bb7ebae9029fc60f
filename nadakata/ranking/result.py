"""What `rank` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.heads.selection import columns, forests
from nadakata.io.result_folder import result_folder, write_json
from nadakata.io.results.tables import write_table
from nadakata.ranking import correlated, importance, study
from nadakata.ranking.findings import Findings
from nadakata.report import page
from nadakata.report.ranking import finding, ranking_page
from nadakata.training.corpus import FAILED

FORMAT_VERSION = 1
TABLES = {name: f"{name}.csv" for name in ("features", "groups", "sets", "curve")}
_SUMMARY = "summary.json"
FILES = (*TABLES.values(), FAILED, _SUMMARY)
_MOST_NAMED = 10
# What the report quotes of the method.
_METHOD = {
    "min_leaf": forests.MIN_LEAF,
    "most_draws": forests.MOST_DRAWS,
    "together_from": correlated.TOGETHER_FROM,
    "percentile": importance.LINE_PERCENTILE,
    "enough_donors": study.ENOUGH_DONORS,
    "kept_of_every_set": columns.KEPT_OF_EVERY_SET,
}


def left_out_lines(left_out: Mapping[str, str]) -> list[str]:
    """A sentence on each feature that was left out. Of many, the last, which are the user's own columns."""
    lines = [f"Left out: '{name}' {reason}." for name, reason in left_out.items()]
    more = len(lines) - _MOST_NAMED
    return lines if more <= 0 else [*lines[-_MOST_NAMED:], f"{more} more were left out."]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The result of `rank`: its tables as DataFrames. `failed` holds the rows with an `error`."""

    _findings: Findings
    _account: dict[str, Any]
    failed: pd.DataFrame

    @property
    def features(self) -> pd.DataFrame:
        """A row for each feature, the most important first."""
        return self._findings.features

    @property
    def groups(self) -> pd.DataFrame:
        """A row for each group of correlated features, the most important first."""
        return self._findings.groups

    @property
    def sets(self) -> pd.DataFrame:
        """How well each set does alone, and what is lost without it."""
        return self._findings.sets

    @property
    def curve(self) -> pd.DataFrame:
        """The score against the number of features that are kept."""
        return self._findings.curve

    @property
    def line(self) -> float:
        """The importance that shuffled labels reach. Nothing below it is claimed."""
        return self._findings.line

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        figures = {name: getattr(self._findings, name) for name in ("line", "metric", "scores", "intervals")}
        sentence = finding(self._findings, self._account)
        return {"format_version": FORMAT_VERSION, "finding": sentence, **figures, **self._account}

    @cached_property
    def report(self) -> page.Report:
        """The page that report.html holds."""
        return ranking_page(self._findings, self._account, _METHOD)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write all the files at one instant. Other files in `folder` are left alone."""
        with result_folder(folder, "rank", FILES, overwrite=overwrite) as draft:
            for name, file in TABLES.items():
                write_table(getattr(self, name), draft / file)
            if len(self.failed):
                write_table(self.failed, draft / FAILED)
            write_json(draft / _SUMMARY, self.summary)
            self.report.write(draft)

    def __repr__(self) -> str:
        return f"<Ranking: {self.summary['finding']}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()
