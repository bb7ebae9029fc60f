"""The default recipe's accuracy on public corpora: five folds, speakers apart, from the audio alone.

python benchmarks/accuracy.py [NAME]... [--seeds 3]
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from corpora import DATA

import nadakata

SHUFFLES = 5
Metrics = dict[str, Any]


def train(inputs: Path | pd.DataFrame, seed: int, recipe: str | Path = "default") -> Metrics:
    return nadakata.train(inputs, recipe=recipe, seed=seed, retranscribe=True).metrics


def by_seed(manifest: str) -> Callable[[Path, int], Iterator[Metrics]]:
    return lambda data, seeds: (train(data / manifest, seed) for seed in range(seeds))


def without_voice(data: Path, seeds: int) -> Iterator[Metrics]:
    """The voice branch hears the words too, and would solve this label by itself."""
    default = (Path(nadakata.__file__).parent / "recipes" / "builtin" / "default.toml").read_text()
    tables = [table for table in default.split("\n\n") if not table.startswith("[branches.voice]")]
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder) / "words-and-prosody.toml"
        recipe.write_text("\n\n".join(tables))
        for seed in range(seeds):
            yield train(data / "emodb" / "words-or-voice.csv", seed, recipe)


def shuffled(data: Path, seeds: int) -> Iterator[Metrics]:
    table = pd.read_csv(data / "emodb" / "words-or-voice.csv", dtype=str)
    table["file"] = [str(data / "emodb" / file) for file in table["file"]]
    for seed in range(SHUFFLES):
        yield train(table.assign(label=np.random.default_rng(seed).permutation(table["label"])), seed)


STUDIES = {
    "emodb": ("uar", by_seed("emodb/manifest.csv")),
    "indowave": ("uar", by_seed("indowave/manifest.csv")),
    "orders": ("uar", by_seed("orders/manifest.csv")),
    "id-abusive": ("macro_f1", by_seed("text/id-abusive.csv")),
    "words-or-voice": ("uar", without_voice),
    "shuffled": ("uar", shuffled),
}


def figures(metrics: Metrics, measure: str) -> dict[str, float]:
    """In percent, with the paired interval of the fusion's UAR minus its best branch's."""
    systems = metrics["systems"]
    best = max(metrics["branches"], key=lambda name: systems[name]["uar"]["value"])
    row = {name: system[measure]["value"] for name, system in systems.items()}
    row["calibration error"] = systems["fusion"]["calibration_error"]["value"]
    row |= {f"gain {end}": metrics["fusion_minus"][best][end] for end in ("low", "high")}
    return {name: 100 * value for name, value in row.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(STUDIES)} (default: all)")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.names or STUDIES:
        measure, study = STUDIES[name]
        table = pd.DataFrame(figures(run, measure) for run in study(DATA, arguments.seeds))
        table.loc["mean"] = table.mean()
        print(f"\n{name}: {measure} by seed\n{table.round(1).to_string()}", flush=True)


if __name__ == "__main__":
    main()
