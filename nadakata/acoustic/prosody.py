"""Prosody in two steps: `measure` each window, in any process, then `summarise` a recording's windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from parselmouth import Sound

from nadakata.acoustic import praat, statistics
from nadakata.acoustic.contours import STEP, Contours
from nadakata.acoustic.harmonicity import harmonicity_at
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.acoustic.runs import runs
from nadakata.acoustic.speech import find_speech
from nadakata.acoustic.voicing import true_voicing
from nadakata.core.audio import RATE, Audio

_HOP = round(STEP * RATE)
# Over half the longest analysis window, so that frames reach both ends of the shortest clip. Praat centres
# its frames in the sound; with the quarter hop they fall on ours, clear of any rounding in their number.
_MARGIN = 8 * _HOP + _HOP // 4


def measure(audio: Audio) -> Contours:
    """The contours of one window. Digital silence at its ends changes nothing."""
    nonzero = np.flatnonzero(audio.samples)
    samples = audio.samples[nonzero[0] : nonzero[-1] + 1].astype(np.float64) if len(nonzero) else np.zeros(1)
    if np.ptp(samples) == 0:
        nothing = np.empty(0, np.float32)
        return Contours(audio.start, audio.channel, nothing, nothing, nothing, periods=0, perturbation={})
    padded = np.pad(samples - samples.mean(), (_MARGIN, -len(samples) % _HOP + _MARGIN))
    times = (_MARGIN + np.arange(0, len(samples), _HOP)) / RATE
    sound = Sound(padded, RATE)
    pitch = praat.track_pitch(sound)
    pitch_hz = praat.pitch_at(pitch, times)
    harmonicity_db = harmonicity_at(padded, times, pitch_hz)
    mistaken = runs(np.isfinite(pitch_hz) & ~true_voicing(pitch_hz, harmonicity_db))
    periods, perturbation = praat.perturbation(sound, pitch, ignored=times[0] + (mistaken - 0.5) * STEP)
    return Contours(
        start=audio.start + int(nonzero[0]) / RATE,
        channel=audio.channel,
        pitch_hz=pitch_hz.astype(np.float32),
        intensity_db=praat.intensity_at(sound, times).astype(np.float32),
        harmonicity_db=harmonicity_db.astype(np.float32),
        periods=periods,
        perturbation=perturbation,
    )


def summarise(windows: Sequence[Contours]) -> NDArray[np.float32]:
    """The measures of `NAMES` over a recording's windows, given in order. All NaN without a voice."""
    measures: dict[str, float] = {}
    if sides := find_speech(windows):
        measures |= statistics.pitch_statistics(sides)
        measures |= statistics.intensity_statistics(sides)
        measures |= statistics.timing_statistics(sides)
        measures |= statistics.quality_statistics(sides, windows)
    return np.array([measures.get(name, np.nan) for name in NAMES], np.float32)
