import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from nadakata.evaluation.breakdown import Breakdown
from nadakata.evaluation.metrics import evaluate
from tests.conftest import unavailable


@pytest.fixture(scope="package")
def browser():
    """Not for the session, since Playwright holds this thread's event loop while it runs."""
    if not (chromium := shutil.which("chromium")):
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--mute-audio"])


def additions(targets, scores, groups, classes):
    """What the first metrics.json files lack."""
    breakdown = Breakdown(targets, scores, groups, classes=classes, positive=classes and 1, seed=0)
    names = [f"<b>{classes[group % len(classes)] if classes else 'x'}</b> {group}" for group in groups]
    label = classes[-1] if classes else 1.0
    suspect = {
        "row": 1,
        "file": "f" * 200,
        "start": 1.5,
        "end": None,
        "speaker": names[0],
        "text": "<i>" * 60,
    }
    suspect |= {"label": label, "predicted": label, "p_label": 0.1, "p_predicted": 0.9}
    decision = {
        "threshold": 0.62,
        "aim": "false_alarms",
        "wanted": 0.05,
        "false_alarms": 0.043,
        "recall": None,
    }
    return {
        "by_speaker": breakdown.by_speaker(names),
        "by_column": {"<b>team</b>": breakdown.by_value(names)},
        "suspects": {"count": 1, "rows": [suspect]},
        "curves": {"words": [{"epoch": n, "loss": 1 / n, "held_out_loss": 1.2 / n} for n in (1, 2, 3)]},
        "decision": classes and {"positive": classes[1], **decision},
    }


@pytest.fixture(scope="session")
def make_metrics():
    """metrics.json for simulated scores. `classes=None` is regression."""

    def make(
        classes=("calm", "scam", "toxic"), *, speakers=10, apart=True, skill=1.0, scale=1.0, diagnosed=False
    ):
        random = np.random.default_rng(0)
        skills = {"words": 1.5, "prosody": 0.8, "voice": 3.0, "fusion": 3.0, "baseline": 0.0}
        targets = random.integers(len(classes), size=500) if classes else random.normal(size=500) * scale
        scores = {}
        for name, level in skills.items():
            level *= skill
            if classes:
                signal = level * np.eye(len(classes))[targets] + random.normal(size=(500, len(classes)))
                odds = np.exp(signal * (level + 0.1 * (name != "baseline")))
                scores[name] = odds / odds.sum(axis=1, keepdims=True)
            else:
                scores[name] = level / (1 + level**2) * (level * targets + random.normal(size=500) * scale)
        groups = random.integers(speakers, size=500)
        metrics = evaluate(targets, scores, groups, classes=classes, seed=0)
        metrics |= {
            "task": "classification" if classes else "regression",
            "classes": classes,
            "positive": classes and classes[1],
            "recipe": "default",
            "branches": {name: {"features": [name], "head": "linear"} for name in list(skills)[:3]},
            "asr": "openai/whisper-small",
            "seed": 0,
            "data": {
                "rows": 503,
                "used": 500,
                "unlabelled": 2,
                "failed": 1,
                "speakers": speakers,
                "hours": 0.4,
            },
            "validation": {
                "scheme": "cross-validation",
                "folds": 5,
                "speakers_apart": apart,
                "statement": "No speaker stood on both sides." if apart else "There is no speaker column.",
            },
            "notes": ["<i>One</i> row failed."],
        }
        if diagnosed:
            metrics |= additions(targets, scores["fusion"], groups, classes)
        return json.loads(json.dumps(metrics, allow_nan=False))

    return make
