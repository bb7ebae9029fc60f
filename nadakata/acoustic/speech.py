"""Join windows into one timeline a side, and tell its speech from its pauses.

Every threshold is taken from the whole side, so the result does not depend on where it was cut.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.acoustic.contours import STEP, Contours, Mask, Values
from nadakata.acoustic.runs import runs, without_short_runs
from nadakata.acoustic.voicing import true_voicing

_SILENCE_DB = 25.0  # this and the shortest pause follow de Jong and Wempe 2009
_MIN_PAUSE_S = 0.3
_MIN_SOUND_S = 0.05
_MIN_VOICING_S = 0.05
_NOISE_MARGIN_DB = 5.0
_DEPTH_DB = 50.0  # a noise gate's or a synthesiser's gaps would otherwise set the range of intensity


@dataclass(frozen=True, eq=False)
class Speech:
    """One side's frames from its first sound, at `start` seconds, to its last.

    Intensity is NaN in pauses; pitch and harmonicity are NaN wherever there is no voice.
    """

    start: float
    pitch_hz: Values
    intensity_db: Values
    harmonicity_db: Values
    pausing: Mask


def find_speech(windows: Sequence[Contours]) -> list[Speech]:
    """The speech of each side in which a voice is heard."""
    found = (_speech(side[0].start, *_timeline(side)) for side in _sides(windows))
    return [speech for speech in found if speech is not None]


def _sides(windows: Sequence[Contours]) -> Iterator[list[Contours]]:
    """Each channel's windows. Where time steps back, another span or file has begun."""
    current: dict[int | None, list[Contours]] = {}
    for window in windows:
        if not len(window.pitch_hz):
            continue
        side = current.get(window.channel)
        if side and window.start < side[-1].start + (len(side[-1].pitch_hz) - 2) * STEP:
            yield current.pop(window.channel)
        current.setdefault(window.channel, []).append(window)
    yield from current.values()


def _timeline(side: Sequence[Contours]) -> Values:
    """Rows of pitch, intensity and harmonicity, NaN between the windows."""
    firsts = [round((window.start - side[0].start) / STEP) for window in side]
    ends = [first + len(window.pitch_hz) for first, window in zip(firsts, side, strict=True)]
    frames = np.full((3, max(ends)), np.nan)
    for first, end, window in zip(firsts, ends, side, strict=True):
        frames[:, first:end] = window.pitch_hz, window.intensity_db, window.harmonicity_db
    return frames


def _speech(start: float, pitch_hz: Values, intensity_db: Values, harmonicity_db: Values) -> Speech | None:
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
    return Speech(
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
