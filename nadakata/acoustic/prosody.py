"""Prosody in two steps: `measure` each window, in any process, then `summarise` a recording's windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from parselmouth import Sound

from nadakata.acoustic import praat, statistics
from nadakata.acoustic.contours import STEP, Contours
from nadakata.acoustic.harmonicity import harmonicity_at
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.acoustic.speech import find_speech
from nadakata.core.audio import RATE, Audio

_HOP = round(STEP * RATE)
_MARGIN = 8 * _HOP  # over half the longest analysis window: frames reach both ends of the shortest clip


def measure(audio: Audio) -> Contours:
    """The contours of one window. Digital silence at its ends changes nothing."""
    moving = np.flatnonzero(audio.samples)
    if not len(moving) or np.ptp(audio.samples[moving[0] : moving[-1] + 1]) == 0:
        nothing = np.empty(0, np.float32)
        return Contours(audio.start, audio.channel, nothing, nothing, nothing, periods=0, perturbation={})
    samples = audio.samples[moving[0] : moving[-1] + 1].astype(np.float64)
    frames = -(-len(samples) // _HOP)
    # Praat centres its frames in the sound; this length puts one on every hop.
    padded = np.pad(
        samples - samples.mean(), (_MARGIN + _HOP // 4, frames * _HOP - len(samples) + _MARGIN + _HOP // 4)
    )
    times = (_MARGIN + _HOP // 4 + np.arange(frames) * _HOP) / RATE
    sound = Sound(padded, RATE)
    pitch = praat.track_pitch(sound)
    pitch_hz = praat.pitch_at(pitch, times)
    periods, perturbation = praat.perturbation(sound, pitch)
    return Contours(
        start=audio.start + int(moving[0]) / RATE,
        channel=audio.channel,
        pitch_hz=pitch_hz.astype(np.float32),
        intensity_db=praat.intensity_at(sound, times).astype(np.float32),
        harmonicity_db=harmonicity_at(padded, times, pitch_hz).astype(np.float32),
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
