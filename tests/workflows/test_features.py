"""`features` for every set, and the sets as scikit-learn transformers."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import nadakata
from nadakata.core.errors import ClipError
from nadakata.recipes.feature_sets import EXTRACTORS
from nadakata.workflows.transformers import AudioFeatures

QUICK = {"asr": "openai/whisper-tiny", "jobs": 1}
# One sentence has no two sides, so test_conversation.py tests that set.
SETS = [
    name for name, kind in EXTRACTORS.items() if "model" not in kind.model_fields and not kind.reads_turns
]


@pytest.fixture
def file(data):
    return data / "emodb/audio/03a01Nc.flac"


@pytest.mark.parametrize("name", SETS)
def test_every_set_gives_named_numbers_as_a_table_and_as_a_transformer(name, file):
    given = pd.DataFrame({"file": [file, None, "gone.wav"], "text": [None, "words alone", None]})
    table = nadakata.features(given, name, **QUICK).drop(columns=["file", "text", "error"])
    assert np.isfinite(table.iloc[0]).all()
    assert np.isnan(table.iloc[1:].to_numpy()).all()
    transformer = AudioFeatures(name, **QUICK).set_output(transform="pandas")
    pd.testing.assert_frame_equal(transformer.fit_transform([file]), table[:1])


def test_sets_take_settings_and_a_preparation(file):
    sets = [
        '{ name = "mfcc", coefficients = 2, summary = "mean" }',
        {"name": "mfcc", "window": 0.05},
        "log-mel",
    ]
    table = nadakata.features(file, sets, **QUICK)
    assert list(table.columns[1:4]) == ["mfcc_0_mean", "mfcc_1_mean", "mfcc_0_mean#2"]
    narrow = nadakata.features(file, "log_mel", prepare="{ rate = 8000 }", **QUICK)
    assert narrow.log_mel_60_mean[0] < table.log_mel_60_mean[0] - 30


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("mfc", "Did you mean 'mfcc'"),
        ('{name="mfcc", delta=1}', "Did you mean 'deltas'"),
        ('{name="mfcc", coefficients=50}', "as many bands"),
        ('{name="log_mel", low_hz=900, high_hz=300}', "under high_hz"),
        ("{name=mfcc}", "as in a recipe"),
        ("{deltas=1}", "needs a name"),
        ("text_encoder", "model ="),
    ],
)
def test_a_wrong_set_is_named(file, given, cause):
    with pytest.raises(nadakata.UsageError, match=cause):
        nadakata.features(file, given)


def test_arrays_give_what_their_files_give(file, decoded):
    samples, features = decoded(file).samples, AudioFeatures({"name": "log_mel", "high_hz": 6000}, jobs=1)
    (expected,) = features.transform(pd.DataFrame({"file": [str(file)]}))
    for given in ([samples, samples[:999]], samples[None], [(samples * 32768).astype(np.int16)]):
        np.testing.assert_allclose(features.transform(given)[0], expected, atol=1e-3)
    (resampled,) = features.set_params(rate=48_000).transform([signal.resample_poly(samples, 3, 1)])
    np.testing.assert_allclose(resampled, expected, atol=0.1)
    (frames,) = AudioFeatures("mfcc", frames=True, prepare={"seconds": 1}, jobs=1).transform([samples])
    assert frames.shape == (100, 13)
    with pytest.raises(ClipError, match=r"Row 1: gone\.wav"):
        features.transform([file, "gone.wav"])


def test_a_pipeline_tells_anger_from_boredom_in_new_speakers(data):
    table = pd.read_csv(data / "emodb/manifest.csv").query("label in ['anger', 'boredom']")[::3]
    pipeline = make_pipeline(AudioFeatures(jobs=1), StandardScaler(), LogisticRegression())
    files = [data / "emodb" / file for file in table.file]
    assert cross_val_score(pipeline, files, table.label, groups=table.speaker, cv=GroupKFold(3)).mean() > 0.9


def test_the_estimator_checks_pass():
    check_estimator(AudioFeatures("mfcc", jobs=1), on_skip=None)
