import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.acoustic.agitation import AGITATED, agitation
from nadakata.acoustic.prosody_sets import NAMES

RAISED = [at for at, name in enumerate(NAMES) if name.endswith(("_st", "_db"))]


def calm(segments):
    return np.random.default_rng(0).normal(10, 0.5, (segments, len(NAMES)))


def test_only_the_raised_segment_stands_out_whatever_the_voice():
    prosody = calm(12)
    prosody[3, RAISED] += 8
    prosody[7, RAISED] -= 8
    assert np.flatnonzero(agitation(prosody) >= AGITATED).tolist() == [3]
    assert agitation(prosody + 20) == pytest.approx(agitation(prosody))


def test_a_monotone_does_not_magnify_a_small_change():
    prosody = np.full((8, len(NAMES)), 10.0)
    prosody[0] += 0.3
    assert 0 < agitation(prosody)[0] < 0.5


@pytest.mark.filterwarnings("error")
def test_missing_measures():
    assert agitation(calm(0)).shape == (0,)
    assert np.isnan(agitation(calm(4))).all()
    prosody = calm(8)
    prosody[2] = np.nan
    prosody[:, NAMES.index("pitch_median_st")] = np.nan
    assert np.flatnonzero(np.isnan(agitation(prosody))).tolist() == [2]


def test_an_angry_clip_stands_out_among_its_speakers_neutral_ones(data):
    clips = pd.read_csv(data / "emodb" / "manifest.csv")
    own = clips[clips.speaker == clips.speaker[0]]
    chosen = pd.concat([own[own.label == "neutral"][:7], own[own.label.str.startswith("ang")][:1]])
    files = pd.DataFrame({"file": [str(data / "emodb" / file) for file in chosen.file]})
    levels = agitation(nadakata.features(files, "prosody", jobs=1)[list(NAMES)].to_numpy())
    assert np.flatnonzero(levels >= AGITATED).tolist() == [7]
