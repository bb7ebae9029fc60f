"""How much higher, louder and quicker a segment of speech is than the rest of its recording."""

import numpy as np

from nadakata.acoustic.prosody_sets import NAMES

# From this many deviations on, a segment is worth pointing out.
AGITATED = 2.0
FEWEST_SEGMENTS = 5
# Each cue's weight, and the least spread that it is given: a monotone must not make a small change large.
# Rate counts least, since it is measured worst and anger can also slow speech down.
_CUES = {
    "pitch_median_st": (2.0, 1.0),
    "pitch_p90_st": (2.0, 1.5),
    "intensity_median_db": (1.5, 2.0),
    "intensity_p90_db": (1.5, 2.0),
    "articulation_rate_syl_per_s": (1.0, 0.5),
}
_MAD_TO_DEVIATION = 1.4826
# So that one wrong value, such as a pitch an octave off, cannot decide alone.
_LARGEST_DEVIATION = 6.0


def agitation(prosody: np.ndarray) -> np.ndarray:
    """The agitation of each segment of one channel: a weighted mean of robust z-scores.

    `prosody` has the shape (segments, len(NAMES)). 0 is the channel's typical voice. The result is NaN for a
    segment without features, and for all of them if there are too few.
    """
    cues = np.asarray(prosody, dtype=float).reshape(-1, len(NAMES))[:, [NAMES.index(name) for name in _CUES]]
    known = np.isfinite(cues)
    usable = known.sum(0) >= FEWEST_SEGMENTS
    if not usable.any():
        return np.full(len(cues), np.nan)
    cues, known = np.where(known, cues, np.nan)[:, usable], known[:, usable]
    weights, least_spreads = np.array(list(_CUES.values()))[usable].T
    offsets = cues - np.nanmedian(cues, axis=0)
    spreads = np.maximum(_MAD_TO_DEVIATION * np.nanmedian(np.abs(offsets), axis=0), least_spreads)
    deviations = np.nan_to_num(offsets / spreads).clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION)
    totals = known @ weights
    return np.divide(deviations @ weights, totals, out=np.full(len(cues), np.nan), where=totals > 0)
