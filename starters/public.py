"""The public corpora that the starters also learn from, as sheets, and their figures when held out."""

import os
from pathlib import Path

import pandas as pd
from scipy.sparse.csgraph import connected_components
from sheets import HERE, as_sheet, training_sheet
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from nadakata.starters.trained import as_read
from nadakata.text.passages import passages

DATA = Path(os.environ.get("NADAKATA_DATA", HERE.parent.parent / "shared" / "data"))
# One row in so many is learnt from, and the others are left to measure false alarms.
BANKING_STEP = 5
# A robocall also greets and thanks, so only its most telling passages are labelled.
_TELLING_SHARE, _FEWEST_WORDS = 0.5, 7
_LIKE_SCRIPTS = 0.5  # A cosine.


def read_corpus(name):
    return pd.read_csv(DATA / "text" / f"{name}.csv", keep_default_na=False)


def labeller(written, left_out=()):
    """A quick classifier of the English written lines, which gives a corpus's rows their kinds."""
    lines = written.query("language == 'en' and source == 'written' and label not in @left_out")
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5))
    return make_pipeline(ngrams, LogisticRegression(C=10, class_weight="balanced")).fit(
        lines.text, lines.label
    )


def convabuse(written):
    """ConvAbuse. What its raters called abusive takes the kind that it is most like."""
    table = read_corpus("en-convabuse")
    likest = labeller(written, ["clean", "shaming", "third_party"]).predict(table.text)
    kinds = [[kind] * (label == "toxic") for kind, label in zip(likest, table.label, strict=True)]
    groups = [f"convabuse part {row}" for row in range(len(table))]
    return as_sheet(table.assign(kinds=kinds, language="en", speaker=groups, source="convabuse"))


def banking(written):
    """Some of Banking77's questions, as clean."""
    table = read_corpus("en-banking")[::BANKING_STEP]
    groups = [f"banking part {row}" for row in table.index]
    return as_sheet(table.assign(kinds=[[]] * len(table), language="en", speaker=groups, source="banking"))


def read_robocalls():
    """The robocalls with their `script`, which calls of like wording share."""
    table = read_corpus("en-robocalls")
    words = TfidfVectorizer(sublinear_tf=True).fit_transform(table.text)
    scripts = connected_components(words @ words.T > _LIKE_SCRIPTS)[1]
    return table.assign(script=[f"script {number}" for number in scripts])


def robocall_passages():
    """A row for each passage of each robocall, whose row in the corpus is its index."""
    table = read_robocalls()
    said = [[" ".join(words[one]) for one in passages(words)] for words in table.text.str.split()]
    table = table.assign(text=said).explode("text").dropna()
    return table.assign(text=table.text.map(as_read))


def robocalls(written):
    """The robocalls' telling passages, grouped by script."""
    table = robocall_passages().rename_axis("call").reset_index()
    table, model = table[table.text.str.split().str.len() >= _FEWEST_WORDS], labeller(written)
    chances = pd.DataFrame(model.predict_proba(table.text), table.index, model.classes_)
    ranks = chances.pop("clean").groupby(table.call).rank(pct=True, ascending=False)
    kinds = [[kind] for kind in chances.idxmax(axis=1)]
    table = table.assign(kinds=kinds, language="en", speaker=table.script, source="robocalls")
    return as_sheet(table[ranks > 1 - _TELLING_SHARE])


CORPORA = {"toxic": [convabuse], "scam": [banking, robocalls]}


def full_sheet(starter):
    """All that a starter learns from."""
    written = training_sheet(starter)
    return pd.concat([written, *(read(written) for read in CORPORA[starter])], ignore_index=True)


def report_held_out(rows):
    """Print the figure on ConvAbuse, if a starter learnt from it, given the held-out rows' `odds`."""
    if len(own := rows[rows.source == "convabuse"].drop_duplicates("text")):
        print(f"ConvAbuse: macro-F1 {f1_score(own.label != 'clean', own.odds > 0, average='macro'):.3f}")
