"""What `evaluate` returns, and the folder that it writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.io.result_folder import result_folder, write_json
from nadakata.io.results.tables import write_table
from nadakata.model.folder import METRICS, PREDICTIONS
from nadakata.report.evaluation import evaluation_page, finding
from nadakata.workflows.tables import index_as_columns

FILES = METRICS, PREDICTIONS


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How well a model did on labelled rows: the content of metrics.json and of predictions.csv."""

    metrics: dict[str, Any]
    predictions: pd.DataFrame

    @property
    def finding(self) -> str:
        """The report's first sentence."""
        return finding(self.metrics)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write metrics.json, predictions.csv and the report at one instant. Other files are left alone."""
        with result_folder(folder, "evaluate", FILES, overwrite=overwrite) as draft:
            write_json(draft / METRICS, self.metrics)
            write_table(index_as_columns(self.predictions), draft / PREDICTIONS)
            evaluation_page(self.metrics).write(draft)

    def __repr__(self) -> str:
        return f"<nadakata.Evaluation: {self.finding}>"

    def _repr_html_(self) -> str:
        return evaluation_page(self.metrics)._repr_html_()
