"""Outcomes kept by everything that decides them, so that a repeated `train` fits nothing."""

import hashlib
import json
from functools import cache
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path

import numpy as np

from nadakata.core.clip import segments_of
from nadakata.core.machine import Machine, choose_precision
from nadakata.fusion.decision import Scores
from nadakata.io.cache import Cache, cache_key
from nadakata.model.weights import pack, unpack
from nadakata.training.dataset import Dataset
from nadakata.training.validation import Outcome, train_and_test

_LIBRARIES = (
    "numpy",
    "scikit-learn",
    "scipy",
    "PySastrawi",
    "PyStemmer",
    "num2words",
    "torch",
    "imbalanced-learn",
)


def cached_outcome(
    data: Dataset, store: Cache, *, seed: int, progress: bool, machine: Machine | None = None
) -> Outcome:
    if not store.enabled:
        return train_and_test(data, seed=seed, progress=progress, machine=machine)
    key = cache_key("outcome", data_key(data, machine or Machine()), seed)
    if (entry := store.get(key)) is not None:
        kept = unpack(entry)
        return Outcome(kept["weights"].tobytes(), Scores(**kept["scores"]), json.loads(kept["figures"]))
    outcome = train_and_test(data, seed=seed, progress=progress, machine=machine)
    weights = np.frombuffer(outcome.weights, dtype=np.uint8)
    store.put(
        key,
        pack({"weights": weights, "scores": vars(outcome.scores), "figures": json.dumps(outcome.figures)}),
    )
    return outcome


def data_key(data: Dataset, machine: Machine) -> str:
    """Equal where rows, recipe, code and a network's number type are, and so every fit with one seed."""
    settings = (data.recipe.model_dump_json(), data.target.classes, data.target.positive, data.given_split)
    precision = choose_precision(machine.device) if data.recipe.has_network else None
    return cache_key(_code_version(), _content(data), settings, precision)


def _content(data: Dataset) -> str:
    digest = hashlib.sha256()
    clips, counts = segments_of(data.clips)
    for array in (data.targets, data.groups, data.folds, data.tested, counts):
        digest.update(array.tobytes())
    for clip in clips:
        said = repr(clip.transcript), clip.span and (clip.span.start, clip.span.channel)
        names = sorted(clip.features)
        digest.update(json.dumps([said, names, clip.attributions]).encode())
        for name in names:
            digest.update(np.ascontiguousarray(clip.features[name]).data)
    return digest.hexdigest()


@cache
def _code_version() -> str:
    """A hash of the code and word lists themselves, which no one can forget to raise."""
    versions = [one.version for name in _LIBRARIES for one in islice(distributions(name=name), 1)]
    digest = hashlib.sha256(" ".join(versions).encode())  # Work on texts runs without torch, too.
    for file in sorted(Path(__file__).parents[1].rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()
