import numpy as np
import pytest

from nadakata.acoustic.prosody_sets import NAMES
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row, Span
from nadakata.core.target import infer_target
from nadakata.core.transcript import Transcript
from nadakata.recipes.files import read_recipe
from nadakata.training.dataset import build_dataset

FILLERS = ["table", "window", "garden", "river", "letter", "market", "yellow", "morning", "station", "pencil"]


@pytest.fixture
def corpus(tmp_path):
    """Rows and clips that are toxic if the pitch is raised or "Idiot" is said. The voice is noise."""

    def make(count=200, speakers=10, seed=0):
        random = np.random.default_rng(seed)
        rows, clips = [], []
        for number in range(count):
            raised, rude = random.random(2) < 0.25
            words = [*random.choice(FILLERS, 4), "Idiot" if rude else random.choice(FILLERS)]
            prosody = np.full(len(NAMES), np.nan, dtype=np.float32)
            prosody[:4] = random.normal(size=4)
            prosody[NAMES.index("pitch_mean_hz")] += 8 * raised
            features = {"prosody": prosody, "voice": random.normal(size=(2, 2, 8)).astype(np.float32)}
            label, speaker = "toxic" if raised or rude else "clean", f"s{number % speakers}"
            rows.append(Row(Span(tmp_path / f"{number}.wav"), label=label, speaker=speaker))
            clips.append(ClipFeatures(Transcript(" ".join(words), "en"), features, f"{seed}-{number}", 2.0))
        return rows, clips

    return make


@pytest.fixture
def dataset():
    def make(rows, clips, *, recipe="default", folds=5, seed=0):
        target, plan = infer_target(rows, None), read_recipe(recipe)[1]
        plan = plan.for_target(target)
        return build_dataset(rows, clips, plan, target, folds=folds, seed=seed)

    return make
