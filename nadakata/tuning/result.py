"""What `tune` gives back: its files, the table of trials and the figures of its report."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from optuna.trial import FrozenTrial, TrialState, create_trial

from nadakata.evaluation.metrics import BASELINE, Evaluator
from nadakata.io.result_folder import result_folder
from nadakata.io.results.tables import write_table
from nadakata.model.folder import FILES as MODEL_FILES
from nadakata.model.model import Model
from nadakata.recipes.files import recipe_text
from nadakata.recipes.recipe import Recipe
from nadakata.report import page, tuning
from nadakata.training.corpus import Corpus
from nadakata.training.dataset import Dataset
from nadakata.training.validation import TrainingResult
from nadakata.tuning.coordinator import best_first
from nadakata.tuning.trial import FOLDS

MODEL, BEST, TRIALS = "model", "best.toml", "trials.csv"
FILES = (BEST, TRIALS, *(f"{MODEL}/{name}" for name in MODEL_FILES))
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
FEWEST_TRIALS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`: `trials` is trials.csv, `best` best.toml, and `summary` what the report says."""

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
        """Whether tuning helped, in a sentence."""
        return tuning.finding(self.summary)

    @property
    def caveat(self) -> str:
        """The warning that the search's own best figure flatters."""
        return tuning.caveat(self.summary)

    @cached_property
    def report(self) -> page.Report:
        """The page that report.html holds."""
        return tuning.tuning_page(self.summary, page.records(self.trials))

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write all but the study, at one instant."""
        with result_folder(folder, "tune", FILES, overwrite=overwrite) as draft:
            self.model.save(draft / MODEL)
            (draft / BEST).write_text(recipe_text(self.best), encoding="utf-8")
            write_table(self.trials, draft / TRIALS)
            self.report.write(draft)


def count_trials(trials: Sequence[FrozenTrial]) -> dict[str, int]:
    """How many trials are complete, pruned and failed."""
    counts = Counter(trial.state for trial in trials)
    return {name: counts[state] for name, state in _STATES.items()}


def count_rows(corpus: Corpus, indices: np.ndarray) -> dict[str, int]:
    """The numbers of rows and of named speakers at these `indices` of the corpus."""
    return {"rows": len(indices), "speakers": len({corpus.rows[index].speaker for index in indices} - {None})}


def compare_unseen(data: Dataset, tuned: TrainingResult, untuned: np.ndarray, seed: int) -> Mapping[str, Any]:
    """Both recipes on the rows that `data` tests, with the paired difference."""
    classes, tested = data.target.classes, data.tested
    evaluator = Evaluator(data.targets[tested], data.groups[tested], classes=classes, seed=seed)
    one, other = map(data.target.for_metrics, (tuned.scores.decisive[0], untuned))
    systems = {
        "tuned": evaluator.figures(one),
        "untuned": evaluator.figures(other),
        BASELINE: tuned.figures["systems"][BASELINE],
    }
    return {
        # These are the scores that decide, whose calibration is not that of the probabilities.
        "systems": {
            name: {key: value for key, value in figures.items() if "calibration" not in key}
            for name, figures in systems.items()
        },
        "difference": evaluator.difference(one, other),
        "intervals": evaluator.intervals,
    }


def importances(trials: list[FrozenTrial], *, maximize: bool) -> dict[str, float]:
    """Each setting's importance by PED-ANOVA: how far the best quarter of the trials crowd in it.

    The shares sum to 1, and the largest is first. Optuna leaves pruned trials out, and with them most of what
    is known of poor settings. Here they count as the worst. Empty with too few trials, or when all did
    equally well.
    """
    complete = best_first(trials, maximize=maximize)
    pruned = [trial for trial in trials if trial.state == TrialState.PRUNED]
    ranked = complete + sorted(pruned, key=lambda trial: -len(trial.intermediate_values))
    if len(ranked) < FEWEST_TRIALS or (not pruned and complete[0].value == complete[-1].value):
        return {}
    # It loads scikit-learn, which would hold up the start of the workers.
    from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
    study.add_trials(
        create_trial(params=trial.params, distributions=trial.distributions, value=rank)
        for rank, trial in enumerate(ranked)
    )
    evaluator = PedAnovaImportanceEvaluator(target_quantile=min(0.25, len(complete) / len(ranked)))
    with warnings.catch_warnings(action="ignore"):
        return {key: float(share) for key, share in get_param_importances(study, evaluator=evaluator).items()}


def trial_table(trials: Sequence[FrozenTrial], keys: Sequence[str]) -> pd.DataFrame:
    """The content of trials.csv. Only a complete trial has a `value`, since a few folds' would mislead."""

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


def _column(values: list[Any]) -> Any:
    kinds = {type(value) for value in values} - {type(None)}
    return pd.array(values, dtype="Int64" if kinds == {int} else float if kinds == {float} else object)
