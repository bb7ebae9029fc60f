"""Which settings mattered in a study."""

import warnings

import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from nadakata.tuning.coordinator import best_first

FEWEST_TRIALS = 12


def importances(trials: list[FrozenTrial], *, maximize: bool) -> dict[str, float]:
    """Shares that sum to 1, largest first: how far the best quarter of the trials crowd in each setting.

    Optuna leaves pruned trials out, and with them most of what is known of poor settings. Here they count
    as the worst. Empty with too few trials, or when all did equally well.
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
