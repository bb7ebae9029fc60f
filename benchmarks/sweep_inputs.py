"""Manifests of any size whose rows are all distinct, made by cutting and joining the corpora's."""

import wave
from functools import cache
from itertools import cycle

import numpy as np
import pandas as pd
from corpora import DATA, corpus
from splicing import write

from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio


def orders(folder, rows):
    """English clips of 2 to 6 s without transcripts."""
    return _clips(folder / "orders", corpus("orders").assign(speaker=""), rows, (2, 6))[["file", "language"]]


def labelled(folder, rows):
    """Indonesian clips of 2 to 4 s with a speaker, an emotion, and a tweet for a transcript."""
    table = corpus("indowave")
    clips = _clips(folder / "labelled", table[table.label.isin(table.label.unique()[:2])], rows, (2, 4))
    return clips[["file", "speaker", "label", "language"]].assign(text=texts(folder, rows).text)


def calls(folder, rows, column="file"):
    """Telephone calls of about a minute with a side on each channel, each at its own speed."""
    sources, files = (
        corpus("calls")[column],
        [folder / f"call-{column}-{number}.wav" for number in range(rows)],
    )
    for number, file in enumerate(files):
        if not file.exists():
            source, speed = DATA / "calls" / sources[number % len(sources)], 0.93 + number * 0.618 % 0.14
            sides = [_decoded(source, channel) for channel in ((1, 2) if column == "file" else (None,))]
            places = np.arange(0, len(sides[0]) - 1, speed)
            write(file, *(np.interp(places, np.arange(len(side)), side) for side in sides))
    return pd.DataFrame({"file": files, "language": "en"})


def mono_calls(folder, rows):
    """The same calls with both sides on one channel."""
    return calls(folder, rows, "mono")


def minutes(folder, length):
    """One recording of `length` minutes."""
    table, file, rng = corpus("librispeech"), folder / f"{length}-minutes.wav", np.random.default_rng(length)
    if not file.exists():
        _write(file, (_joined(rng.permutation(table.file), 60, rng) for _ in range(length)))
    return pd.DataFrame({"file": [file], "language": "en"})


def texts(folder, rows):
    """Indonesian tweets."""
    return _spliced("id-abusive", rows)


def tweets(folder, rows):
    """English tweets of three classes."""
    return _spliced("en-offensive", rows)


def dialogues(folder, rows):
    """English calls as texts of a few hundred words."""
    return _spliced("en-scam-dialogues", rows)


def _spliced(name, rows):
    """Texts that are each the start of one and the end of another of its class."""
    table = pd.read_csv(DATA / "text" / f"{name}.csv", keep_default_na=False)
    classes = cycle((label, part.text.str.split().tolist()) for label, part in table.groupby("label"))
    made, rng = {}, np.random.default_rng(0)
    while len(made) < rows:
        label, own = next(classes)
        first, second = (own[at] for at in rng.integers(len(own), size=2))
        made[" ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])] = label
    return pd.DataFrame({"text": list(made), "label": list(made.values()), "language": name[:2]})


def _clips(folder, table, rows, lengths):
    """A clip depends on its number alone, so a larger manifest holds the smaller ones."""
    folder.mkdir(exist_ok=True)
    groups = [part.to_dict("records") for _, part in table.groupby(["speaker", "label"])]
    made = []
    for number in range(rows):
        rng, file = np.random.default_rng(number), folder / f"{number}.wav"
        sources = list(rng.permutation(groups[number % len(groups)]))
        if not file.exists():
            _write(file, [_joined([source["file"] for source in sources], rng.uniform(*lengths), rng)])
        made.append(sources[0] | {"file": file})
    return pd.DataFrame(made)


def _joined(files, length, rng):
    """Pieces of `files` in turn, each from its own place and at its own speed and gain."""
    sources, pieces, wanted = cycle(files), [], round(length * RATE)
    while sum(map(len, pieces)) < wanted:
        samples = _decoded(next(sources))
        places = np.arange(rng.uniform(0, len(samples) / 4), len(samples) - 1, rng.uniform(0.9, 1.1))[:wanted]
        pieces.append(np.interp(places, np.arange(len(samples)), samples) * rng.uniform(0.3, 0.9))
    return np.concatenate(pieces)[:wanted]


@cache
def _decoded(file, channel=None):
    return np.concatenate(
        [audio.samples for audio in stream_audio(Span(DATA / file, channel=channel), print)]
    )


def _write(file, pieces):
    draft = file.with_suffix(".part")
    with wave.open(str(draft), "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        for samples in pieces:
            out.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    draft.replace(file)
