"""What fifty labels add to a starter, on 600 other rows. The mean of five draws.

python benchmarks/few_labels.py
"""

import numpy as np
import pandas as pd
from corpora import DATA
from sklearn.metrics import f1_score

import nadakata

LABELS, TESTED, DRAWS = 50, 600, 5
STUDIES = {
    "toxic": ("id-abusive.csv", {"toxic": "toxic", "clean": "clean"}),
    "scam": ("id-scam-sms.csv", {"fraud": "scam", "normal": "clean", "promo": "clean"}),
}

if __name__ == "__main__":
    for starter, (sheet, classes) in STUDIES.items():
        table = pd.read_csv(DATA / "text" / sheet, keep_default_na=False).drop_duplicates("text")
        table, figures = table.assign(label=table.label.map(classes), language="id"), []
        for seed in range(DRAWS):
            drawn = table.sample(LABELS + TESTED, random_state=seed)
            taught, tested = drawn[:LABELS], drawn[LABELS:]
            models = [
                starter,
                *(nadakata.train(taught, recipe=name) for name in (f"{starter}-plus", "default")),
            ]
            answers = [nadakata.score(tested, model=model).predicted.fillna("clean") for model in models]
            figures.append([f1_score(tested.label, answer, average="macro") for answer in answers])
        alone, both, without = np.mean(figures, axis=0)
        print(f"{starter}: macro-F1 {alone:.3f} alone, {both:.3f} with labels; labels alone {without:.3f}")
