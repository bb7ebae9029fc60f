"""The names of the prosody features, what each means, and the sets they form."""

VERSION = 1

DESCRIPTIONS: dict[str, str] = {
    "pitch_mean_hz": "average pitch",
    "pitch_range_hz": "pitch range",
    "pitch_sd_hz": "pitch variation",
    "pitch_median_hz": "typical pitch",
    "pitch_p10_st": "pitch of the low notes",
    "pitch_median_st": "typical pitch in semitones",
    "pitch_p90_st": "pitch of the high notes",
    "pitch_range_st": "pitch range in semitones",
    "pitch_sd_st": "pitch variation in semitones",
    "pitch_iqr_st": "usual spread of pitch",
    "pitch_slope_st_per_s": "upward drift of pitch through a phrase",
    "pitch_movement_st_per_s": "speed of pitch changes",
    "pitch_rise_st_per_s": "steepness of pitch rises",
    "pitch_fall_st_per_s": "steepness of pitch falls",
    "pitch_rising_fraction": "share of time that pitch is rising",
    "intensity_mean_db": "average loudness",
    "intensity_range_db": "loudness range",
    "intensity_sd_db": "loudness variation",
    "intensity_p10_db": "loudness of the quiet parts",
    "intensity_median_db": "typical loudness",
    "intensity_p90_db": "loudness of the loud parts",
    "intensity_iqr_db": "usual spread of loudness",
    "intensity_slope_db_per_s": "growth of loudness through a phrase",
    "intensity_movement_db_per_s": "speed of loudness changes",
    "intensity_rise_db_per_s": "sharpness of loudness rises",
    "intensity_fall_db_per_s": "sharpness of loudness falls",
    "speaking_rate_syl_per_s": "speaking rate",
    "articulation_rate_syl_per_s": "speaking rate between pauses",
    "pause_rate_per_min": "frequency of pauses",
    "pause_mean_s": "length of pauses",
    "pause_fraction": "share of time spent pausing",
    "voiced_fraction": "share of speech that is voiced",
    "voiced_run_mean_s": "length of unbroken voicing",
    "jitter_local_pct": "unsteadiness of pitch (jitter)",
    "jitter_ppq5_pct": "unsteadiness of pitch over five cycles (jitter)",
    "shimmer_local_pct": "unsteadiness of loudness (shimmer)",
    "shimmer_apq5_pct": "unsteadiness of loudness over five cycles (shimmer)",
    "harmonicity_mean_db": "clearness of the voice (harmonicity)",
    "harmonicity_sd_db": "variation in the clearness of the voice",
}

NAMES: tuple[str, ...] = tuple(DESCRIPTIONS)

# Gumelar et al. 2024, Algorithm 3.
_PITCH = ("pitch_mean_hz", "pitch_range_hz", "pitch_sd_hz")
_INTENSITY = ("intensity_mean_db", "intensity_range_db", "intensity_sd_db")
_RATE = ("speaking_rate_syl_per_s",)

SETS: dict[str, tuple[str, ...]] = {
    "psr": _PITCH + _RATE,
    "isr": _INTENSITY + _RATE,
    "pisr": _PITCH + _INTENSITY + _RATE,
    "prosody": NAMES,
}
