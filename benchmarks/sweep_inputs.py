"""Manifests of any size whose rows are all distinct, made by cutting and joining the corpora's."""

import wave
from functools import cache
from itertools import cycle

import numpy as np
import pandas as pd
from corpora import DATA, corpus

from nadakata.core.audio import RATE
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio


def english(folder, rows):
    """Clips of 2 to 6 s without transcripts."""
    table = _clips(folder / "english", corpus("librispeech").assign(label=""), rows, (2, 6))
    return table[["file", "language"]]


def labelled(folder, rows):
    """Clips of 2 to 4 s with a speaker, an emotion and the text of their first part."""
    return _clips(folder / "labelled", corpus("emodb").query("label in ('anger', 'neutral')"), rows, (2, 4))


def seconds(folder, rows):
    """Clips of one second."""
    return _clips(folder / "seconds", corpus("emodb"), rows, (1, 1))[["file"]]


def minutes(folder, length):
    """One recording of `length` minutes."""
    table, file, rng = corpus("librispeech"), folder / f"{length}-minutes.wav", np.random.default_rng(length)
    if not file.exists():
        _write(file, (_joined(rng.permutation(table.file), 60, rng) for _ in range(length)))
    return pd.DataFrame({"file": [file], "language": "en"})


def texts(folder, rows):
    """Indonesian tweets, each the start of one and the end of another of its class."""
    table = pd.read_csv(DATA / "text" / "id-abusive.csv", keep_default_na=False)
    classes = cycle((label, part.text.str.split().tolist()) for label, part in table.groupby("label"))
    made, rng = {}, np.random.default_rng(0)
    while len(made) < rows:
        label, tweets = next(classes)
        first, second = (tweets[at] for at in rng.integers(len(tweets), size=2))
        made[" ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])] = label
    return pd.DataFrame({"text": list(made), "label": list(made.values()), "language": "id"})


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
    return pd.DataFrame(made)[["file", "speaker", "label", "language", "text"]]


def _joined(files, length, rng):
    """Pieces of `files` in turn, each from its own place and at its own speed and gain."""
    sources, pieces, wanted = cycle(files), [], round(length * RATE)
    while sum(map(len, pieces)) < wanted:
        samples = _decoded(next(sources))
        places = np.arange(rng.uniform(0, len(samples) / 4), len(samples) - 1, rng.uniform(0.9, 1.1))[:wanted]
        pieces.append(np.interp(places, np.arange(len(samples)), samples) * rng.uniform(0.3, 0.9))
    return np.concatenate(pieces)[:wanted]


@cache
def _decoded(file):
    return np.concatenate([audio.samples for audio in stream_audio(Span(DATA / file), print)])


def _write(file, pieces):
    draft = file.with_suffix(".part")
    with wave.open(str(draft), "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        for samples in pieces:
            out.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    draft.replace(file)
