"""What `check` returns."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.checking import telling
from nadakata.checking.finding import SEVERITIES, Finding
from nadakata.checking.survey import Survey
from nadakata.io.results.tables import write_table

_ABOUT = ["severity", "kind", "message", "advice"]


class Checkup:
    """The findings, worst first. Printed, it is the account that the command gives."""

    def __init__(self, survey: Survey, findings: Iterable[Finding]) -> None:
        self._survey = survey
        self._found = sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))

    @property
    def ok(self) -> bool:
        """Whether there is no error: no row would fail, and `train` would not refuse the labels."""
        return not self.summary["errors"]

    @cached_property
    def findings(self) -> pd.DataFrame:
        """A row for each finding. `rows` lists those concerned by their numbers in the sheet."""
        place = self._survey.manifest.place
        records = [
            [
                *_about(one),
                len(one.details),
                [place(row).number or place(row).source for row in one.details.index],
            ]
            for one in self._found
        ]
        return pd.DataFrame(records, columns=[*_ABOUT, "count", "rows"])

    @cached_property
    def rows(self) -> pd.DataFrame:
        """A row for each finding and each row that it concerns, or one for a finding on the whole sheet."""
        manifest, records = self._survey.manifest, []
        files = manifest.files if any(len(one.details) for one in self._found) else []
        for one in self._found:
            for row, detail in zip(one.details.index, one.details, strict=True):
                source, unit, number, worksheet = manifest.place(row)
                sheet = f"{source}, worksheet '{worksheet}'" if worksheet else source
                where = (sheet if unit else "") or None, number, files[row]
                records.append((one.severity, one.kind, *where, detail or None, one.message, one.advice))
            if not len(one.details):
                records.append((one.severity, one.kind, None, None, None, None, one.message, one.advice))
        columns = ["severity", "kind", "sheet", "row", "file", "detail", "message", "advice"]
        return pd.DataFrame(records, columns=columns, dtype=object).astype({"row": "Int64"})

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`hours`, `classes` and `speakers` count only the rows that do not fail."""
        survey, severities = self._survey, [finding.severity for finding in self._found]
        labels = survey.labelled.label
        return {
            "rows": len(survey.rows),
            "failed": len(survey.rows) - len(survey.read),
            "unlabelled": len(survey.read) - len(labels),
            "with_audio": len(survey.heard),
            "sampled": int(survey.heard.sampled.sum()),
            "hours": float(survey.heard.seconds.sum()) / 3600,
            "speakers": survey.read.speaker.nunique(),
            "task": survey.target and survey.target.name,
            "classes": labels.value_counts().to_dict() if survey.target and survey.target.classes else None,
            **{f"{severity}s": severities.count(severity) for severity in SEVERITIES},
        }

    @cached_property
    def account(self) -> telling.Account:
        return telling.account(self._survey, self._found, self.summary)

    def save(self, file: str | Path) -> None:
        """Write `rows` as .csv, .jsonl, .parquet or .xlsx."""
        write_table(self.rows, file)

    def __repr__(self) -> str:
        return str(self.account)

    def _repr_html_(self) -> str:
        from nadakata.report.page import render

        return "".join(render("check.html", account=self.account))


def _about(finding: Finding) -> list[str]:
    return [getattr(finding, name) for name in _ABOUT]
