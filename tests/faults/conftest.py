from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nadakata

RECIPE = """format_version = 1
[branches.words]
features = [{ name = "ngrams", sizes = [1, 1] }]
head = "ridge"
[search]
branches.words.features.sizes = { choices = [[1, 1], [1, 2], [1, 3]] }
"""


@dataclass(frozen=True)
class Speech:
    """A manifest of real speech, and the features that an undisturbed run writes."""

    manifest: Path
    right: bytes

    def command(self, out, jobs=1):
        return "features", self.manifest, "--set", "pisr", "--jobs", jobs, "--out", out

    def is_right_in(self, out):
        nadakata.features(self.manifest, sets="pisr", jobs=1, out=out)
        return out.read_bytes() == self.right


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def speech(data, tmp_path_factory):
    return _speech(data, tmp_path_factory.mktemp("speech"), clips=12)


@pytest.fixture(scope="session")
def much_speech(data, tmp_path_factory):
    """Enough to be spread over worker processes."""
    return _speech(data, tmp_path_factory.mktemp("speech"), clips=40)


def _speech(data, folder, clips):
    files = pd.read_csv(data / "timit/manifest.csv")["file"][:clips]
    pd.DataFrame({"file": [data / "timit" / file for file in files]}).to_csv(folder / "in.csv", index=False)
    nadakata.features(folder / "in.csv", sets="pisr", jobs=1, cache=False, out=folder / "right.csv")
    return Speech(folder / "in.csv", (folder / "right.csv").read_bytes())


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    """A labelled sheet and a recipe that train in a moment."""
    folder, random = tmp_path_factory.mktemp("texts"), np.random.default_rng(0)
    words = {"rude": ["fool", "idiot", "call", "today"], "kind": ["thanks", "please", "call", "today"]}
    rows = [
        {"text": " ".join(random.choice(words[label], 4)), "label": label, "speaker": speaker}
        for speaker in range(12)
        for label in [*words] * 3
    ]
    pd.DataFrame(rows).assign(language="en").to_csv(folder / "texts.csv", index=False)
    (folder / "words.toml").write_text(RECIPE)
    return folder / "texts.csv", folder / "words.toml"
