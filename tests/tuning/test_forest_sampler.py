import itertools
import math
import pickle

import numpy as np
import optuna
import pytest
from optuna.testing import pytest_samplers as contract
from optuna.trial import TrialState
from scipy.spatial.distance import pdist

from nadakata.tuning import ForestSampler


class TestOptunasContract(contract.BasicSamplerTestCase, contract.SingleOnlySamplerTestCase):
    @pytest.fixture
    def sampler(self):
        return ForestSampler


def searched(objective, trials, seed=0, **options):
    study = optuna.create_study(sampler=ForestSampler(seed=seed), **options)
    study.optimize(objective, trials, catch=ArithmeticError)
    return study


def distinct(study):
    return len({tuple(sorted(trial.params.items())) for trial in study.trials})


def bowl(trial):
    return (trial.suggest_float("x", 0, 1) - 0.3) ** 2 + (trial.suggest_float("y", 0, 1) - 0.7) ** 2


def mixed(trial):
    loss = (math.log10(trial.suggest_float("rate", 1e-6, 1, log=True)) + 4) ** 2 / 4
    if trial.suggest_categorical("head", ["linear", "trees", None]) == "trees":
        return loss + abs(math.log2(trial.suggest_int("trees", 1, 512, log=True)) - 5) / 4
    return loss + 1 + trial.suggest_float("share", 0, 1, step=0.1)


def grid(trial):
    chosen = trial.suggest_categorical("a", [True, False])
    return chosen + trial.suggest_int("b", 1, 4, log=True) + trial.suggest_float("c", 0.1, 0.3, step=0.1)


def branching(trial):
    loss = trial.suggest_int("first", 0, 2, step=2)
    kind = trial.suggest_categorical("kind", ["plain", "one", "deep"])
    if kind == "one":
        loss += trial.suggest_int("size", 1, 3)
    if kind == "deep":
        loss += sum(
            trial.suggest_int(f"unit {layer}", 0, 1) for layer in range(trial.suggest_int("layers", 1, 2))
        )
    return loss


def triangle(trial):
    return trial.suggest_int("inner", 0, trial.suggest_int("outer", 0, 4))


FINITE = [(grid, 24), (branching, 20), (triangle, 15)]


@pytest.mark.parametrize("sign", [1, -1])
def test_closes_in_on_the_optimum_in_either_direction(sign):
    study = searched(lambda trial: sign * bowl(trial), 50, direction="minimize" if sign > 0 else "maximize")
    # Fifty random trials come this close once in twenty runs.
    assert sign * study.best_value < 3e-4


def test_finds_the_branch_and_its_parameters():
    assert np.median([searched(mixed, 50, seed).best_value for seed in range(3)]) < 0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("objective", "size"), FINITE)
def test_tries_all_of_a_finite_space_before_repeating(objective, size, seed):
    study = searched(objective, size, seed)
    assert distinct(study) == size
    study.optimize(objective, 2)
    assert distinct(study) == size


@pytest.mark.parametrize("ahead", [4, 100])
@pytest.mark.parametrize(("objective", "size"), FINITE)
def test_workers_with_one_seed_do_not_repeat_running_trials(objective, size, ahead):
    storage = optuna.storages.InMemoryStorage()
    study, running = optuna.create_study(storage=storage, study_name="shared"), []
    workers = [
        optuna.load_study(study_name="shared", storage=storage, sampler=ForestSampler(0)) for _ in "ab"
    ]
    for worker in itertools.islice(itertools.cycle(workers), size):
        trial = worker.ask()
        running.append((trial.number, objective(trial)))
        if len(running) == ahead:
            study.tell(*running.pop(0))
    assert distinct(study) == size


def test_trials_asked_ahead_keep_further_apart_than_trials_that_cannot_see_each_other():
    def after(trials, seed):
        study = optuna.create_study(sampler=ForestSampler(seed))
        study.add_trials(trials)
        return study

    def least_gap(studies):
        trials = [study.ask() for study in studies]
        for trial in trials:
            bowl(trial)
        return pdist([list(trial.params.values()) for trial in trials]).min()

    histories = [searched(bowl, 12, seed).trials for seed in range(5)]
    seeing = [least_gap([after(trials, 0)] * 6) for trials in histories]
    blind = [least_gap([after(trials, seed) for seed in range(6)]) for trials in histories]
    assert np.mean(seeing) > 2 * np.mean(blind)


def test_threads_do_not_repeat_each_other():
    study = optuna.create_study(sampler=ForestSampler(0))
    study.optimize(lambda trial: trial.suggest_int("x", 1, 30), 30, n_jobs=4)
    assert distinct(study) == 30


def prune(trial):
    trial.report(math.nan if trial.number % 2 else -1.0, 0)
    raise optuna.TrialPruned


def violate(trial):
    trial.set_constraint("memory", 1.0)
    return -1.0


@pytest.mark.parametrize("spoil", [prune, violate, lambda _: 1 / 0, lambda _: math.inf])
def test_keeps_away_from_where_trials_go_wrong(spoil):
    def objective(trial):
        loss = bowl(trial)
        return spoil(trial) if trial.params["x"] > 0.5 else loss

    later = searched(objective, 35).trials[15:]
    assert sum(trial.params["x"] > 0.5 for trial in later) <= 4


@pytest.mark.parametrize("outcome", [lambda: 1 / 0, lambda: 0.0, lambda: -math.inf])
def test_goes_on_when_all_trials_end_alike(outcome):
    assert distinct(searched(lambda trial: grid(trial) * 0 + outcome(), 24)) == 24


def test_a_continued_study_goes_on_as_if_it_had_never_stopped(tmp_path):
    options = {"storage": f"sqlite:///{tmp_path / 'study.db'}", "study_name": "one", "load_if_exists": True}
    for trials in (4, 6, 4):
        continued = searched(mixed, trials, **options)
    unbroken = searched(mixed, 14)
    assert [trial.params for trial in continued.trials] == [trial.params for trial in unbroken.trials]
    assert distinct(continued) == 14


def test_other_seeds_and_reseeding_give_other_trials():
    reseeded = optuna.create_study(sampler=ForestSampler(0))
    reseeded.sampler.reseed_rng()
    reseeded.optimize(bowl, 1)
    assert len({reseeded.best_value, searched(bowl, 1, 0).best_value, searched(bowl, 1, 1).best_value}) == 3


def test_a_pickled_sampler_serves_another_study():
    sampler = pickle.loads(pickle.dumps(searched(mixed, 12).sampler))
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, 12)
    assert study.best_params == searched(bowl, 12).best_params


def test_a_baseline_that_lacks_a_parameter_hides_no_configuration():
    study = optuna.create_study(sampler=ForestSampler(0))
    study.enqueue_trial({"a": True, "b": 1})
    baseline = study.ask()
    study.tell(
        baseline, baseline.suggest_categorical("a", [True, False]) + baseline.suggest_int("b", 1, 4, log=True)
    )
    study.enqueue_trial({"a": False, "b": 2, "c": 0.3})
    study.optimize(grid, 24)
    assert distinct(study) == 25


def test_follows_a_range_that_was_changed():
    study = searched(bowl, 10)
    study.optimize(lambda trial: trial.suggest_float("x", 5, 6) + trial.suggest_int("new", 0, 3), 10)
    assert all(5 <= trial.params["x"] <= 6 for trial in study.trials[10:])


def test_works_under_hyperband():
    def objective(trial):
        loss = bowl(trial)
        for step in range(4):
            trial.report(loss, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = searched(objective, 30, pruner=optuna.pruners.HyperbandPruner(1, 4), study_name="brackets")
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    assert distinct(study) == 30
