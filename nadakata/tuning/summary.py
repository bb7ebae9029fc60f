"""The figures that the report of `tune` tells of."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from nadakata.evaluation.metrics import BASELINE, Judge
from nadakata.training.corpus import Corpus
from nadakata.training.dataset import Dataset
from nadakata.training.validation import Outcome

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def count_trials(trials: Sequence[FrozenTrial]) -> dict[str, int]:
    counts = Counter(trial.state for trial in trials)
    return {name: counts[state] for name, state in _STATES.items()}


def count_rows(corpus: Corpus, places: np.ndarray) -> dict[str, int]:
    return {"rows": len(places), "speakers": len({corpus.rows[place].speaker for place in places} - {None})}


def compare_unseen(data: Dataset, tuned: Outcome, untuned: np.ndarray, seed: int) -> Mapping[str, Any]:
    """Both recipes on the rows that `data` tests, with the paired difference."""
    classes, tested = data.target.classes, data.tested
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
