"""PyAV's frames as 16 kHz arrays."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import av
import numpy as np

from nadakata.core.audio import RATE, Samples

_FULL_SCALE = {"s16": 2**15, "s16p": 2**15, "flt": 1, "fltp": 1}


def resample_frames(frames: Iterable[av.AudioFrame]) -> Iterator[tuple[Samples, bool]]:
    """Samples of shape (channels, n) at `RATE`, each with whether it is surround sound."""
    for frame in _resampled(frames):
        samples = _samples(frame)
        yield samples, len(samples) > 2 and any(channel.name == "LFE" for channel in frame.layout.channels)


def as_frame(samples: Samples, rate: int) -> av.AudioFrame:
    """Samples of shape (channels, n), in no known layout."""
    layout = {1: "mono", 2: "stereo"}.get(len(samples), f"{len(samples)} channels")
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T).reshape(1, -1), "flt", layout)
    frame.sample_rate = rate
    return frame


def _resampled(chunks: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    for (form, _, rate), run in groupby(chunks, lambda c: (c.format.name, c.layout.name, c.sample_rate)):
        if rate == RATE and form in _FULL_SCALE:
            yield from run
        else:
            # Else it starts a thread a core, and they live until the garbage collector comes by.
            resampler = av.AudioResampler("fltp", rate=RATE, threads=1)
            for chunk in chain(run, [None]):
                yield from resampler.resample(chunk)


def _samples(frame: av.AudioFrame) -> Samples:
    values = frame.to_ndarray()
    if not frame.format.is_planar:
        values = values.reshape(frame.samples, -1).T
    with np.errstate(invalid="ignore"):  # NaN has its own warning.
        return np.multiply(values, 1 / _FULL_SCALE[frame.format.name], dtype=np.float32, order="C")
