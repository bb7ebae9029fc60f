"""What a warm pipeline adds to its networks' own time, and how long a text takes.

    python benchmarks/pipeline.py

The networks' time is that of Whisper's two networks, the text classifier and the voice detector, taken inside
the same calls.
"""

import time
from statistics import median

import pandas as pd
from corpora import DATA, describe_machine, short_english, timed

import nadakata
from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio
from nadakata.pretrained.vad import SpeechDetector

CLIPS, TEXTS = 30, 1000


def clocked(owner, name, seconds):
    """Add the time of every call of a method to `seconds[0]`."""
    method = getattr(owner, name)

    def call(*arguments):
        started = time.perf_counter()
        try:
            return method(*arguments)
        finally:
            seconds[0] += time.perf_counter() - started

    setattr(owner, name, call)


def arrays():
    files = short_english().file[:CLIPS].map(DATA.joinpath)
    clips = [next(stream_audio(Span(file), print)).samples for file in files]
    pipeline, networks = nadakata.Pipeline("toxic", language="en").warm(), [0.0]
    clocked(pipeline.extractor.networks.threads, "map", networks)
    clocked(SpeechDetector, "__call__", networks)
    alone, seconds = timed(lambda: [pipeline(clip, sample_rate=RATE) for clip in clips])
    print(
        f"{CLIPS} arrays of {sum(map(len, clips)) / RATE / CLIPS:.1f} s, one a call: "
        f"{1000 * seconds / CLIPS:.0f} ms each, {seconds / networks[0]:.3f} times the networks' time"
    )
    pairs = zip(alone, pipeline(files.tolist()), strict=True)
    gap = max(abs(one.probabilities["toxic"] - other.probabilities["toxic"]) for one, other in pairs)
    print(f"The same clips as files, in one batch: probabilities within {gap:.1g}")


def texts():
    tweets = pd.read_csv(DATA / "text" / "id-abusive.csv").text[:TEXTS]
    for name in ("toxic", "scam"):
        pipeline = nadakata.Pipeline(name, language="id")
        pipeline(text="Selamat pagi.")
        times = [1000 * timed(lambda: pipeline(text=text))[1] for text in tweets]  # noqa: B023
        print(f"{name}, a tweet a call: median {median(times):.2f} ms, mean {sum(times) / TEXTS:.2f} ms")


if __name__ == "__main__":
    print(describe_machine())
    texts()
    arrays()
