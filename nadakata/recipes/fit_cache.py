"""Outcomes kept by everything that decides them, so that a repeated `train` fits nothing."""

import hashlib
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from nadakata.io.cache import Cache, cache_key
from nadakata.recipes.dataset import Dataset
from nadakata.recipes.predictor import Scores
from nadakata.recipes.validation import Outcome, train_and_test
from nadakata.recipes.weights import pack, unpack

_PACKAGES = ("evaluation", "fusion", "heads", "recipes", "text", "acoustic")
_LIBRARIES = ("numpy", "scikit-learn", "scipy", "PySastrawi", "PyStemmer", "num2words")


def cached_outcome(data: Dataset, store: Cache, *, seed: int, progress: bool) -> Outcome:
    settings = (data.recipe.model_dump_json(), data.task.classes, data.task.positive, data.given_split, seed)
    key = cache_key("outcome", _code_version(), _content(data), settings)
    if (entry := store.get(key)) is not None:
        kept = unpack(entry)
        return Outcome(kept["weights"].tobytes(), Scores(**kept["scores"]), json.loads(kept["figures"]))
    outcome = train_and_test(data, seed=seed, progress=progress)
    weights = np.frombuffer(outcome.weights, dtype=np.uint8)
    store.put(
        key,
        pack({"weights": weights, "scores": vars(outcome.scores), "figures": json.dumps(outcome.figures)}),
    )
    return outcome


def _content(data: Dataset) -> str:
    digest = hashlib.sha256()
    for array in (data.targets, data.groups, data.folds):
        digest.update(array.tobytes())
    for clip in data.clips:
        said = clip.transcript and (clip.transcript.text, clip.transcript.language)
        names = sorted(clip.features)
        digest.update(json.dumps([said, names]).encode())
        for name in names:
            digest.update(clip.features[name].tobytes())
    return digest.hexdigest()


@cache
def _code_version() -> str:
    """A hash of the code and word lists themselves, which no one can forget to raise."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for package in _PACKAGES:
        for file in sorted((Path(__file__).parent.parent / package).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.read_bytes())
    return digest.hexdigest()
