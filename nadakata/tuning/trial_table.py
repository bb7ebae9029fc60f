"""trials.csv."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from nadakata.tuning.attempt import FOLDS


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


def _column(values: list[Any]) -> Any:
    kinds = {type(value) for value in values} - {type(None)}
    return pd.array(values, dtype="Int64" if kinds == {int} else float if kinds == {float} else object)
