"""The two halves of `tune` that workers carry out: the search, and then the honest test of its choice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from optuna.trial import FrozenTrial, TrialState

from nadakata.core.errors import log
from nadakata.core.progress import track
from nadakata.model.model import Model
from nadakata.recipes.search import own_values
from nadakata.recipes.space import Space
from nadakata.report.wording import apart_of
from nadakata.training.corpus import Corpus
from nadakata.training.dataset import Dataset
from nadakata.training.validation import TrainingResult
from nadakata.tuning.coordinator import Budget, Coordinator, best_first, values_of
from nadakata.tuning.facts import Facts
from nadakata.tuning.objective import CrossValidationObjective, get_ready, tested_scores, train_best
from nadakata.tuning.result import Tuning, compare_unseen, count_rows, count_trials, importances, trial_table
from nadakata.tuning.split import SearchSplit
from nadakata.tuning.study_file import StudyFile
from nadakata.workers.pool import Pool


@dataclass(frozen=True, eq=False)
class TuningRun:
    """One call of `tune`: its data, its search space and its workers."""

    corpus: Corpus
    name: str
    split: SearchSplit
    spaces: Mapping[str, Space]
    pool: Pool
    device: str
    sampler: str
    seed: int

    def search(self, file: StudyFile, facts: Facts, budget: Budget) -> list[FrozenTrial]:
        """All the study's trials, once the budget is spent."""
        for _ in range(min(self.pool.size, budget.trials or self.pool.size)):
            self.pool.submit(get_ready)
        study = file.open(facts)
        coordinator = Coordinator(study, self.spaces, own_values(self.split.search.recipe, self.spaces))
        objective = CrossValidationObjective(self.split.search, self.seed, self.device)
        ending = coordinator.run(self.pool, objective, budget, sampler=self.sampler, seed=self.seed)
        label, left = _ProgressLabel(coordinator, self._maximize), coordinator.left(budget)
        show = self.corpus.settings.progress
        try:
            for trial in track(ending, label, total=left, show=show, deadline=budget.deadline):
                if trial.state == TrialState.FAIL:
                    log.warning(f"Trial {trial.number} failed. {trial.user_attrs['error']}")
        except KeyboardInterrupt:
            log.warning("Stopped. The finished trials are kept, and the same command continues the study.")
            raise
        finally:
            file.requeue()
        return study.get_trials(deepcopy=False)

    def conclude(
        self, trials: list[FrozenTrial], make_model: Callable[[Dataset, TrainingResult], Model]
    ) -> Tuning:
        """Train the best trial's recipe, and test it and the untuned one on the rows that no trial saw."""
        whole, search = self.split.whole, self.split.search
        best = best_first(trials, maximize=self._maximize)[0]
        values = values_of(best.params, self.spaces) if best.number else {}
        data = replace(whole, recipe=whole.recipe.with_values(values))
        tuned = self.pool.submit(train_best, data, self.seed, self.device, self.corpus.settings.cache)
        untuned = self.pool.submit(tested_scores, whole, self.seed, self.device) if best.number else None
        importance = importances(trials, maximize=self._maximize)
        outcome = tuned.result()
        model = make_model(data, outcome)
        assert model.metrics is not None
        before = untuned.result() if untuned else outcome.scores.decisive[0]
        own = own_values(whole.recipe, self.spaces)
        summary = {
            "recipe": self.name,
            "task": whole.target.name,
            "metric": "uar" if self._maximize else "rmse",
            "sampler": self.sampler,
            "seed": self.seed,
            "space": {key: space.model_dump(exclude_defaults=True) for key, space in self.spaces.items()},
            "trials": count_trials(trials),
            "untuned": {"value": trials[0].value, "values": own},
            "best": {"number": best.number, "value": best.value, "values": values or own},
            "importance": importance,
            "search": {**count_rows(self.corpus, search.indices), "folds": int(search.folds.max()) + 1},
            "unseen": {
                **count_rows(self.corpus, whole.indices[whole.tested]),
                **compare_unseen(whole, outcome, before, self.seed),
            },
            "given_split": whole.given_split,
            "speakers_apart": apart_of(model.metrics["validation"]),
            # A note on an earlier search counts the test rows as they were before this one took its share.
            "notes": [note for note in search.notes if note in whole.notes],
        }
        return Tuning(model, data.recipe, trial_table(trials, list(self.spaces)), summary)

    @property
    def _maximize(self) -> bool:
        return self.corpus.target.categorical


@dataclass(frozen=True)
class _ProgressLabel:
    """The progress bar's, which is drawn anew as trials end."""

    coordinator: Coordinator
    maximize: bool

    def __str__(self) -> str:
        if (value := self.coordinator.best_value) is None:
            return "Tuning"
        return f"Tuning (best UAR {value:.1%})" if self.maximize else f"Tuning (best RMSE {value:.3g})"
