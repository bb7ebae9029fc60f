"""Other forms of the voice branch, against the default's, on the same five folds with speakers apart.

python benchmarks/voice_branch.py [CORPUS]...
"""

import sys
import tempfile
from pathlib import Path

from corpora import DATA

import nadakata

FRAMES = 'features = { name = "voice", step = 0.2 }\n'
FORMS = {
    "mean and deviation, ridge (default)": 'features = "voice"\nhead = "ridge"',
    "the same with two augmented copies": 'features = "voice"\nhead = "ridge"\naugment = { copies = 2 }',
    "the same with spectral statistics": 'features = ["voice", "spectral"]\nhead = "ridge"',
    "layer weights, mean and deviation": FRAMES
    + 'head = { name = "pooled", layers = 8, pooling = "statistics" }',
    "layer weights, attention": FRAMES + 'head = { name = "pooled", layers = 8, pooling = "attention" }',
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.toml") for name in FORMS]
        for file, branch in zip(files, FORMS.values(), strict=True):
            file.write_text(f"format_version = 1\n[branches.voice]\n{branch}\n")
        for corpus in sys.argv[1:] or ["emodb", "indowave"]:
            results = nadakata.compare(DATA / corpus / "manifest.csv", files, quick=True).results
            shown = results[["recipe", "uar", "difference_low", "difference_high", "seconds", "error"]]
            print(corpus, shown.round(3).to_string(index=False), sep="\n", flush=True)
