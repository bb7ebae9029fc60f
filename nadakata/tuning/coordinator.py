"""The one process that talks to the study: it asks for trials, hands them out and tells the results."""

import json
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna import Study, Trial
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from nadakata.core.errors import RunError
from nadakata.recipes.space import Space, tidy
from nadakata.tuning.options import make_sampler
from nadakata.tuning.trial import (
    FOLDS,
    Objective,
    PruningThresholds,
    TrialResult,
    pruning_thresholds,
    run_trial,
)
from nadakata.workers.pool import Pool, Shared, WorkerDied

_MOST_FAILURES_IN_A_ROW = 25


@dataclass(frozen=True)
class Budget:
    """When a search ends.

    `trials` is the study's total. No trial begins after `deadline`, on the clock of `time.monotonic`.
    """

    trials: int | None
    deadline: float | None = None

    def allows(self, begun: int) -> bool:
        """Whether another trial may begin after `begun` others. The first always may."""
        in_time = self.deadline is None or time.monotonic() < self.deadline
        return not begun or (in_time and (self.trials is None or begun < self.trials))


class Coordinator:
    """Runs a study's trials on a pool of workers.

    Trial 0 changes nothing. `untuned` holds the values that it has, for the sampler to learn from.
    """

    def __init__(self, study: Study, spaces: Mapping[str, Space], untuned: Mapping[str, Any]) -> None:
        self._study, self._spaces = study, spaces
        self._untuned = {key: value for key, value in untuned.items() if spaces[key].holds(value)}
        self._maximize = study.direction == StudyDirection.MAXIMIZE
        trials = study.get_trials(deepcopy=False)
        self._complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        self._begun, self._waiting = len(trials), sum(trial.state == TrialState.WAITING for trial in trials)
        self._failures = 0

    @property
    def best_value(self) -> float | None:
        """The value of the best complete trial so far."""
        return (max if self._maximize else min)((trial.values[0] for trial in self._complete), default=None)

    def left(self, budget: Budget) -> int | None:
        """How many trials `run` will end, unless the time runs out."""
        return None if budget.trials is None else self._waiting + max(budget.trials - self._begun, 0)

    def run(
        self, pool: Pool, objective: Objective, budget: Budget, *, sampler: str, seed: int
    ) -> Iterator[FrozenTrial]:
        """Each trial as it ends. Those that an earlier run left waiting come first, whatever the budget."""
        # With the seed alone, a continued study would draw its first trials again.
        own_seed = int(np.random.SeedSequence([seed, self._begun]).generate_state(1)[0])
        self._study.sampler = make_sampler(sampler, own_seed)
        if not self._begun:
            self._study.enqueue_trial({key: as_parameter(value) for key, value in self._untuned.items()})
            self._begun = self._waiting = 1
        shared = Shared(objective)
        running: dict[Future[TrialResult], Trial] = {}
        while True:
            while len(running) < pool.size and (self._waiting or budget.allows(self._begun)):
                trial, values, thresholds = self._ask()
                running[pool.submit(run_trial, shared, values, thresholds)] = trial
            if not running:
                return
            # The timeout lets a worker that has just joined begin.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                try:
                    result = future.result()
                except WorkerDied:
                    result = TrialResult(error="Its worker died each time, perhaps for want of memory.")
                yield self._tell(running.pop(future), result)

    def _ask(self) -> tuple[Trial, dict[str, Any], PruningThresholds]:
        trial = self._study.ask()
        if self._waiting:
            self._waiting -= 1
        else:
            self._begun += 1
        if trial.number == 0:
            suggest(trial, {key: space for key, space in self._spaces.items() if key in self._untuned})
            return trial, {}, PruningThresholds({}, self._maximize)
        curves = [one.user_attrs["curves"] for one in best_first(self._complete, maximize=self._maximize)]
        return trial, suggest(trial, self._spaces), pruning_thresholds(curves, maximize=self._maximize)

    def _tell(self, trial: Trial, result: TrialResult) -> FrozenTrial:
        """Record a trial's result.

        The state is written last, so a trial that a kill interrupts here is run again.
        """
        if result.error and trial.number == 0:
            raise RunError(f"The untuned recipe failed, so there is nothing to improve on. {result.error}")
        self._failures = self._failures + 1 if result.error else 0
        trial.set_user_attr("seconds", round(result.seconds, 3))
        if result.error:
            trial.set_user_attr("error", result.error)
        else:
            trial.set_user_attr("curves", result.curves)
        for step, value in enumerate(result.curves.get(FOLDS, ()), start=1):
            trial.report(value, step)
        state = TrialState.FAIL if result.error else TrialState.PRUNED if result.pruned_on else None
        told = self._study.tell(trial, result.value, state)
        if told.state == TrialState.COMPLETE:
            self._complete.append(told)
        if self._failures >= _MOST_FAILURES_IN_A_ROW:
            raise RunError(
                f"{self._failures} trials in a row failed, so the search stops. The last: {result.error}"
            )
        return told


def best_first(trials: list[FrozenTrial], *, maximize: bool) -> list[FrozenTrial]:
    """The complete trials, the best first. The earlier wins a tie, so trial 0 stays unless beaten."""
    sign = -1 if maximize else 1
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    return sorted(complete, key=lambda trial: (round(sign * trial.values[0], 12), trial.number))


def suggest(trial: Trial, spaces: Mapping[str, Space]) -> dict[str, Any]:
    """A value for each key that applies. A trial that was begun before keeps the values that it had."""
    values: dict[str, Any] = {}
    for key, space in spaces.items():
        if space.applies(values):
            values[key] = _value(space, _parameter(trial, key, space))
    return values


def values_of(parameters: Mapping[str, Any], spaces: Mapping[str, Space]) -> dict[str, Any]:
    """The recipe's values that a trial's `parameters` stand for."""
    return {key: _value(space, parameters[key]) for key, space in spaces.items() if key in parameters}


def as_parameter(value: Any) -> Any:
    """A value as Optuna's parameter, which is a scalar: a list or a table becomes JSON."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _parameter(trial: Trial, key: str, space: Space) -> Any:
    if space.low is None or space.high is None:
        return trial.suggest_categorical(key, [as_parameter(choice) for choice in space.choices or ()])
    steps = space.listed() if space.step else None
    high = steps[-1] if steps else space.high
    if space.whole:
        return trial.suggest_int(key, int(space.low), int(high), step=int(space.step or 1), log=space.log)
    return trial.suggest_float(key, space.low, high, step=space.step, log=space.log)


def _value(space: Space, parameter: Any) -> Any:
    if space.choices is not None:
        return next(choice for choice in space.choices if as_parameter(choice) == parameter)
    return tidy(parameter) if space.step and not space.whole else parameter
