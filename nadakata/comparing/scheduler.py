"""Running a comparison's fits: here, or in a process a core once that is seen to pay."""

from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from nadakata.comparing.datasets import CommonRows
from nadakata.comparing.runner import FitResult, FitRunner, FitTask
from nadakata.core.errors import RunError
from nadakata.core.machine import Machine, count_cores
from nadakata.core.options import Options
from nadakata.core.progress import track
from nadakata.recipes.catalogue import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.training.dataset import Dataset
from nadakata.training.fit_cache import MEMORY_BYTES, Costs
from nadakata.workers.local import Placement, find_gpus, local_pool
from nadakata.workers.pool import Pool, Shared

# A process takes a few seconds to import its libraries and prepare its features again.
WORTH_SPREADING_SECONDS = 15.0
_WORKERS_BYTES = 4_000_000_000


class FitScheduler:
    """Runs a comparison's fits, each once, and holds their results."""

    def __init__(self, common: CommonRows, settings: Options, seed: int) -> None:
        self._device = settings.machine.device
        self._runner = FitRunner(
            common.datasets, common.mixed, seed, settings.machine, MEMORY_BYTES, settings.cache
        )
        self._settings, self._cores = settings, count_cores(settings.machine.cores)
        self._done: dict[FitTask, FitResult] = {}

    def __getitem__(self, fit: FitTask) -> FitResult:
        return self._done[fit]

    def run(self, fits: Iterable[FitTask], title: str) -> None:
        """Run those of `fits` that are neither done nor cached, under a progress bar with this `title`."""
        found = {fit: self._done.get(fit) or self._runner.load(fit) for fit in dict.fromkeys(fits)}
        self._done |= {fit: result for fit, result in found.items() if result}
        new = [fit for fit in found if fit not in self._done]
        results = self._results(deque(map(deque, bundled(new, self._runner.datasets))))
        # Closed at once on Ctrl-C, which stops the workers.
        with closing(results):
            for fit, result in track(results, title, total=len(new), show=self._settings.progress):
                self._runner.store(fit, result)
                self._done[fit] = result

    def _results(self, bundles: deque[deque[FitTask]]) -> Generator[tuple[FitTask, FitResult], None, None]:
        count, seconds = 0, 0.0
        while bundles:
            costs: Costs = {}
            for fit in list(bundles[0]):
                spent = seconds + sum(costs.values())
                expected = spent / max(count, 1) * sum(map(len, bundles))
                # The first fits of a bundle do much of the others' work, so only slow ones decide amid it.
                seconds_shown = min(expected, spent) if costs else expected
                if seconds_shown >= WORTH_SPREADING_SECONDS and (workers := self._workers(len(bundles))) > 1:
                    yield from self._spread(bundles, workers)
                    return
                yield fit, (result := self._runner.run(bundles[0].popleft()))
                count, costs = count + 1, costs | result.costs
            bundles.popleft()
            seconds += sum(costs.values())

    def _workers(self, bundles: int) -> int:
        """How many processes to use. Each holds a copy of the features. A GPU is left to this process."""
        datasets = self._runner.datasets.values()
        if any(data.recipe.has_network for data in datasets) and find_gpus(self._device):
            return 1
        clips = {part for data in datasets for clip in data.clips for part in (clip, *clip.segments)}
        size = sum(array.nbytes for clip in clips for array in clip.features.values())
        return min(self._cores, bundles, _WORKERS_BYTES // max(size, 1))

    def _spread(
        self, bundles: Iterable[Sequence[FitTask]], workers: int
    ) -> Iterator[tuple[FitTask, FitResult]]:
        """Run the bundles in processes.

        Each worker is its own pool, so a bundle stays in one process and yet comes back fit by fit.
        """
        machine, room = Machine(self._device, 1), min(MEMORY_BYTES, _WORKERS_BYTES // workers)
        runner = Shared(replace(self._runner, machine=machine, cache_bytes=room, on_disk=False))
        waiting = sorted(bundles, key=len)
        running: dict[Future[FitResult], tuple[FitTask, Pool]] = {}
        with ExitStack() as stack:
            pools = {stack.enter_context(local_pool([Placement()])) for _ in range(workers)}
            while waiting or running:
                for pool in pools - {busy for _, busy in running.values()}:
                    for fit in waiting.pop() if waiting else ():
                        running[pool.submit(FitRunner.run, runner, fit)] = fit, pool
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future)[0], _outcome(future)


def _outcome(future: Future[FitResult]) -> FitResult:
    try:
        return future.result()
    except RunError as error:  # Its worker died each time.
        return FitResult(error=str(error))


def bundled(fits: Sequence[FitTask], datasets: Mapping[str, Dataset]) -> list[list[FitTask]]:
    """The fits in bundles that can use each other's work: those of related recipes on one set of folds."""
    kin = _families({name: data.recipe for name, data in datasets.items()})
    bundles: dict[Hashable, list[FitTask]] = defaultdict(list)
    for fit in fits:
        split, (family, inner_folds) = fit.split, kin[fit.recipe]
        linked = inner_folds and not np.isin(split.folds[split.tested], split.folds[split.trained]).any()
        bundles[family, fit.mixed, split.folds.tobytes() if linked else fit.sides].append(fit)
    return sorted(bundles.values(), key=len)


def _families(recipes: Mapping[str, Recipe]) -> dict[str, tuple[frozenset[str], bool]]:
    """Each recipe's family, as all the branches of those that share any, and whether it has inner folds."""
    families: dict[frozenset[str], list[str]] = {}
    for name, recipe in recipes.items():
        branches, names = frozenset(one.model_dump_json() for one in recipe.branches.values()), [name]
        for other in [other for other in families if other & branches]:
            branches, names = branches | other, names + families.pop(other)
        families[branches] = names

    def inner_folds(recipe: Recipe) -> bool:
        first, *others = recipe.branches.values()
        return bool(others) or not first.is_network or isinstance(recipe.fusion, GridFusion)

    return {
        name: (branches, any(inner_folds(recipes[one]) for one in names))
        for branches, names in families.items()
        for name in names
    }
