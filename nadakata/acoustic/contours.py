"""The contours of pitch, intensity and harmonicity, and telling their speech from their pauses.

Windows are joined into one timeline a channel, and every threshold is taken from the whole of it, so the
result does not depend on where the recording was cut.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STEP = 0.01  # seconds between frames
PITCH_FLOOR = 60.0
PITCH_CEILING = 800.0
_SEMITONE_REFERENCE_HZ = 27.5  # as in eGeMAPS
MAX_STEP_ST = 3.0  # no voice moves more semitones in one frame: the tracker has jumped

Values = NDArray[np.floating]
Mask = NDArray[np.bool_]

_SILENCE_DB = 25.0  # this and the shortest pause follow de Jong and Wempe 2009
_MIN_PAUSE_S = 0.3
_MIN_SOUND_S = 0.05
_MIN_VOICING_S = 0.05
_NOISE_MARGIN_DB = 5.0
_DEPTH_DB = 50.0  # a noise gate's or a synthesiser's gaps would otherwise set the range of intensity

_MIN_TRACK_S = 0.03
_MIN_HARMONICITY_DB = -4.0

# A track this far outside the quartiles of pitch is believed only when it is long and clear.
_OWN_RANGE = (0.7, 1.75)
_SURE_TRACK_S = 0.15
_SURE_HARMONICITY_DB = 3.0


@dataclass(frozen=True, eq=False)
class WindowContours:
    """The contours of one window, before any threshold that depends on the whole recording.

    Frames are `STEP` apart, the first at `start` seconds. NaN marks a frame without a value. `perturbation`
    holds the window's jitter and shimmer by name, taken over `periods` glottal cycles.
    """

    start: float
    channel: int | None
    pitch_hz: Values
    intensity_db: Values
    harmonicity_db: Values
    periods: int
    perturbation: dict[str, float]


@dataclass(frozen=True, eq=False)
class SpeechContours:
    """One channel's contours from its first sound, at `start` seconds, to its last.

    Intensity is NaN in pauses; pitch and harmonicity are NaN wherever there is no voice.
    """

    start: float
    pitch_hz: Values
    intensity_db: Values
    harmonicity_db: Values
    pausing: Mask


def in_semitones(hertz: Values) -> Values:
    """Pitch in semitones above 27.5 Hz."""
    return 12 * np.log2(hertz / _SEMITONE_REFERENCE_HZ)


def find_speech(windows: Sequence[WindowContours]) -> list[SpeechContours]:
    """The speech of each channel that holds a voice."""
    found = (_speech(group[0].start, *_timeline(group)) for group in _channels(windows))
    return [speech for speech in found if speech is not None]


def _channels(windows: Sequence[WindowContours]) -> Iterator[list[WindowContours]]:
    """Each channel's windows. Where time steps back, another span or file has begun."""
    current: dict[int | None, list[WindowContours]] = {}
    for window in windows:
        if not len(window.pitch_hz):
            continue
        earlier = current.get(window.channel)
        if earlier and window.start < earlier[-1].start + (len(earlier[-1].pitch_hz) - 2) * STEP:
            yield current.pop(window.channel)
        current.setdefault(window.channel, []).append(window)
    yield from current.values()


def _timeline(windows: Sequence[WindowContours]) -> Values:
    """Rows of pitch, intensity and harmonicity, NaN between the windows."""
    firsts = [round((window.start - windows[0].start) / STEP) for window in windows]
    ends = [first + len(window.pitch_hz) for first, window in zip(firsts, windows, strict=True)]
    frames = np.full((3, max(ends)), np.nan)
    for first, end, window in zip(firsts, ends, windows, strict=True):
        frames[:, first:end] = window.pitch_hz, window.intensity_db, window.harmonicity_db
    return frames


def _speech(
    start: float, pitch_hz: Values, intensity_db: Values, harmonicity_db: Values
) -> SpeechContours | None:
    voiced = true_voicing(pitch_hz, harmonicity_db) & np.isfinite(intensity_db)
    if not voiced.any():
        return None
    loud_db = np.quantile(intensity_db[voiced], 0.95)
    audible = (intensity_db > loud_db - _SILENCE_DB) & (voiced | _above_noise(intensity_db, voiced))
    sounding = without_short_runs(audible, _MIN_SOUND_S)
    voiced &= sounding
    # Rumble passes for a low voice now and then, but its harmonics never outweigh its noise.
    if np.sum(harmonicity_db[voiced] > 0) < round(_MIN_VOICING_S / STEP):
        return None
    talking = _phrases(sounding, voiced)
    phrases = runs(talking)
    spoken = slice(phrases[0, 0], phrases[-1, 1])
    return SpeechContours(
        start=start + spoken.start * STEP,
        pitch_hz=np.where(voiced, pitch_hz, np.nan)[spoken],
        intensity_db=np.where(talking, np.maximum(intensity_db, loud_db - _DEPTH_DB), np.nan)[spoken],
        harmonicity_db=np.where(voiced, harmonicity_db, np.nan)[spoken],
        pausing=~talking[spoken],
    )


def _above_noise(intensity_db: Values, voiced: Mask) -> Mask:
    """On a noisy line the pauses are not 25 dB down, but they are still its quietest part."""
    unvoiced = intensity_db[~voiced & np.isfinite(intensity_db)]
    return intensity_db > (np.quantile(unvoiced, 0.1) + _NOISE_MARGIN_DB if len(unvoiced) else -np.inf)


def _phrases(sounding: Mask, voiced: Mask) -> Mask:
    """Sounds joined across gaps too short for a pause. One without any voice is a click or a breath."""
    sounds = runs(sounding)
    pauses = np.flatnonzero(sounds[1:, 0] - sounds[:-1, 1] >= round(_MIN_PAUSE_S / STEP))
    talking = np.zeros_like(sounding)
    for phrase in np.split(sounds, pauses + 1):
        frames = slice(phrase[0, 0], phrase[-1, 1])
        talking[frames] = voiced[frames].any()
    return talking


def true_voicing(pitch_hz: Values, harmonicity_db: Values) -> Mask:
    """The frames that are really voiced, without narrow-band noise and the tracker's octave errors.

    A track, a run of pitch without a gap or jump, is believed or not as a whole. This does the work of a
    second pass in the speaker's own range, at no cost, and without losing a shout.
    """
    voiced = np.isfinite(pitch_hz)
    if not voiced.any():
        return voiced
    continues = 12 * np.abs(np.diff(np.log2(pitch_hz), prepend=np.nan)) < MAX_STEP_ST
    track = np.cumsum(~continues[voiced]) - 1
    frames = np.bincount(track)
    hertz = np.bincount(track, pitch_hz[voiced]) / frames
    harmonicity = np.bincount(track, harmonicity_db[voiced]) / frames

    possible = (frames >= round(_MIN_TRACK_S / STEP)) & (harmonicity > _MIN_HARMONICITY_DB)
    if possible.any():
        lowest, highest = np.quantile(pitch_hz[voiced][possible[track]], [0.25, 0.75]) * _OWN_RANGE
        sure = (frames >= round(_SURE_TRACK_S / STEP)) & (harmonicity > _SURE_HARMONICITY_DB)
        possible &= sure | ((hertz > lowest) & (hertz < highest))
    voiced[voiced] = possible[track]
    return voiced


def runs(mask: Mask) -> NDArray[np.intp]:
    """The (first, past the last) index of each run of True, with shape (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def run_seconds(mask: Mask) -> NDArray[np.floating]:
    """The length of each run of True, in seconds."""
    return np.diff(runs(mask)).ravel() * STEP


def without_short_runs(mask: Mask, seconds: float) -> Mask:
    """The mask without its runs of True that are shorter than `seconds`."""
    lengths = np.diff(runs(mask)).ravel()
    kept = mask.copy()
    kept[mask] = np.repeat(lengths >= round(seconds / STEP), lengths)
    return kept
