"""The starters on the shared corpora, through `nadakata.score`.

python benchmarks/starters.py [abusive] [offensive] [scam] [harmless] [heard] [agitation] [speed] [--rows N]
"""

import argparse
import time

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine, timed
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

import nadakata
from nadakata.acoustic.agitation import AGITATED, agitation
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.starters.starter import ENGLISH_CLASSIFIER


def texts(name, rows):
    table = pd.read_csv(DATA / "text" / f"{name}.csv", keep_default_na=False)
    return table.sample(min(rows or len(table), len(table)), random_state=0).reset_index(drop=True)


def probabilities(table, model, **options):
    """NaN where the language is not covered."""
    scores = nadakata.score(table, model=model, progress=False, **options)
    return pd.to_numeric(scores["p_toxic" if model == "toxic" else "p_scam"]).to_numpy(float)


def compare(title, table, truth, model, language, **options):
    """A row that is not covered counts as not flagged, with the lowest score."""
    for stated in (language, None):
        found = probabilities(table[["text"]], model, language=stated, **options)
        scores = np.nan_to_num(found)
        flags = scores > 0.5
        print(
            f"{title}, {len(table)} rows, language {stated or 'guessed'}: "
            f"AUC {roc_auc_score(truth, scores):.3f}, "
            f"macro-F1 {f1_score(truth, flags, average='macro'):.3f}, "
            f"precision {precision_score(truth, flags):.3f}, recall {recall_score(truth, flags):.3f}, "
            f"others flagged {flags[~truth].mean():.1%}, not covered {np.isnan(found).mean():.1%}"
        )


def abusive(rows, **options):
    table = texts("id-abusive", rows)
    compare("toxic on id-abusive", table, table.abusive.to_numpy() == 1, "toxic", "id", **options)


def offensive(rows, **options):
    table = texts("en-offensive", rows)
    compare("toxic on en-offensive", table, (table.label != "neither").to_numpy(), "toxic", "en", **options)


def scam(rows, **options):
    table = texts("id-scam-sms", rows)
    promo, table = table[table.label == "promo"], table[table.label != "promo"]
    compare(
        "scam-id, fraud or normal", table, (table.label == "fraud").to_numpy(), "scam-id", "id", **options
    )
    flagged = probabilities(promo[["text"]], "scam-id", language="id", **options) > 0.5
    print(f"scam-id flags {flagged.mean():.1%} of {len(promo)} promotions")


def harmless(rows, **options):
    """LibriSpeech by its own transcripts; the others from the audio alone. No language is given."""
    for name, column in (("librispeech", "text"), ("indowave", "file"), ("noise", "file")):
        count_flags(name, corpus(name)[[column]][:rows], **options)


def heard(rows, **options):
    """LibriSpeech from the audio alone."""
    count_flags("librispeech, transcribed", corpus("librispeech")[["file"]][:rows], **options)


def count_flags(title, table, **options):
    found = probabilities(table, "toxic", **options)
    flagged, unscored = (found > 0.5).sum(), np.isnan(found).sum()
    print(f"toxic on {title}: {flagged} of {len(found)} flagged, {unscored} without a score")


def agitated(rows, **options):
    """Each clip in turn among the other neutral clips of its speaker, as if they were one recording."""
    clips = corpus("emodb")[:rows]
    measures = nadakata.features(clips[["file"]], sets=["prosody"], progress=False, **options)
    prosody = measures[list(NAMES)].to_numpy(float)
    levels = np.full(len(clips), np.nan)
    highest = np.zeros(len(clips), bool)
    for at, speaker in enumerate(clips.speaker):
        calm = (clips.speaker == speaker) & (clips.label == "neutral") & (clips.index != at)
        found = agitation(np.vstack([prosody[calm], prosody[at]]))
        levels[at], highest[at] = found[-1], found[-1] == found.max()
    table = clips.assign(level=levels, highest=highest, pointed_out=levels >= AGITATED).dropna(subset="level")
    summary = {"level": "median", "highest": "mean", "pointed_out": "mean", "file": "count"}
    print(table.groupby("label").agg(summary).round(2))


def speed(rows, **options):
    """Beside the transformers pipeline on the same texts and cores, sorted by length, loading left out."""
    from transformers import pipeline

    table = texts("en-offensive", rows or 600)[["text"]]
    options |= {"language": "en", "cache": False}
    peer = pipeline("text-classification", ENGLISH_CLASSIFIER, device="cpu")
    peer("Warming up")
    probabilities(table[:8], "toxic", **options)
    _, theirs = timed(lambda: peer(sorted(table.text, key=len), batch_size=32, truncation=True))
    _, ours = timed(lambda: probabilities(table, "toxic", **options))
    print(describe_machine())
    print(f"English texts a second: {len(table) / ours:.0f} with reasons; peer {len(table) / theirs:.0f}")
    for model, name in (("toxic", "id-abusive"), ("scam-id", "id-scam-sms")):
        table, started = texts(name, None)[["text"]], time.perf_counter()
        probabilities(table, model, **options | {"language": "id"})
        print(f"Indonesian texts a second, {model}: {len(table) / (time.perf_counter() - started):.0f}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (abusive, offensive, scam, harmless, heard, speed)}
    checks["agitation"] = agitated
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--rows", type=int, help="use only this many rows of each corpus")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for chosen in arguments.checks:
        checks[chosen](arguments.rows, jobs=arguments.jobs)
