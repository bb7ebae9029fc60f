"""Prosody in two steps: `measure` each window, in any process, then `summarise` a recording's windows.

Praat's analyses of a window share one pitch track, which is the costly part.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from parselmouth import Pitch, Sound
from parselmouth.praat import call

from nadakata.acoustic import prosody_statistics
from nadakata.acoustic.contours import (
    PITCH_CEILING,
    PITCH_FLOOR,
    STEP,
    Values,
    WindowContours,
    find_speech,
    runs,
    true_voicing,
)
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.core.audio import RATE, Audio

_HOP = round(STEP * RATE)
# Over half the longest analysis window, so that frames reach both ends of the shortest clip. Praat centres
# its frames in the sound; with the quarter hop they fall on ours, clear of any rounding in their number.
_MARGIN = 8 * _HOP + _HOP // 4

_DECIMATION = 4
_LOW_PASS_HZ = (800, 2000)
_FFT_BLOCK = 2048

# The defaults of Praat's voice report: all times, shortest and longest period, largest period ratio.
_PERIODS = (0, 0, 0.0001, 0.02, 1.3)
_AMPLITUDE_RATIO = 1.6

_WINDOW_PERIODS = 4.5  # in a window, as in Praat; with fewer, a low voice never reads as clear
_SHORTEST_WINDOW = 0.03 * RATE
_LONGEST_WINDOW = round(_WINDOW_PERIODS * RATE / PITCH_FLOOR)
_FFT_SIZE = 1536  # holds the longest window and its period without wrapping round
_OMEGA = (2 * np.pi * np.fft.rfftfreq(_FFT_SIZE)).astype(np.float32)
_FRAMES_IN_CACHE = 64
_HALF_LAG = np.cos(_OMEGA / 2), np.sin(_OMEGA / 2)
_LIMITS = (0.01, 0.9999)  # -20 and 40 dB


def measure(audio: Audio) -> WindowContours:
    """The contours of one window. Digital silence at its ends changes nothing."""
    nonzero = np.flatnonzero(audio.samples)
    samples = audio.samples[nonzero[0] : nonzero[-1] + 1].astype(np.float64) if len(nonzero) else np.zeros(1)
    if np.ptp(samples) == 0:
        nothing = np.empty(0, np.float32)
        return WindowContours(
            audio.start, audio.channel, nothing, nothing, nothing, periods=0, perturbation={}
        )
    padded = np.pad(samples - samples.mean(), (_MARGIN, -len(samples) % _HOP + _MARGIN))
    times = (_MARGIN + np.arange(0, len(samples), _HOP)) / RATE
    sound = Sound(padded, RATE)
    pitch = track_pitch(sound)
    pitch_hz = pitch_at(pitch, times)
    harmonicity_db = harmonicity_at(padded, times, pitch_hz)
    mistaken = runs(np.isfinite(pitch_hz) & ~true_voicing(pitch_hz, harmonicity_db))
    periods, perturbation = jitter_and_shimmer(sound, pitch, ignored=times[0] + (mistaken - 0.5) * STEP)
    return WindowContours(
        start=audio.start + int(nonzero[0]) / RATE,
        channel=audio.channel,
        pitch_hz=pitch_hz.astype(np.float32),
        intensity_db=intensity_at(sound, times).astype(np.float32),
        harmonicity_db=harmonicity_db.astype(np.float32),
        periods=periods,
        perturbation=perturbation,
    )


def measure_clip(clip: tuple[Audio, bool]) -> tuple[WindowContours, NDArray[np.float32] | None]:
    """A window's contours, and with them its summary if the window is all of its recording."""
    audio, is_whole = clip
    contours = measure(audio)
    return contours, summarise([contours]) if is_whole else None


def summarise(windows: Sequence[WindowContours]) -> NDArray[np.float32]:
    """The features of `NAMES` over a recording's windows, given in order. All NaN without a voice."""
    features: dict[str, float] = {}
    if channels := find_speech(windows):
        features |= prosody_statistics.pitch_statistics(channels)
        features |= prosody_statistics.intensity_statistics(channels)
        features |= prosody_statistics.timing_statistics(channels)
        features |= prosody_statistics.quality_statistics(channels, windows)
    return np.array([features.get(name, np.nan) for name in NAMES], np.float32)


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
    """The pitch in Hz of the frames nearest to `times`; NaN where Praat writes 0 for unvoiced."""
    hertz = pitch.selected_array["frequency"][np.rint((times - pitch.x1) / STEP).astype(int)]
    return np.where(hertz > 0, hertz, np.nan)


def intensity_at(sound: Sound, times: Values) -> Values:
    """The intensity in decibels at `times`; NaN where Praat writes -300 for digital silence."""
    intensity = sound.to_intensity(minimum_pitch=PITCH_FLOOR, time_step=STEP)
    decibels = intensity.values[0]
    return np.interp(times, intensity.xs(), np.where(decibels > -200, decibels, np.nan))


def jitter_and_shimmer(sound: Sound, pitch: Pitch, ignored: Values) -> tuple[int, dict[str, float]]:
    """The number of glottal cycles, and their jitter and shimmer in percent.

    `ignored` holds the start and end times of runs that `pitch` wrongly calls voiced.
    """
    pulses = call([sound, pitch], "To PointProcess (cc)")
    for start, end in ignored.tolist():
        call(pulses, "Remove points between", start, end)
    features = {}
    for kind in ("local", "ppq5"):
        features[f"jitter_{kind}_pct"] = 100 * call(pulses, f"Get jitter ({kind})", *_PERIODS)
    for kind in ("local", "apq5"):
        shimmer = call([sound, pulses], f"Get shimmer ({kind})", *_PERIODS, _AMPLITUDE_RATIO)
        features[f"shimmer_{kind}_pct"] = 100 * shimmer
    return call(pulses, "Get number of periods", *_PERIODS), features


def harmonicity_at(samples: Values, times: Values, pitch_hz: Values) -> Values:
    """The harmonics-to-noise ratio (Boersma 1993) in decibels at `times`; NaN where `pitch_hz` is.

    Each time lies at least half a window inside `samples`. Praat's own command searches every frame for its
    period again, which costs about as much as all the other features together. Here the full-band
    autocorrelation is only followed from the known period to its peak.
    """
    voiced = np.isfinite(pitch_hz)
    lags = (RATE / pitch_hz[voiced]).astype(np.float32)
    widths = np.clip(_WINDOW_PERIODS * lags, _SHORTEST_WINDOW, _LONGEST_WINDOW)
    samples, times, peak = samples.astype(np.float32), times[voiced], np.empty_like(lags)
    for first in range(0, len(lags), _FRAMES_IN_CACHE):
        some = slice(first, first + _FRAMES_IN_CACHE)
        peak[some] = _peak_correlation(
            _power_spectra(samples, times[some], widths[some]), lags[some], widths[some]
        )
    # A changing amplitude can carry the peak over 1; Praat reflects it.
    periodic = np.clip(np.minimum(peak, 1 / np.maximum(peak, 1)), *_LIMITS)
    decibels = np.full(len(voiced), np.nan)
    decibels[voiced] = 10 * np.log10(periodic / (1 - periodic))
    return decibels


def _power_spectra(samples: Values, times: Values, widths: Values) -> Values:
    """One row a time, under a Hann window of that time's width."""
    half = min(int(widths.max()) // 2 + 1, _LONGEST_WINDOW // 2)
    firsts = np.rint(times * RATE).astype(int) - half
    frames = sliding_window_view(samples, 2 * half)[firsts]
    windows = np.arange(-half, half, dtype=np.float32) * (np.pi / widths[:, None])
    windows = np.square(
        np.cos(np.clip(windows, -np.pi / 2, np.pi / 2, out=windows), out=windows), out=windows
    )
    frames -= (np.einsum("ft,ft->f", frames, windows) / windows.sum(axis=1))[:, None]
    # With a norm, NumPy stays in single precision, which is several times as fast.
    spectra = np.fft.rfft(frames * windows, _FFT_SIZE, norm="ortho")
    return spectra.real**2 + spectra.imag**2


def _peak_correlation(power: Values, lags: Values, widths: Values) -> Values:
    """The top of the parabola through each frame's normalised autocorrelation around its lag."""
    total = np.maximum(power.sum(axis=1), np.finfo(np.float32).tiny)
    angles = lags[:, None] * _OMEGA
    cosines, sines = power * np.cos(angles), power * np.sin(angles)
    even, odd = cosines @ _HALF_LAG[0], sines @ _HALF_LAG[1]
    windowed = np.array([even + odd, cosines.sum(axis=1), even - odd]) / total
    before, middle, after = windowed / _hann_correlation(
        (lags + np.array([[-0.5], [0], [0.5]], np.float32)) / widths
    )
    slope, bend = (after - before) / 2, np.minimum(before - 2 * middle + after, -1e-9)
    step = np.clip(-slope / bend, -2, 2)
    return middle + slope * step + bend * step**2 / 2


def _hann_correlation(share: Values) -> Values:
    """The window's own autocorrelation at a lag of this share of its width."""
    angle = 2 * np.pi * share
    return (1 - share) * (2 + np.cos(angle)) / 3 + np.sin(angle) / (2 * np.pi)
