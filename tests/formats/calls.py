"""Long recordings, joined from the examples. The pinned scores of long rows are of exactly these samples."""

import wave

import av
import numpy as np

RATE = 16_000


def join_clips(clips, path):
    """Write the `clips` to the WAV file `path`, with a second of silence after each."""
    pieces = []
    for clip in clips:
        resampler = av.AudioResampler("s16", "mono", RATE)
        with av.open(str(clip)) as container:
            for frame in [*container.decode(audio=0), None]:
                pieces += [part.to_ndarray()[0] for part in resampler.resample(frame)]
        pieces.append(np.zeros(RATE, np.int16))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.concatenate(pieces).astype("<i2").tobytes())
    return path
