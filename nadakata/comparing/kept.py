"""Finished fits in the cache, so that a comparison that was stopped or is extended repeats none of them."""

import json

from nadakata.comparing.runner import FitResult, FitRunner, FitTask
from nadakata.comparing.timed_memo import digest
from nadakata.io.cache import Cache, cache_key
from nadakata.model.weights import pack, unpack
from nadakata.training.fit_cache import data_key

_FORMAT = "compared fit 1"


class KeptFits:
    """A fit that failed is not kept, since the cause may pass."""

    def __init__(self, runner: FitRunner, cache: Cache) -> None:
        self._cache, self._mixed = cache, digest(runner.mixed.tobytes())
        self._seed = runner.seed
        self._data = {
            name: data_key(data, runner.machine) for name, data in runner.datasets.items() if cache.enabled
        }

    def get(self, fit: FitTask) -> FitResult | None:
        if not self._cache.enabled or (entry := self._cache.get(self._key(fit))) is None:
            return None
        kept = unpack(entry)
        return FitResult(kept["scores"], *json.loads(kept["account"]))

    def put(self, fit: FitTask, fitted: FitResult) -> None:
        if self._cache.enabled and fitted.error is None:
            account = json.dumps([fitted.curves, fitted.warnings, fitted.costs])
            self._cache.put(self._key(fit), pack({"scores": fitted.scores, "account": account}))

    def _key(self, fit: FitTask) -> str:
        return cache_key(_FORMAT, self._data[fit.recipe], fit.sides, fit.mixed and self._mixed, self._seed)
