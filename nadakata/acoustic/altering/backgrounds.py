"""Sounds to lay under speech: coloured noise, or the recordings in a user's folder."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Span
from nadakata.io.audio.content import content_key
from nadakata.io.cache import cache_key
from nadakata.io.tables.folders import find_recordings

_NOISE_SAMPLES = 1 << 19
_LOWEST_HZ = 50  # Below it the noise is flat, or rumble that nobody hears would take all its power.


class Backgrounds:
    """The first minute of each recording. `key` and every draw go by their content, not by their names."""

    def __init__(self, folder: str) -> None:
        path = Path(folder).expanduser()
        if not path.is_dir():
            raise UsageError(f"The background '{folder}' is neither a folder nor white, pink or brown.")
        try:
            self._files = sorted((content_key(Span(file)), file) for file in find_recordings(path))
        except ClipError as error:
            raise UsageError(f"A background recording cannot be used. {error}") from None
        self.key = cache_key([key for key, _ in self._files])

    def draw(self, random: np.random.Generator) -> Samples:
        return _decoded(*self._files[random.integers(len(self._files))])


@cache
def coloured_noise(exponent: int) -> Samples:
    """Half a minute that loops without a seam. Its power falls with frequency to `exponent`."""
    hertz = np.maximum(np.fft.rfftfreq(_NOISE_SAMPLES, 1 / RATE), _LOWEST_HZ)
    phases = np.exp(2j * np.pi * np.random.default_rng(exponent).random(len(hertz)))
    noise = np.fft.irfft(phases * hertz ** (-exponent / 2))
    return (noise / noise.std()).astype(np.float32)


@lru_cache(maxsize=64)
def _decoded(_content: str, file: Path) -> Samples:
    from nadakata.io.audio.audio import stream_audio

    try:
        return next(stream_audio(Span(file, end=60.0), lambda _: None)).samples
    except ClipError as error:
        raise UsageError(f"A background recording cannot be used. {error}") from None
