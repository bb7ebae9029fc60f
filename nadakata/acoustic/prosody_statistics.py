"""The prosody features: statistics of the contours, pooled over channels. One without a value is left out."""

from collections.abc import Sequence

import numpy as np

from nadakata.acoustic.contours import (
    MAX_STEP_ST,
    STEP,
    Mask,
    SpeechContours,
    Values,
    WindowContours,
    in_semitones,
    run_seconds,
    runs,
)

_MIN_DIP_DB = 2.0


def pitch_statistics(channels: Sequence[SpeechContours]) -> dict[str, float]:
    """The distribution, movement and slope of pitch."""
    semitones = [in_semitones(channel.pitch_hz) for channel in channels]
    steps = _pool([np.diff(contour) for contour in semitones])
    steps = steps[np.abs(steps) < MAX_STEP_ST]
    return {
        **_distribution("pitch_{}_hz", [channel.pitch_hz for channel in channels]),
        **_distribution("pitch_{}_st", semitones),
        **_movement("pitch_{}_st_per_s", steps),
        "pitch_slope_st_per_s": _phrase_slope(semitones, channels),
        "pitch_rising_fraction": float(np.mean(steps > 0)) if len(steps) else np.nan,
    }


def intensity_statistics(channels: Sequence[SpeechContours]) -> dict[str, float]:
    """The distribution, movement and slope of intensity."""
    decibels = [channel.intensity_db for channel in channels]
    return {
        **_distribution("intensity_{}_db", decibels),
        **_movement("intensity_{}_db_per_s", _pool([np.diff(contour) for contour in decibels])),
        "intensity_slope_db_per_s": _phrase_slope(decibels, channels),
    }


def timing_statistics(channels: Sequence[SpeechContours]) -> dict[str, float]:
    """The speaking rate, the pauses and the share of voicing."""
    syllables = sum(
        count_syllables(channel.intensity_db, np.isfinite(channel.pitch_hz)) for channel in channels
    )
    pauses = _pool([run_seconds(channel.pausing) for channel in channels])
    voicings = _pool([run_seconds(np.isfinite(channel.pitch_hz)) for channel in channels])
    seconds = sum(len(channel.pausing) for channel in channels) * STEP
    talking = seconds - pauses.sum()
    return {
        "speaking_rate_syl_per_s": syllables / seconds,
        "articulation_rate_syl_per_s": syllables / talking,
        "pause_rate_per_min": 60 * len(pauses) / seconds,
        "pause_mean_s": _mean_or_zero(pauses),
        "pause_fraction": pauses.sum() / seconds,
        "voiced_fraction": voicings.sum() / talking,
        "voiced_run_mean_s": voicings.mean(),
    }


def quality_statistics(
    channels: Sequence[SpeechContours], windows: Sequence[WindowContours]
) -> dict[str, float]:
    """Voice quality: harmonicity, and the windows' jitter and shimmer weighted by their cycles."""
    features = _distribution("harmonicity_{}_db", [channel.harmonicity_db for channel in channels])
    for name in {name for window in windows for name in window.perturbation}:
        taken = [window for window in windows if np.isfinite(window.perturbation.get(name, np.nan))]
        if periods := sum(window.periods for window in taken):
            features[name] = sum(window.perturbation[name] * window.periods for window in taken) / periods
    return features


def _pool(contours: Sequence[Values]) -> Values:
    values = np.concatenate(contours)
    return values[np.isfinite(values)]


def _mean_or_zero(values: Values) -> float:
    return float(values.mean()) if len(values) else 0.0


def _distribution(name: str, contours: Sequence[Values]) -> dict[str, float]:
    values = _pool(contours)
    p1, p10, p25, median, p75, p90, p99 = np.percentile(values, [1, 10, 25, 50, 75, 90, 99])
    moments = {"mean": values.mean(), "sd": values.std()}
    quantiles = {"p10": p10, "median": median, "p90": p90, "iqr": p75 - p25, "range": p99 - p1}
    return {name.format(kind): value for kind, value in (moments | quantiles).items()}


def _movement(name: str, steps: Values) -> dict[str, float]:
    if not len(steps):
        return {}
    speeds = {"movement": np.abs(steps), "rise": steps[steps > 0], "fall": -steps[steps < 0]}
    return {name.format(kind): _mean_or_zero(speed) / STEP for kind, speed in speeds.items()}


def _phrase_slope(contours: Sequence[Values], channels: Sequence[SpeechContours]) -> float:
    """The least-squares slope a second that the phrases share, each at a level of its own."""
    covariance = variance = 0.0
    for contour, channel in zip(contours, channels, strict=True):
        for first, end in runs(~channel.pausing):
            frames = first + np.flatnonzero(np.isfinite(contour[first:end]))
            if len(frames):
                times = (frames - frames.mean()) * STEP
                covariance += np.sum(times * contour[frames])
                variance += np.sum(times**2)
    return covariance / variance if variance else np.nan


def count_syllables(intensity_db: Values, voiced: Mask) -> int:
    """The number of syllable nuclei: voiced peaks of intensity (de Jong and Wempe 2009)."""
    return int(voiced[intensity_peaks(intensity_db)].sum())


def intensity_peaks(intensity_db: Values) -> list[int]:
    """The frames that stand 2 dB above the dips on both sides. NaN and the two ends count as silence.

    This is `scipy.signal.find_peaks` with a prominence, without the second that its import takes.
    """
    levels = np.nan_to_num(np.concatenate([[np.nan], intensity_db, [np.nan]]), nan=-1000)
    turns = np.flatnonzero(np.diff(np.diff(levels) > 0, append=True)) + 1
    peaks = []
    top, extreme, climbing = 0, -1000.0, False
    for index, level in zip(turns.tolist(), levels[turns].tolist(), strict=True):
        change = level - extreme if climbing else extreme - level
        if change <= -_MIN_DIP_DB:
            if climbing:
                peaks.append(top - 1)
            climbing = not climbing
        elif change <= 0:
            continue
        top, extreme = index, level
    return peaks
