"""Real recipes for the samplers' benchmark. Each configuration is evaluated once, and replayed after that.

python benchmarks/samplers_tables.py    fills the tables, which stay in the cache folder
"""

import json
import os
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

FOLDS = 3


@dataclass(frozen=True)
class Setting:
    """A sampler sees ordered values as a range of whole numbers, and others as choices."""

    key: str
    values: list
    ordered: bool = True
    when: dict = field(default_factory=dict)

    def applies(self, values):
        return all(values[key] == value for key, value in self.when.items())


@dataclass(frozen=True)
class Table:
    name: str
    manifest: str
    branches: dict
    settings: list

    def __call__(self, trial):
        """1 - UAR, so that every problem is minimised."""
        values = {}
        for setting in self.settings:
            if setting.applies(values):
                places = range(len(setting.values))
                values[setting.key] = setting.values[
                    trial.suggest_int(setting.key, 0, places[-1])
                    if setting.ordered
                    else trial.suggest_categorical(setting.key, places)
                ]
        return 1 - self.scores[json.dumps(values)]

    def configurations(self):
        found = [{}]
        for setting in self.settings:
            extras = [{setting.key: value} for value in setting.values]
            found = [one | extra for one in found for extra in (extras if setting.applies(one) else [{}])]
        return found

    @cached_property
    def scores(self):
        # SMAC's environment replays the tables without nadakata.
        cache = os.environ.get("NADAKATA_CACHE") or user_cache_path("nadakata", appauthor=False)
        file = Path(cache).expanduser() / "sampler-tables" / f"{self.name}.json"
        keys = list(map(json.dumps, self.configurations()))
        if not file.exists() or list(json.loads(file.read_text())) != keys:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(dict(zip(keys, self._evaluate(), strict=True))))
        return json.loads(file.read_text())

    def _evaluate(self):
        from corpora import DATA

        from nadakata.io.options import read_options
        from nadakata.recipes.recipe import check_recipe
        from nadakata.training.corpus import read_corpus
        from nadakata.tuning.objective import CrossValidationObjective

        recipe = check_recipe({"format_version": 1, "branches": self.branches}, self.name)
        data = read_corpus(DATA / self.manifest, read_options({"jobs": 1})).dataset(
            recipe, folds=FOLDS, seed=0
        )
        objective, configurations = CrossValidationObjective(data, 0, "cpu"), self.configurations()
        for done, values in enumerate(configurations):
            if done % 50 == 0:
                print(f"{self.name}: {done} of {len(configurations)}", file=sys.stderr, flush=True)
            yield objective(values, lambda *_: None)


def powers(first, count, step=0.5):
    return [float(f"{10 ** (first + step * number):.3g}") for number in range(count)]


_HEAD = "branches.sound.head"
TABLES = [
    Table(
        "indowave-fusion",
        "indowave/manifest.csv",
        {name: {"features": [name], "head": "logistic"} for name in ("prosody", "spectral")},
        [
            Setting("branches.prosody.head.c", powers(-2.5, 7, 0.75)),
            Setting("branches.spectral.head.c", powers(-2.5, 7, 0.75)),
            Setting("fusion.name", ["stacking", "mean"], ordered=False),
            Setting("fusion.weights.prosody", powers(-1, 5), when={"fusion.name": "mean"}),
        ],
    ),
    Table(
        "scam-sms-ngrams",
        "text/id-scam-sms.csv",
        {"words": {"features": [{"name": "ngrams"}], "head": "logistic"}},
        [
            Setting("branches.words.features.weighting", ["tfidf", "bow"], ordered=False),
            Setting("branches.words.features.sizes", [[1, 1], [1, 2], [1, 3]], ordered=False),
            Setting("branches.words.features.stop_words", [True, False], ordered=False),
            Setting("branches.words.features.min_rows", [1, 2, 3]),
            Setting("branches.words.head.c", powers(-1, 8)),
        ],
    ),
    Table(
        "emodb-heads",
        "emodb/manifest.csv",
        {"sound": {"features": ["prosody", "spectral"], "head": "logistic"}},
        [
            Setting("branches.sound.features", [["prosody"], ["spectral"], ["prosody", "spectral"]], False),
            Setting("branches.sound.keep", [10, 20, 40, 80, 160]),
            Setting(f"{_HEAD}.name", ["logistic", "ridge", "forest"], ordered=False),
            Setting(f"{_HEAD}.c", powers(-2.5, 8), when={f"{_HEAD}.name": "logistic"}),
            Setting(f"{_HEAD}.alpha", powers(0, 8), when={f"{_HEAD}.name": "ridge"}),
            Setting(f"{_HEAD}.trees", [10, 30], when={f"{_HEAD}.name": "forest"}),
            Setting(f"{_HEAD}.min_leaf", [1, 4], when={f"{_HEAD}.name": "forest"}),
        ],
    ),
]

if __name__ == "__main__":
    for table in TABLES:
        print(f"{table.name}: {len(table.scores)} configurations, {time.process_time():.0f} s of CPU so far")
