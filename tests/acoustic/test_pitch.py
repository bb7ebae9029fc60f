import numpy as np
import pytest
from parselmouth import Sound
from scipy import signal

from nadakata.acoustic.contours import PITCH_CEILING, PITCH_FLOOR, STEP
from nadakata.acoustic.pitch import LOW_RATE, find_pitch


@pytest.mark.parametrize("corpus", ["emodb", "indowave", "timit"])
def test_the_track_is_praats(data, decoded, corpus):
    for file in sorted((data / corpus / "audio").iterdir())[::40]:
        low = signal.resample_poly(decoded(file).samples.astype(float), 1, 4)
        low = low[: len(low) // 40 * 40 - 20]  # As `prosody.measure` pads it: clear of Praat's rounding.
        praat = Sound(low, LOW_RATE).to_pitch_ac(STEP, PITCH_FLOOR, pitch_ceiling=PITCH_CEILING)
        same = np.isclose(find_pitch(low, silence=0.03), praat.selected_array["frequency"], rtol=1e-3)
        assert same.mean() > 0.995
