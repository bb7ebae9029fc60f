"""Word error rate and UAR after telephone coding. Needs ffmpeg with libgsm.

python benchmarks/telephone.py words
python benchmarks/telephone.py emotions [RECIPE]
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from corpora import INDOWAVE_SENTENCE, corpus, short_english, transcribe
from sklearn.metrics import balanced_accuracy_score
from word_errors import count_errors, rate

import nadakata

CODECS = {"original": None, "μ-law": "pcm_mulaw", "GSM": "gsm_ms"}
_FILES_A_CALL = 50


def coded(table, codec, folder):
    """The table with its recordings at 8 kHz in `codec`."""
    if codec is None:
        return table
    files = [str(Path(folder, f"{codec}-{Path(file).stem}.wav")) for file in table.file]

    def convert(first):
        pairs = list(zip(table.file, files, strict=True))[first : first + _FILES_A_CALL]
        sources = [part for source, _ in pairs for part in ("-i", source)]
        targets = [
            p for n, (_, to) in enumerate(pairs) for p in ("-map", f"{n}:a", "-ar", "8000", "-c:a", codec, to)
        ]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *sources, *targets], check=True)

    list(ThreadPoolExecutor().map(convert, range(0, len(files), _FILES_A_CALL)))
    return table.assign(file=files)


def words(folder):
    tables = {"en": short_english(), "id": corpus("indowave")[::3].assign(text=INDOWAVE_SENTENCE)}
    for language, table in tables.items():
        for name, codec in CODECS.items():
            texts = transcribe(coded(table, codec, folder).file, language=language).text
            print(
                f"{language}, {name}: WER {rate(count_errors(table.text, texts, language)):.1f}", flush=True
            )


def emotions(folder, recipe="default"):
    """Coded speakers are scored by models trained on the other speakers, both coded and not."""
    original = corpus("emodb")
    folds = nadakata.train(original, recipe=recipe).predictions.fold.to_numpy()
    models = {fold: nadakata.train(original[folds != fold], recipe=recipe, folds=4) for fold in set(folds)}
    for name, codec in CODECS.items():
        table = coded(original, codec, folder)
        matched = nadakata.train(table, recipe=recipe).metrics["systems"]["fusion"]["uar"]["value"]
        scores = pd.concat(model.score(table[folds == fold]) for fold, model in models.items())
        crossed = balanced_accuracy_score(scores.label, scores.predicted)
        print(f"{name}: UAR {matched:.1%} trained on the same coding, {crossed:.1%} on the originals")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"words": words, "emotions": emotions}[sys.argv[1]](scratch, *sys.argv[2:])
