"""Weed out what a pitch tracker takes for voice: narrow-band noise and its own octave errors.

This does the work of a second pass in the speaker's own range, at no cost, and without losing a shout.
"""

import numpy as np

from nadakata.acoustic.contours import MAX_STEP_ST, STEP, Mask, Values

_MIN_TRACK_S = 0.03
_MIN_HARMONICITY_DB = -4.0

# A track this far outside the quartiles of pitch is believed only when it is long and clear.
_OWN_RANGE = (0.7, 1.75)
_SURE_TRACK_S = 0.15
_SURE_HARMONICITY_DB = 3.0


def true_voicing(pitch_hz: Values, harmonicity_db: Values) -> Mask:
    """The frames whose track, a stretch of pitch without a gap or jump, is believable as a whole."""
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
