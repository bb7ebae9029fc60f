"""Running a comparison's fits: here, or in a process a core once that is seen to pay."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import replace

from nadakata.comparing.bench import Bench, Fit, Fitted
from nadakata.comparing.bundles import bundled
from nadakata.comparing.field import Field
from nadakata.comparing.kept import KeptFits
from nadakata.comparing.timed_memo import Costs
from nadakata.core.errors import RunError
from nadakata.core.machine import Machine, count_cores
from nadakata.core.options import Options
from nadakata.core.progress import track
from nadakata.io.cache import Cache
from nadakata.workers.local import Placement, find_gpus, local_pool
from nadakata.workers.pool import Pool, Shared

# A process takes a few seconds to import its libraries and prepare its features again.
WORTH_SPREADING_SECONDS = 15.0
_MEMO_BYTES, _WORKERS_BYTES = 1_500_000_000, 4_000_000_000


class Fits:
    """The results of the fits that were run so far."""

    def __init__(self, field: Field, settings: Options, seed: int) -> None:
        self._device = settings.machine.device
        self._bench = Bench(field.datasets, field.mixed, seed, settings.machine, _MEMO_BYTES)
        self._settings, self._cores = settings, count_cores(settings.machine.cores)
        self._kept = KeptFits(self._bench, Cache(settings.cache))
        self._done: dict[Fit, Fitted] = {}

    def __getitem__(self, fit: Fit) -> Fitted:
        return self._done[fit]

    def run(self, fits: Iterable[Fit], title: str) -> None:
        found = {fit: self._done.get(fit) or self._kept.get(fit) for fit in dict.fromkeys(fits)}
        self._done |= {fit: fitted for fit, fitted in found.items() if fitted}
        new = [fit for fit in found if fit not in self._done]
        results = self._results(deque(map(deque, bundled(new, self._bench.datasets))))
        # Closed at once on Ctrl-C, which stops the workers.
        with closing(results):
            for fit, fitted in track(results, title, total=len(new), show=self._settings.progress):
                self._kept.put(fit, fitted)
                self._done[fit] = fitted

    def _results(self, bundles: deque[deque[Fit]]) -> Generator[tuple[Fit, Fitted], None, None]:
        count, seconds = 0, 0.0
        while bundles:
            costs: Costs = {}
            for fit in list(bundles[0]):
                spent = seconds + sum(costs.values())
                expected = spent / max(count, 1) * sum(map(len, bundles))
                # The first fits of a bundle do much of the others' work, so only slow ones decide amid it.
                evidence = min(expected, spent) if costs else expected
                if evidence >= WORTH_SPREADING_SECONDS and (workers := self._workers(len(bundles))) > 1:
                    yield from self._spread(bundles, workers)
                    return
                yield fit, (fitted := self._bench.run(bundles[0].popleft()))
                count, costs = count + 1, costs | fitted.costs
            bundles.popleft()
            seconds += sum(costs.values())

    def _workers(self, bundles: int) -> int:
        """Each holds a copy of the features. A GPU is left to this process."""
        datasets = self._bench.datasets.values()
        if any(data.recipe.has_network for data in datasets) and find_gpus(self._device):
            return 1
        clips = {part for data in datasets for clip in data.clips for part in (clip, *clip.segments)}
        size = sum(array.nbytes for clip in clips for array in clip.features.values())
        return min(self._cores, bundles, _WORKERS_BYTES // max(size, 1))

    def _spread(self, bundles: Iterable[Sequence[Fit]], workers: int) -> Iterator[tuple[Fit, Fitted]]:
        """Each worker is its own pool, so a bundle stays in one process and yet comes back fit by fit."""
        machine, room = Machine(self._device, 1), min(_MEMO_BYTES, _WORKERS_BYTES // workers)
        bench = Shared(replace(self._bench, machine=machine, memo_bytes=room))
        waiting = sorted(bundles, key=len)
        running: dict[Future[Fitted], tuple[Fit, Pool]] = {}
        with ExitStack() as stack:
            pools = {stack.enter_context(local_pool([Placement()])) for _ in range(workers)}
            while waiting or running:
                for pool in pools - {busy for _, busy in running.values()}:
                    for fit in waiting.pop() if waiting else ():
                        running[pool.submit(Bench.run, bench, fit)] = fit, pool
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future)[0], _outcome(future)


def _outcome(future: Future[Fitted]) -> Fitted:
    try:
        return future.result()
    except RunError as error:  # Its worker died each time.
        return Fitted(error=str(error))
