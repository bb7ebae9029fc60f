"""Small networks of every kind, and made-up rows for them."""

from typing import get_args

import numpy as np

from nadakata.heads.inputs import Sequences
from nadakata.heads.networks.catalogue import PoolingName

WIDTH, VOCABULARY = 12, 30
RESNEXT = {"name": "resnext", "blocks": [1, 1], "cardinality": 2, "group_width": 4, "pretrained": ""}

# Each is a head, and what it is given to read.
NETWORKS = {
    "dense": ({"name": "dense", "dense": [64]}, "vector"),
    "lstm on a vector": ({"name": "lstm", "units": 48, "dense": [16], "pooling": "average"}, "vector"),
    "text lstm": ({"name": "lstm", "units": 16, "embedding": 16, "step_dense": [16]}, "tokens"),
    "bilstm": (
        {"name": "lstm", "units": 12, "layers": 2, "bidirectional": True, "attention_heads": 1, "stride": 3},
        "frames",
    ),
    "cnn1d": ({"name": "cnn1d", "channels": [8, 12, 12, 16], "embedding": 8}, "both"),
    "cnn2d": ({"name": "cnn2d", "channels": [4, 8, 8], "bands": 10, "pool": 3, "stride": 2}, "frames"),
    "cnn with attention": ({"name": "cnn2d", "channels": [4, 8], "attention_heads": 2}, "frames"),
    "cnn and bilstm": ({"name": "cnn2d", "channels": [4, 8], "bilstm": 12}, "frames"),
    "resnext": (RESNEXT, "frames"),
    "layer mix": ({"name": "pooled", "layers": 2, "step_dense": [48], "pooling": "ordered"}, "frames"),
} | {
    f"{name} pooling": ({"name": "pooled", "step_dense": [48], "pooling": name}, "frames")
    for name in get_args(PoolingName)
}


def rows_of(form, lengths, seed=0):
    random = np.random.default_rng(seed)
    if form == "vector":
        return random.normal(size=(len(lengths), WIDTH)).astype(np.float32)
    frames = [
        (random.normal(size=(n, WIDTH)) + random.normal(size=WIDTH)).astype(np.float32) for n in lengths
    ]
    words = {
        "tokens": [random.integers(1, VOCABULARY, n) for n in lengths],
        "weights": [random.uniform(0.5, 1.5, n).astype(np.float32) for n in lengths],
        "vocabulary": VOCABULARY,
    }
    return Sequences(frames=None if form == "tokens" else frames, **({} if form == "frames" else words))
