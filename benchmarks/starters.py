"""The starters on their held-out test set and on the shared corpora, through `nadakata.score`.

python benchmarks/starters.py [lines] [calls] [spoken] [published] [robocalls] [harmless] [cost] [agitation]

It prints figures alone, and never a line of the test set: no one may learn from its errors.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine, timed
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold

import nadakata
from nadakata.acoustic.agitation import AGITATED, agitation
from nadakata.acoustic.prosody_sets import NAMES
from nadakata.starters.trained import TrainedStarter
from nadakata.text.passages import without_punctuation

sys.path.append(str(Path(__file__).parent.parent / "starters"))
import build
from public import BANKING_STEP, full_sheet, read_corpus, read_robocalls
from sheets import read_lines, with_kinds
from speech import TEST_VOICES, telephone_speech

STARTERS = {"toxic": "abusive", "scam": "scam"}
SPOKEN_STEPS = {"en": 1, "id": 3}  # Whisper is slow on the poor Indonesian voices.


def texts(name, rows):
    table = pd.read_csv(DATA / "text" / f"{name}.csv", keep_default_na=False)
    return table.sample(min(rows or len(table), len(table)), random_state=0).reset_index(drop=True)


def probabilities(table, model, **options):
    """NaN where the language is not covered."""
    scores = nadakata.score(table, model=model, progress=False, **options)
    return pd.to_numeric(scores[f"p_{model}"]).to_numpy(float)


def report(title, truth, found):
    """A row that is not covered counts as not flagged, with the lowest score."""
    truth, scores = np.asarray(truth, bool), np.nan_to_num(found)
    flags = scores > 0.5
    print(
        f"{title}: AUC {roc_auc_score(truth, scores):.3f}, finds {flags[truth].mean():.1%} of {truth.sum()}, "
        f"flags {flags[~truth].mean():.1%} of {(~truth).sum()} others, {(flags != truth).sum()} mistakes, "
        f"macro-F1 {f1_score(truth, flags, average='macro'):.3f}, not covered {np.isnan(found).mean():.1%}",
        flush=True,
    )


def count_flags(title, found):
    flagged, unscored = (found > 0.5).sum(), np.isnan(found).sum()
    print(f"{title}: {flagged} of {len(found)} flagged ({flagged / len(found):.1%}), {unscored} unscored")


def test_lines(starter, language):
    """The starter's own lines and the clean ones, but not the other starter's."""
    table = with_kinds(read_lines("test"), starter).query("call == '' and language == @language")
    return table[table.kinds.astype(bool) | (table.labels == "clean")]


def lines(rows, **options):
    for starter in STARTERS:
        for language in ("id", "en"):
            table, title = test_lines(starter, language), f"{starter}, {language}"
            truth, given = table.kinds.astype(bool), table[["text", "language"]]
            bare = given.assign(text=given.text.map(without_punctuation))
            for form, own in (
                ("as written", given),
                ("unpunctuated", bare),
                ("language guessed", bare[["text"]]),
            ):
                report(f"{title}, {form}", truth, probabilities(own, starter, **options))
            with nadakata.Pipeline(starter, language=language, **options) as pipeline:
                flagged = zip(pipeline(text=list(table.text[truth])), table.kinds[truth], strict=True)
                best = [max(one.findings, key=lambda kind: kind.score).name in own for one, own in flagged]
            print(f"{title}: the first kind is right in {np.mean(best):.0%}")


def calls(rows, **options):
    """The test set's whole call sides, each as one text."""
    table = read_lines("test").query("call != ''")
    sides = table.groupby(["language", "call"]).text.agg(" ".join).reset_index()
    for starter, positive in STARTERS.items():
        for form, text in ("as written", sides.text), ("unpunctuated", sides.text.map(without_punctuation)):
            found = probabilities(sides[["language"]].assign(text=text), starter, **options)
            for kind in ("honest", positive):
                count_flags(f"{starter}, {kind} calls, {form}", found[sides.call.str.startswith(kind)])


def spoken(rows, **options):
    """The test set's lines in a synthetic voice that spoke no training line, through a telephone codec."""
    for language in ("en", "id"):
        tables = {starter: test_lines(starter, language) for starter in STARTERS}
        table = pd.concat(tables.values()).drop_duplicates("text")[:: SPOKEN_STEPS[language]]
        table = table.sample(min(rows or len(table), len(table)), random_state=0)
        with tempfile.TemporaryDirectory() as folder:
            files = telephone_speech(table, TEST_VOICES, folder)[["file", "language"]]
            scores = nadakata.score(files, model=list(STARTERS), progress=False, **options).set_axis(
                table.index
            )
        for starter, own in tables.items():
            own = own[own.index.isin(table.index)]
            found = scores[f"{starter}_p_{starter}"][own.index].to_numpy(float)
            report(f"{starter}, {language}, spoken", own.kinds.astype(bool), found)


def published(rows, **options):
    def on(name, starter, language, truth_of, keep=lambda table: table):
        table = keep(texts(name, rows))
        found = probabilities(table[["text"]], starter, language=language, **options)
        report(f"{starter} on {name}", truth_of(table), found)

    for starter in STARTERS:
        on("id-spoken", starter, "id", lambda table, column=starter: table[column] == 1)
    on("id-abusive", "toxic", "id", lambda table: table.label == "toxic")
    on("en-offensive", "toxic", "en", lambda table: table.label != "neither", lambda table: table[:2000])
    on("id-scam-sms", "scam", "id", lambda table: table.label == "fraud")
    on("en-scam-dialogues", "scam", "en", lambda table: table.label == "scam", lambda table: table[:200])
    verdicts = pd.read_csv(DATA.parent / "faults" / "sheets" / "verdicts.csv")
    report("toxic on verdicts", verdicts.right == "toxic", probabilities(verdicts, "toxic", **options))


def robocalls(rows, **options):
    """Each third of the scripts is scored by a `scam` that was built without them."""
    table, sheet, found = read_robocalls(), full_sheet("scam"), []
    for _, held_out in GroupKFold(3).split(table, groups=table.script):
        tested = table.iloc[held_out]
        model = build.train("scam", sheet[~sheet.speaker.isin(tested.script)], progress=False, **options)
        with tempfile.TemporaryDirectory() as folder:
            build.export(model, build.joined(model, "scam")[0], "scam", file := Path(folder, "scam"))
            rebuilt = TrainedStarter("scam", file)
        with mock.patch("nadakata.starters.trained.trained_starter", return_value=rebuilt):
            found += [*probabilities(tested[["text"]], "scam", language="en", cache=False, **options)]
    count_flags(f"scam on {table.script.nunique()} held-out scripts of robocalls", np.array(found))


def harmless(rows, **options):
    """Texts that were not learnt from, and the calls from their audio, in stereo and in mono."""
    phoned, banking = corpus("calls"), read_corpus("en-banking")
    tables = {
        "librispeech": corpus("librispeech")[["text"]][:rows],
        "en-banking": banking.drop(banking.index[::BANKING_STEP])[["text"]][:rows],
        "calls": phoned[["file"]],
        "calls in mono": pd.DataFrame({"file": [str(DATA / "calls" / one) for one in phoned.mono]}),
    }
    for name, table in tables.items():
        scores = nadakata.score(table, model=list(STARTERS), language="en", progress=False, **options)
        for starter in STARTERS:
            count_flags(f"{starter} on {name}", scores[f"{starter}_p_{starter}"].to_numpy(float))


def cost(rows, **options):
    """What scoring adds to transcribing the calls, without the cache. The quickest of two warm runs each."""
    table, options = corpus("calls")[["file"]][:rows], options | {"cache": False, "progress": False}
    works = {
        "transcribe": lambda table: nadakata.transcribe(table, language="en", **options),
        "toxic": lambda table: nadakata.score(table, language="en", **options),
        "toxic and scam": lambda table: nadakata.score(table, model=list(STARTERS), language="en", **options),
    }
    works["toxic and scam"](table[:1])
    rounds = [
        {name: timed(lambda work=work: work(table))[1] for name, work in works.items()} for _ in range(2)
    ]
    seconds = pd.DataFrame(rounds).min()
    print(describe_machine())
    for name, own in seconds.items():
        print(f"{name}: {own:.1f} s ({own / seconds['transcribe'] - 1:+.1%})")
    sample = test_lines("toxic", "en")[["text", "language"]]
    print(f"toxic: {len(sample) / timed(lambda: nadakata.score(sample, **options))[1]:.0f} texts a second")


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


if __name__ == "__main__":
    checks = {check.__name__: check for check in (lines, calls, spoken, published, robocalls, harmless, cost)}
    checks["agitation"] = agitated
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--rows", type=int, help="use only this many rows of each corpus")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for chosen in arguments.checks:
        checks[chosen](arguments.rows, jobs=arguments.jobs)
