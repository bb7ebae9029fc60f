"""What is heard in a word's place. Each takes the seconds since its cut began."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Wave = NDArray[np.float64]
Filler = Callable[[Wave], Wave]

_LEVEL = 0.125  # 18 dB under full scale, about that of speech
_BEEP_HZ = 1000
# Of a struck bar, as (hertz, share). All fit in a telephone's band.
_PARTIALS = ((880, 0.7), (1320, 0.2), (2429, 0.1))
_STRIKE_SECONDS, _RING_SECONDS, _ATTACK_SECONDS = 0.8, 0.3, 0.004


def _beep(seconds: Wave) -> Wave:
    return _LEVEL * np.sin(2 * np.pi * _BEEP_HZ * seconds)


def _chime(seconds: Wave) -> Wave:
    """Struck again through a long cut, and damped just before, so that no strike clicks."""
    age = seconds % _STRIKE_SECONDS
    edges = np.minimum(np.minimum(age, _STRIKE_SECONDS - age) / _ATTACK_SECONDS, 1)
    tone = sum(share * np.sin(2 * np.pi * hertz * age) for hertz, share in _PARTIALS)
    return 2 * _LEVEL * edges * np.exp(-age / _RING_SECONDS) * tone


FILLERS: dict[str, Filler] = {"mute": np.zeros_like, "beep": _beep, "chime": _chime}
