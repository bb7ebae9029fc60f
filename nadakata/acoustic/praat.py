"""Praat's analyses of one window. They share one pitch track, which is the costly part."""

import numpy as np
from parselmouth import Pitch, Sound
from parselmouth.praat import call

from nadakata.acoustic.contours import PITCH_CEILING, PITCH_FLOOR, STEP, Values
from nadakata.core.audio import RATE

_DECIMATION = 4
_LOW_PASS_HZ = (800, 2000)
_FFT_BLOCK = 2048

# The defaults of Praat's voice report: all times, shortest and longest period, largest period ratio.
_PERIODS = (0, 0, 0.0001, 0.02, 1.3)
_AMPLITUDE_RATIO = 1.6


def track_pitch(sound: Sound) -> Pitch:
    """Autocorrelation pitch (Boersma 1993) of the band under 2 kHz, which costs a third of the full band."""
    low = _low_band(sound.values[0])
    # Praat judges silence against the largest sample, so one click would unvoice quiet speech.
    peak, speech_peak = np.quantile(np.abs(low), [1, 0.995])
    return Sound(low, RATE / _DECIMATION, start_time=sound.x1 - _DECIMATION / RATE / 2).to_pitch_ac(
        time_step=STEP,
        pitch_floor=PITCH_FLOOR,
        pitch_ceiling=PITCH_CEILING,
        silence_threshold=max(0.03 * speech_peak / peak, 1e-6),
    )


def _low_band(samples: Values) -> Values:
    size = -(-len(samples) // _FFT_BLOCK) * _FFT_BLOCK
    spectrum = np.fft.rfft(samples, size)[: size // _DECIMATION // 2 + 1]
    gain = np.interp(np.arange(len(spectrum)) * RATE / size, _LOW_PASS_HZ, (1, 0))
    return np.fft.irfft(spectrum * gain)[: len(samples) // _DECIMATION]


def pitch_at(pitch: Pitch, times: Values) -> Values:
    """Hz of the nearest frames; NaN where Praat writes 0 for unvoiced."""
    hertz = pitch.selected_array["frequency"][np.rint((times - pitch.x1) / STEP).astype(int)]
    return np.where(hertz > 0, hertz, np.nan)


def intensity_at(sound: Sound, times: Values) -> Values:
    """Decibels; NaN where Praat writes -300 for digital silence."""
    intensity = sound.to_intensity(minimum_pitch=PITCH_FLOOR, time_step=STEP)
    decibels = intensity.values[0]
    return np.interp(times, intensity.xs(), np.where(decibels > -200, decibels, np.nan))


def perturbation(sound: Sound, pitch: Pitch, ignored: Values) -> tuple[int, dict[str, float]]:
    """The number of glottal cycles, and their jitter and shimmer in percent.

    `ignored` holds the start and end times of stretches that `pitch` wrongly calls voiced.
    """
    pulses = call([sound, pitch], "To PointProcess (cc)")
    for start, end in ignored.tolist():
        call(pulses, "Remove points between", start, end)
    measures = {}
    for kind in ("local", "ppq5"):
        measures[f"jitter_{kind}_pct"] = 100 * call(pulses, f"Get jitter ({kind})", *_PERIODS)
    for kind in ("local", "apq5"):
        shimmer = call([sound, pulses], f"Get shimmer ({kind})", *_PERIODS, _AMPLITUDE_RATIO)
        measures[f"shimmer_{kind}_pct"] = 100 * shimmer
    return call(pulses, "Get number of periods", *_PERIODS), measures
