"""What `tune` gives back, and the files that hold it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.io.result_folder import result_folder
from nadakata.io.results.tables import write_table
from nadakata.model.folder import FILES as MODEL_FILES
from nadakata.model.model import Model
from nadakata.recipes.files import recipe_text
from nadakata.recipes.recipe import Recipe
from nadakata.report import page, tuning

MODEL, BEST, TRIALS = "model", "best.toml", "trials.csv"
FILES = (BEST, TRIALS, *(f"{MODEL}/{name}" for name in MODEL_FILES))


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """`trials` is the content of trials.csv, `best` that of best.toml, and `summary` what the report says."""

    model: Model
    best: Recipe
    trials: pd.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<nadakata.Tuning: {self.finding}>"

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    @property
    def finding(self) -> str:
        return tuning.finding(self.summary)

    @property
    def caveat(self) -> str:
        return tuning.caveat(self.summary)

    @cached_property
    def report(self) -> page.Report:
        return tuning.tuning_page(self.summary, page.records(self.trials))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write all but the study, at one instant."""
        with result_folder(folder, "tune", FILES, overwrite=overwrite) as draft:
            self.model.save(draft / MODEL)
            (draft / BEST).write_text(recipe_text(self.best), encoding="utf-8")
            write_table(self.trials, draft / TRIALS)
            self.report.write(draft)
