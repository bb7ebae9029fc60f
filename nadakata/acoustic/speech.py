"""Join windows into one timeline a side, and tell its speech from its pauses.

Every threshold is taken from the whole side, so the result does not depend on where it was cut.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.acoustic.contours import STEP, Contours, Mask, Values
from nadakata.acoustic.runs import runs, without_short_runs

_SILENCE_DB = 25.0  # this and the shortest pause follow de Jong and Wempe 2009
_MIN_PAUSE_S = 0.3
_MIN_SOUND_S = 0.05
_MIN_VOICING_S = 0.03
_MIN_TOTAL_VOICING_S = 0.05


@dataclass(frozen=True, eq=False)
class Speech:
    """One side's frames from its first sound to its last.

    Intensity is NaN in silence; pitch and harmonicity are NaN wherever there is no voice.
    """

    pitch_hz: Values
    intensity_db: Values
    harmonicity_db: Values
    pausing: Mask


def find_speech(windows: Sequence[Contours]) -> list[Speech]:
    """The speech of each side in which a voice is heard."""
    found = (_speech(*_timeline(side)) for side in _sides(windows))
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


def _speech(pitch_hz: Values, intensity_db: Values, harmonicity_db: Values) -> Speech | None:
    voiced = without_short_runs(np.isfinite(pitch_hz + intensity_db), _MIN_VOICING_S)
    if not voiced.any():
        return None
    sounding = without_short_runs(intensity_db > _silence_db(intensity_db, voiced), _MIN_SOUND_S)
    voiced &= sounding
    if voiced.sum() < round(_MIN_TOTAL_VOICING_S / STEP):
        return None
    sounds = runs(sounding)
    spoken = slice(sounds[0, 0], sounds[-1, 1])
    voiced &= _in_own_range(pitch_hz, voiced)
    return Speech(
        pitch_hz=np.where(voiced, pitch_hz, np.nan)[spoken],
        intensity_db=np.where(sounding, intensity_db, np.nan)[spoken],
        harmonicity_db=np.where(voiced, harmonicity_db, np.nan)[spoken],
        pausing=without_short_runs(~sounding[spoken], _MIN_PAUSE_S),
    )


def _silence_db(intensity_db: Values, voiced: Mask) -> float:
    return float(np.quantile(intensity_db[voiced], 0.95) - _SILENCE_DB)


def _in_own_range(pitch_hz: Values, voiced: Mask) -> Mask:
    """False for the tracker's octave errors, which lie far outside the side's quartiles."""
    lower, upper = np.quantile(pitch_hz[voiced], [0.25, 0.75])
    return (pitch_hz > 0.6 * lower) & (pitch_hz < 2 * upper)
