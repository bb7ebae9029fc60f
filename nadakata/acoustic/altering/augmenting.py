"""One augmented copy: the amounts that it draws, and what they do to each block."""

import numpy as np

from nadakata.acoustic.altering.backgrounds import Backgrounds, coloured_noise
from nadakata.acoustic.augmentation import COLOURS, Augmentation
from nadakata.acoustic.telephone import telephone_band
from nadakata.core.audio import RATE, Audio, Samples

_SNR_RANGE_DB = 15
_MU = 255


class Copy:
    """Equal seeds give equal copies, and changing one setting leaves the others' draws as they were."""

    def __init__(self, settings: Augmentation, seed: int, backgrounds: Backgrounds | None) -> None:
        self._random = random = np.random.default_rng(seed)
        stretch, pitch, gain, shift = random.uniform(-1, 1, 4).tolist()
        noise, background, line = random.random(3).tolist()
        self._longer = 1 + stretch * settings.stretch
        self._higher = 2 ** (pitch * settings.pitch_semitones / 12)
        self._gain = 10 ** (gain * settings.gain_db / 20)
        self._delay = round(shift * settings.shift_seconds * RATE)
        self._on_telephone = line < settings.telephone
        self._overlays: list[tuple[Samples, float]] = []
        if settings.noise_snr_db is not None:
            self._overlays.append((coloured_noise(0), settings.noise_snr_db + noise * _SNR_RANGE_DB))
        if settings.background:
            sound = backgrounds.draw(random) if backgrounds else coloured_noise(COLOURS[settings.background])
            self._overlays.append((sound, settings.background_snr_db + background * _SNR_RANGE_DB))

    def alter(self, samples: Samples) -> Samples:
        if self._longer != 1 or self._higher != 1:
            from nadakata.acoustic.altering.warping import warp

            samples = warp(samples, self._longer, self._higher)
        level = float(samples.std())
        for sound, snr_db in self._overlays:
            first = self._random.integers(len(sound))
            under = sound.take(np.arange(first, first + len(samples)), mode="wrap")
            if own := float(under.std()):
                samples = samples + under * (level / own * 10 ** (-snr_db / 20))
        if self._on_telephone:
            samples = _companded(telephone_band(Audio(samples)).samples)
        return samples * self._gain

    def shift(self, samples: Samples) -> Samples:
        """The length stays, and silence fills the gap. At least three quarters of the block are kept."""
        count = min(abs(self._delay), len(samples) // 4)
        if self._delay > 0:
            return np.pad(samples[: len(samples) - count], (count, 0))
        return np.pad(samples[count:], (0, count))


def _companded(samples: Samples) -> Samples:
    """Rounded to the 8 bits of a telephone's mu-law codec."""
    full = max(float(np.abs(samples).max()), 1.0)
    top = np.log1p(np.float32(_MU))
    codes = np.rint(np.log1p(np.abs(samples) * (_MU / full)) * (127 / top))
    return np.copysign(np.expm1(codes * (top / 127)) * (full / _MU), samples)
