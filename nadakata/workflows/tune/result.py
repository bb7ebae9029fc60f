"""What `tune` gives back, and the files that hold it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from nadakata.evaluation.metrics import BASELINE, Judge
from nadakata.io.atomic import atomic_folder, check_result_folder
from nadakata.io.results.tables import write_table
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.definition.writing import recipe_text
from nadakata.recipes.fitting.dataset import Dataset
from nadakata.recipes.fitting.validation import Outcome
from nadakata.report import page, tuning
from nadakata.tuning.attempt import FOLDS
from nadakata.workflows.corpus import Corpus
from nadakata.workflows.model import Model

MODEL = "model"
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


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
        cells = self.trials.astype(object).where(self.trials.notna(), None)
        return tuning.tuning_page(self.summary, cells.to_dict("records"))  # type: ignore[arg-type]

    def save(self, folder: str | Path) -> None:
        """Write all but the study, at one instant."""
        check_result_folder(folder, "tune")
        check_result_folder(Path(folder, MODEL), "train")
        earlier = [
            *page.earlier_files(folder),
            *(f"{MODEL}/{name}" for name in page.earlier_files(Path(folder, MODEL))),
        ]
        with atomic_folder(folder, replaces=earlier) as draft:
            self.model.save(draft / MODEL)
            (draft / "best.toml").write_text(recipe_text(self.best), encoding="utf-8")
            write_table(self.trials, draft / "trials.csv")
            self.report.write(draft)


def trial_table(trials: Sequence[FrozenTrial], keys: Sequence[str]) -> pd.DataFrame:
    """Only a complete trial has a `value`. That of a few folds would pass for one."""

    def when_pruned(trial: FrozenTrial) -> float | None:
        folds = trial.user_attrs["curves"].get(FOLDS) if trial.state == TrialState.PRUNED else None
        return folds[-1] if folds else None

    return pd.DataFrame(
        {
            "number": [trial.number for trial in trials],
            "state": [trial.state.name for trial in trials],
            "value": np.array(
                [trial.value if trial.state == TrialState.COMPLETE else None for trial in trials], float
            ),
            **{key: _column([trial.params.get(key) for trial in trials]) for key in keys},
            "value_when_pruned": np.array([when_pruned(trial) for trial in trials], float),
            "seconds": [trial.user_attrs["seconds"] for trial in trials],
            "error": [
                trial.user_attrs.get("error") if trial.state == TrialState.FAIL else None for trial in trials
            ],
        }
    )


def count_trials(trials: Sequence[FrozenTrial]) -> dict[str, int]:
    counts = Counter(trial.state for trial in trials)
    return {name: counts[state] for name, state in _STATES.items()}


def count_rows(corpus: Corpus, places: np.ndarray) -> dict[str, int]:
    return {"rows": len(places), "speakers": len({corpus.rows[place].speaker for place in places} - {None})}


def compare_unseen(data: Dataset, tuned: Outcome, untuned: np.ndarray, seed: int) -> Mapping[str, Any]:
    """Both recipes on the rows that `data` tests, with the paired difference."""
    classes, tested = data.task.classes, data.tested
    judge = Judge(data.targets[tested], data.groups[tested], classes=classes, seed=seed)
    one, other = (scores if classes else scores[:, 0] for scores in (tuned.scores.decisive[0], untuned))
    systems = {
        "tuned": judge.figures(one),
        "untuned": judge.figures(other),
        BASELINE: tuned.figures["systems"][BASELINE],
    }
    return {
        # These are the scores that decide, whose calibration is not that of the probabilities.
        "systems": {
            name: {key: value for key, value in figures.items() if "calibration" not in key}
            for name, figures in systems.items()
        },
        "difference": judge.difference(one, other),
        "intervals": judge.intervals,
    }


def _column(values: list[Any]) -> Any:
    kinds = {type(value) for value in values} - {type(None)}
    return pd.array(values, dtype="Int64" if kinds == {int} else float if kinds == {float} else object)
