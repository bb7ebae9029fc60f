"""Pitch and loudness at a byte a frame. Zero is a frame without the measure."""

import base64

import numpy as np

STEP = 0.02
SCALE = {"step": STEP, "lowestHertz": 40, "perOctave": 48, "perDecibel": 2}


def pack_contours(pitch_hz: np.ndarray, intensity_db: np.ndarray) -> dict[str, str] | None:
    """None where nothing sounds."""
    if np.isnan(intensity_db).all():
        return None
    return {
        "pitch": _packed(SCALE["perOctave"] * np.log2(pitch_hz / SCALE["lowestHertz"])),
        "loudness": _packed(SCALE["perDecibel"] * intensity_db),
    }


def _packed(levels: np.ndarray) -> str:
    return base64.b64encode(np.nan_to_num(levels.round().clip(1, 255)).astype(np.uint8).tobytes()).decode()
