"""Small models, and altering their files so that the hash still fits."""

import hashlib
import json
import shutil

import pandas as pd

import nadakata
from nadakata.model.weights import pack, unpack

TEXTS = pd.DataFrame(
    {
        "text": [f"{'you idiot' if i % 2 else 'thank you'} w{i // 2} x{i % 3}" for i in range(24)],
        "label": ["rude" if i % 2 else "kind" for i in range(24)],
    }
)


def trained(folder, head):
    recipe = folder.with_suffix(".toml")
    recipe.write_text(f'format_version = 1\n[branches.words]\nfeatures = "tfidf-word-1"\nhead = {head}\n')
    nadakata.train(TEXTS, recipe=recipe, folds=2, jobs=1, out=folder)
    return folder


def read(folder):
    return json.loads((folder / "model.json").read_text()), unpack(
        (folder / "weights.safetensors").read_bytes()
    )


def write(folder, description, weights):
    """`weights` is a tree, or the file's bytes."""
    content = weights if isinstance(weights, bytes) else pack(weights)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "weights.safetensors").write_bytes(content)
    (folder / "model.json").write_text(
        json.dumps(description | {"weights_sha256": hashlib.sha256(content).hexdigest()})
    )
    return folder
