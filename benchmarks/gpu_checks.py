"""Each path that nadakata takes on a GPU, as a function from a `Place` to arrays that the CPU must match."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import made_up
import numpy as np
import pandas as pd
import torch

import nadakata
from nadakata.acoustic.pooling import pool_layers
from nadakata.asr.loading import load_engine, load_recognizer
from nadakata.asr.recognizer import AsrRequest
from nadakata.core.audio import RATE, Audio
from nadakata.core.machine import Machine
from nadakata.diarization.models import find_speaker_model, load_speaker_encoder
from nadakata.heads.inputs import Sequences
from nadakata.heads.networks.estimators import NetworkClassifier, NetworkRegressor
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.networks import resident_networks
from nadakata.pretrained.text_classifier import TextClassifier

SOUNDS = [made_up.hum(*one) for one in ((1.2, 110, 0), (0.5, 220, 1), (0.8, 160, 2))]
TEXTS = ["one", "a second", "and a third one"]
SPECTRA = "spectral spectrogram log_mel filter_banks mfcc lpc lpcc lsf plp chroma scalogram"
# Each is a head and what it reads. Chance is taken out of the training, since each device draws its own.
NETWORKS = {
    "dense": ({"name": "dense", "dense": [32]}, "vector"),
    "lstm": ({"name": "lstm", "units": 8, "bidirectional": True, "token_dropout": 0.0}, "tokens"),
    "cnn1d": ({"name": "cnn1d", "channels": [8, 8], "token_dropout": 0.0}, "frames"),
    "cnn2d": ({"name": "cnn2d", "channels": [4, 8], "bilstm": 8, "attention_heads": 2}, "frames"),
    "resnext": ({"name": "resnext", "blocks": [1], "cardinality": 2, "pretrained": ""}, "frames"),
    "pooled": ({"name": "pooled", "layers": 2, "step_dense": [16], "pooling": "attention"}, "frames"),
}
_SAVERS = {
    "whisper": partial(made_up.save_whisper, multilingual=True),
    "wav2vec2": made_up.save_wav2vec2,
    "bert": partial(made_up.save_classifier, kind="bert"),
    "electra": partial(made_up.save_classifier, kind="electra"),
}


class Place(NamedTuple):
    """A device and a precision, and the `folder` of the made-up checkpoints."""

    device: str
    precision: str
    folder: Path

    @property
    def networks(self):
        return resident_networks(Machine(self.device, precision=self.precision))

    def checkpoint(self, name):
        if not (self.folder / name).exists():
            _SAVERS[name](self.folder / name)
        return find_checkpoint(self.folder / name)


def engine_and_tail(place, checkpoint):
    """The tail is measured on a made-up sound, since those that come with the package need PyAV."""
    engine = place.networks.load(load_engine, checkpoint)
    return engine, engine.threads.map(engine.encoder.measure_tail, [SOUNDS[:1]])[0]


def whisper(place, padded=False):
    """Texts are given, because random weights make near ties of which either side is right."""
    engine, tail = engine_and_tail(place, place.checkpoint("whisper"))
    tail = None if padded else tail
    given = [AsrRequest(Audio(sound), ("id",), text=text) for sound, text in zip(SOUNDS, TEXTS, strict=True)]
    two_phrases = np.repeat(np.float32([1, 0, 1]), 12)
    requests = [*given, AsrRequest(given[0].audio, speech=two_phrases)]
    encodings = engine.encode([request.audio for request in requests], tail, pool=pool_layers)
    *forced, free = engine.decode(requests, [one.output for one in encodings], tail)
    prompt, endings = tuple(engine.vocabulary.prompt("en")), [(66, 67), (66, 68, 69)]

    def weigh(output):
        return engine.tree(output, tail).log_probs([(prompt, ending) for ending in endings])

    languages = [free.language_probs, *free.phrase_language_probs]
    log_probs = [*(one.log_probs for one in forced), *engine.threads.map(weigh, [encodings[0].output])[0]]
    return {
        "voice": np.stack([one.pooled for one in encodings]),
        # Without the size of the vocabulary, which would hide a difference.
        "tokens": np.concatenate([*log_probs, free.log_probs[:1]]) + np.log(engine.vocabulary.end),
        "attention": np.concatenate([row for one in forced for row in one.attention]),
        "languages": np.array([[*one.values()] for one in languages]),
    }


def ctc(place):
    recognizer = place.networks.load(load_recognizer, place.checkpoint("wav2vec2"), False)
    found = recognizer.encode(
        [Audio(sound) for sound in SOUNDS], pool=pool_layers, whole=True, on_clip=lambda _: None
    )
    return {
        "voice": np.stack([one.pooled for one in found]),
        "tokens": torch.cat([one.output for one in found]).exp().numpy(),
    }


def features(name, model, place):
    """A feature set through the public function."""
    options = {"device": place.device, "precision": place.precision, "cache": False, "progress": False}
    chosen, rows = {"name": name}, pd.DataFrame({"audio": SOUNDS, "text": TEXTS, "language": "en"})
    if name == "voice":
        options |= {"asr": place.checkpoint(model).folder, "full_padding": True}
    elif model:
        chosen["model"] = str(place.checkpoint(model).folder)
    table = nadakata.features(rows, chosen, sample_rate=RATE, **options)
    if "error" in table and table.error.notna().any():
        raise RuntimeError(table.error.dropna().iloc[0])
    return {"columns": table.select_dtypes("floating").to_numpy()}


def classifier(kind, place):
    networks = place.networks
    model = TextClassifier(place.checkpoint(kind), networks.device_config, networks.threads.map)
    return {"log-odds": np.array([one.log_odds for one in model.score([*TEXTS, " ".join(TEXTS * 5)])])}


def diariser(place):
    encoder = place.networks.load(load_speaker_encoder, find_speaker_model(None))
    phrases = [[(0, 6), (6, 12)], [(20, 26), (26, 33)]]
    return {"embeddings": place.networks.threads.map(partial(encoder.embed, SOUNDS[0]), [phrases])[0]}


def labelled_rows(form, lengths, width):
    """Rows of a `form` that a network reads, and labels that can be learnt from them."""
    random, labels = np.random.default_rng(0), np.arange(len(lengths)) % 2
    rows = list(zip(lengths, labels, strict=True))
    if form == "tokens":
        tokens = [random.integers(1, 20, length) + 10 * label for length, label in rows]
        return Sequences(None, tokens, [np.ones(len(one), np.float32) for one in tokens], 30), labels
    frames = [random.normal(label, 2, (length, width)).astype(np.float32) for length, label in rows]
    return (np.stack([one[0] for one in frames]) if form == "vector" else Sequences(frames)), labels


def training(name, place):
    """A few steps from the same start. The dense network learns a number, and the others classes."""
    head, form = NETWORKS[name]
    X, y = labelled_rows(form, [9, 12, 16, 20] * 4, 12)
    steps = {"epochs": 3, "warmup": 0, "held_out": 0.0, "dropout": 0.0, "learning_rate": 0.003}
    estimator = NetworkRegressor if name == "dense" else NetworkClassifier
    model = estimator(head | steps | {"mixed_precision": place.precision != "float32"}, device=place.device)
    scorer = model.fit(X, y).scorer_
    scores, (restore, stored) = scorer.scores(X), scorer.__reduce__()
    parts = scorer.attributions(X, np.ones_like(scores)) if place.precision == "float32" else None
    found = {"losses": np.array([one["loss"] for one in model.history_]), "scores": scores}
    found["stored"] = restore(*stored).scores(X)
    return found if parts is None else found | {"attributions": np.asarray(abs(parts).sum(1))}


CHECKS = {
    "whisper": whisper,
    "whisper-padded": partial(whisper, padded=True),
    "ctc": ctc,
    "voice": partial(features, "voice", "whisper"),
    "speech_encoder": partial(features, "speech_encoder", "wav2vec2"),
    "text_encoder": partial(features, "text_encoder", "electra"),
    "meaning": partial(features, "meaning", "bert"),
    **{f"{kind}-classifier": partial(classifier, kind) for kind in ("bert", "electra")},
    "diariser": diariser,
    **{name: partial(features, name, None) for name in SPECTRA.split()},
    **{name: partial(training, name) for name in NETWORKS},
}


def difference(found, expected):
    """The largest difference, relative to the size of the value and of its array. NaN counts as infinite."""
    worst = 0.0
    for name, ours in found.items():
        size = np.abs(expected[name])
        if ours.shape != size.shape:
            return np.inf
        relative = np.abs(ours - expected[name]) / (size + size.mean())
        worst = max(worst, np.nan_to_num(relative, nan=np.inf).max())
    return worst
