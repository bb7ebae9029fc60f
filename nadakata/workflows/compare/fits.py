"""Running a comparison's fits: here, or in a process a core once that is seen to pay."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace

import numpy as np

from nadakata.core.errors import RunError
from nadakata.core.machine import Machine
from nadakata.core.options import Options
from nadakata.core.progress import track
from nadakata.recipes.definition.fusions import GridFusion
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.fitting.dataset import Dataset
from nadakata.workers.local import local_pool
from nadakata.workers.placement import Place, find_gpus
from nadakata.workers.pool import Shared
from nadakata.workers.processes import count_jobs
from nadakata.workflows.compare.bench import Bench, Fit, Fitted
from nadakata.workflows.compare.rows import Field

# A process takes a few seconds to import its libraries and prepare its features again.
WORTH_SPREADING_SECONDS = 15.0
_MEMO_BYTES, _WORKERS_BYTES = 1_500_000_000, 4_000_000_000


def has_network(recipe: Recipe) -> bool:
    return isinstance(recipe.fusion, GridFusion) or any(one.is_network for one in recipe.branches.values())


class Fits:
    """The results of the fits that were run so far."""

    def __init__(self, field: Field, settings: Options, seed: int) -> None:
        self._bench = Bench(field.datasets, field.mixed, seed, settings.machine, _MEMO_BYTES)
        self._settings, self._cores = settings, count_jobs(settings.jobs)
        self._done: dict[Fit, Fitted] = {}

    def __getitem__(self, fit: Fit) -> Fitted:
        return self._done[fit]

    def run(self, fits: Iterable[Fit], title: str) -> None:
        new = [fit for fit in dict.fromkeys(fits) if fit not in self._done]
        results = self._results(deque(_bundles(new, self._bench.datasets)))
        self._done.update(track(results, title, total=len(new), show=self._settings.progress))

    def _results(self, bundles: deque[list[Fit]]) -> Iterator[tuple[Fit, Fitted]]:
        count, seconds = 0, 0.0
        while bundles:
            expected = seconds / max(count, 1) * sum(map(len, bundles))
            if expected >= WORTH_SPREADING_SECONDS and (workers := self._workers(len(bundles))) > 1:
                yield from self._spread(bundles, workers)
                return
            bundle, costs = bundles.popleft(), dict[bytes, float]()
            for fit, fitted in zip(bundle, self._bench.run(bundle), strict=True):
                costs |= fitted.costs
                yield fit, fitted
            count, seconds = count + len(bundle), seconds + sum(costs.values())

    def _workers(self, bundles: int) -> int:
        """Each holds a copy of the features. A GPU is left to this process."""
        datasets = self._bench.datasets.values()
        if any(has_network(data.recipe) for data in datasets) and find_gpus(self._settings.device):
            return 1
        clips = {part for data in datasets for clip in data.clips for part in (clip, *clip.stretches)}
        size = sum(array.nbytes for clip in clips for array in clip.features.values())
        return min(self._cores, bundles, _WORKERS_BYTES // max(size, 1))

    def _spread(self, bundles: Iterable[list[Fit]], workers: int) -> Iterator[tuple[Fit, Fitted]]:
        machine, room = Machine(self._settings.device, 1), min(_MEMO_BYTES, _WORKERS_BYTES // workers)
        bench = Shared(replace(self._bench, machine=machine, memo_bytes=room))
        with local_pool([Place()] * workers) as pool:
            running = {
                pool.submit(Bench.run_all, bench, bundle): bundle for bundle in sorted(bundles, key=len)[::-1]
            }
            for future in as_completed(running):
                bundle = running[future]
                try:
                    yield from zip(bundle, future.result(), strict=True)
                except RunError as error:
                    yield from dict.fromkeys(bundle, Fitted(error=str(error))).items()


def _bundles(fits: Sequence[Fit], datasets: Mapping[str, Dataset]) -> list[list[Fit]]:
    """Fits that can use each other's work stay together: those of related recipes on one set of folds."""
    kin = _kin({name: data.recipe for name, data in datasets.items()})
    bundles: dict[Hashable, list[Fit]] = defaultdict(list)
    for fit in fits:
        split, (family, inner_folds) = fit.split, kin[fit.recipe]
        linked = inner_folds and not np.isin(split.folds[split.tested], split.folds[split.trained]).any()
        bundles[family, fit.mixed, split.folds.tobytes() if linked else fit.sides].append(fit)
    return sorted(bundles.values(), key=len)


def _kin(recipes: Mapping[str, Recipe]) -> dict[str, tuple[frozenset[str], bool]]:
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
