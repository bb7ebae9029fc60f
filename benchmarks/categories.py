"""How well a few examples find a category: among many, in single lines, and in whole calls.

python benchmarks/categories.py [banking] [lines] [calls] [time]

categories.txt holds model-written and model-labelled lines, under a header of their category and language.
The defaults were chosen on it, so only the figures of the other corpora are those of a test.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA, corpus, timed

from nadakata.categories.files import read_categories
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction.extractor import Extractor
from nadakata.io.options import read_options
from nadakata.model.categories import CategoryFinder
from nadakata.model.prediction import Prediction
from nadakata.text.passages import without_punctuation

EXAMPLES, DRAWS = 5, 5
CALLS, CALL_LINES, PLANTED = 10, 40, 3


class RememberingFinder(CategoryFinder):
    """Embeds each text once, however many files it is scored with."""

    vectors = {}

    def _embed(self, texts):
        if new := [text for text in texts if text not in self.vectors]:
            self.vectors.update(zip(new, super()._embed(new), strict=True))
        return np.array([self.vectors[text] for text in texts])


def own_lines():
    lines = []
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.startswith("#"):
            header = line.split()[1:]
        else:
            lines.append((*header, line))
    return pd.DataFrame(lines, columns=["label", "language", "text"])


def drawn(table, seed):
    """Five examples of each label, and the other rows."""
    taught = table.groupby("label").sample(EXAMPLES, random_state=seed)
    return taught.groupby("label").text.agg(list).to_dict(), taught.index


def scores(examples, texts, *, alone=False):
    """p_NAME for each text, from one file of all the categories or with `alone` from a file for each."""
    if alone:
        return pd.concat([scores({name: own}, texts) for name, own in examples.items()], axis=1)
    categories = read_categories({name: {"examples": own} for name, own in examples.items()})
    finder = RememberingFinder(categories, Extractor.for_command(read_options({})))
    unscored = [Prediction(transcript=Transcript(text)) for text in texts]
    [found] = finder.add_findings([Row(text=text) for text in texts], [unscored])
    return pd.DataFrame([{one.name: one.score for one in row.findings} for row in found])


def banking():
    table, figures = pd.read_csv(DATA / "text" / "en-banking.csv"), []
    for seed in range(DRAWS):
        examples, taught = drawn(table, seed)
        tested = table.drop(taught).reset_index(drop=True)
        found = scores(examples, tested.text)
        own = found.columns.to_numpy() == tested.label.to_numpy()[:, None]
        passed = found.to_numpy() >= 0.5
        figures.append(
            [(found.idxmax(axis=1) == tested.label).mean(), passed[own].mean(), passed[~own].mean()]
        )
    highest, found, false = np.transpose(figures)
    print(
        f"banking: {highest.mean():.1%} score highest in their own ({highest.min():.1%} to "
        f"{highest.max():.1%}); "
        f"{found.mean():.1%} pass its bar, and {false.mean():.2%} that of each other category"
    )


def lines():
    table, figures = own_lines(), []
    for seed, language in enumerate(["id", "en"]):
        examples, taught = drawn(table[table.language == language].query("label != 'none'"), seed)
        tested = table.drop(taught).reset_index(drop=True)
        own = np.array(list(examples)) == tested.label.to_numpy()[:, None]
        same, neutral = (tested.language == language).to_numpy(), (tested.label == "none").to_numpy()
        for alone in (True, False):
            passed = scores(examples, tested.text, alone=alone).to_numpy() >= 0.5
            parts = own & same[:, None], own & ~same[:, None], neutral, ~own & ~neutral[:, None]
            figures.append(["alone" if alone else "together", *(passed[part].mean() for part in parts)])
    names = ["file", "found", "found across languages", "neutral flagged", "others flagged"]
    print(pd.DataFrame(figures, columns=names).groupby("file").mean().round(4).to_string())


def calls():
    """Calls of neutral lines, with and without a few others planted among them, and 5,600 words of books."""
    table, figures, books = own_lines(), [], " ".join(corpus("librispeech").text).lower()
    for seed, language in enumerate(["id", "en"]):
        own = table[table.language == language]
        own = own.assign(text=own.text.str.replace(r"(?<=\w)$", ".", regex=True))
        examples, taught = drawn(own.query("label != 'none'"), seed)
        neutral, spare = own.query("label == 'none'"), own.query("label != 'none'").drop(taught)
        plain = [neutral.sample(CALL_LINES, random_state=at) for at in range(CALLS)]
        planted = [pd.concat([call, spare.sample(PLANTED, random_state=at)]) for at, call in enumerate(plain)]
        said = np.array([np.isin(list(examples), call.label) for call in planted])
        texts = [" ".join(call.text.sample(frac=1, random_state=0)) for call in planted + plain]
        for alone in (True, False):
            found = scores(examples, [*texts, *map(without_punctuation, texts), books], alone=alone)
            passed = found.to_numpy() >= 0.5
            forms = passed[:-1].reshape(2, 2, CALLS, -1)
            for form, (of_planted, of_plain) in zip(["sentences", "unpunctuated"], forms, strict=True):
                rates = of_planted[said].mean(), of_planted[~said].mean(), of_plain.mean(), passed[-1].mean()
                figures.append(["alone" if alone else "together", form, *rates])
    names = ["file", "text", "found", "others flagged", "neutral flagged", "books flagged"]
    print(pd.DataFrame(figures, columns=names).groupby(["file", "text"]).mean().round(3).to_string())


def time():
    """What twelve categories add to scoring calls, without their roles, which need diarising."""
    import nadakata

    files = list(corpus("calls").file)
    roleless = {name: one.model_dump(exclude={"role"}) for name, one in read_categories("collection").items()}
    for categories in (None, roleless):
        with nadakata.Pipeline(categories=categories).warm() as pipeline:
            seconds = timed(partial(pipeline, files))[1]
        print(f"{'with' if categories else 'without'} categories: {seconds:.1f} s")


if __name__ == "__main__":
    for part in (banking, lines, calls, time):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
