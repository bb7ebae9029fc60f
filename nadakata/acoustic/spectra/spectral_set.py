"""The set `spectral`: statistics of MFCCs, centroid, roll-off and flux over the frames that sound."""

from typing import Literal

from nadakata.acoustic.extractor import BaseFeatureSettings
from nadakata.acoustic.spectra.settings import Mfcc

MFCC = Mfcc()

_CEPSTRA = ["level across the spectrum", "weight of low over high frequencies"]
_CEPSTRA += [f"timbre (MFCC {number})" for number in range(2, MFCC.coefficients)]
_MEASURES = {f"mfcc_{number}": words for number, words in enumerate(_CEPSTRA)} | {
    "centroid_hz": "brightness of the voice (spectral centroid)",
    "rolloff_hz": "reach into high frequencies (spectral roll-off)",
    "flux": "change of the sound from moment to moment (spectral flux)",
}
_DESCRIPTIONS = (
    {f"{name}_mean": words for name, words in _MEASURES.items()}
    | {f"{name}_sd": f"variation in {words}" for name, words in _MEASURES.items()}
    | {f"mfcc_{number}_delta_sd": f"speed of changes in {words}" for number, words in enumerate(_CEPSTRA)}
)


class Spectral(BaseFeatureSettings):
    name: Literal["spectral"] = "spectral"

    @property
    def columns(self) -> list[str]:
        return [f"spectral_{name}" for name in _DESCRIPTIONS]

    def describe(self, column: str) -> str:
        return _DESCRIPTIONS[column.removeprefix("spectral_")]
