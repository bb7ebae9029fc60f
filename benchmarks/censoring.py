"""How much `censor` catches, and how much else it cuts.

python benchmarks/censoring.py listed|common|swearing|clean|indonesian|speed [MODEL]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import corpus, describe_machine, timed, transcribe, warm_up

import nadakata
from nadakata.core.options import DEFAULT_ASR
from nadakata.core.row import Span
from nadakata.io.audio.decoding import stream_audio

COMMON = "fuck fucking fucker motherfucker shit bullshit bitch bastard cunt dick ass damn piss whore slut"
THRESHOLDS = (1, 0.9, 0.5, 0.2)
RATE = 16_000


def censor(files, folder, **options):
    """From the audio alone: the language is not given."""
    cuts = nadakata.censor(pd.DataFrame({"file": list(files)}), out=folder, **options)
    if len(failed := cuts.error.dropna()):
        print(f"  {len(failed)} not censored, such as {failed.iloc[0]}")
    return cuts.dropna(subset="start")


def samples(file):
    return np.concatenate([block.samples for block in stream_audio(Span(Path(file)), print)])


def during(table, length):
    mask = np.zeros(length, bool)
    for start, end in zip(table.start, table.end, strict=True):
        mask[int(start * RATE) : int(np.ceil(end * RATE))] = True
    return mask


def listed(folder, asr):
    """A word counts as covered only where the output is silent, so the fades count against it."""
    files, truth = corpus("timit"), corpus("timit", "words.csv")
    vocabulary = np.random.default_rng(0).permutation(sorted({word for word in truth.word if len(word) >= 4}))
    lists = {
        "six words of the shared sentences": ["dark", "greasy", "water", "carry", "oily", "year"],
        "a random fifth of the longer words": vocabulary[::5].tolist(),
    }
    speakers = sorted(set(files.speaker))
    for name, words in lists.items():
        for align in (False, True):
            cuts = nadakata.censor(files, out=folder, list=words, align=align, asr=asr)
            totals = []
            for file in files.file:
                before, after = samples(file), samples(folder / Path(file).name)
                own, cut = truth[truth.file == file], during(cuts[cuts.file == file], len(before))
                wanted = during(own[own.word.isin(words)], len(before))
                other = during(own, len(before)) & ~wanted
                changed = (before != after) & ~cut
                totals.append(
                    [part.sum() for part in (wanted & (after == 0), wanted, other & cut, other, changed)]
                )
            print(f"{name}, {'aligned' if align else 'heard'}:")
            for part, who in (
                ("all", speakers),
                ("tuning half", speakers[::2]),
                ("other half", speakers[1::2]),
            ):
                covered, wanted, lost, other, changed = np.array(totals)[files.speaker.isin(who)].sum(0)
                print(
                    f"  {part}: {covered / wanted:.1%} covered, {lost / other:.1%} of other speech lost; "
                    f"the list is {wanted / (wanted + other):.0%} of the speech; "
                    f"{changed} samples changed outside cuts",
                    flush=True,
                )


def recall(table, folder, asr, thresholds):
    for threshold in thresholds:
        caught = table.file.isin(censor(table.file, folder, asr=asr, threshold=threshold).file)
        voices = ", ".join(
            f"{voice} {share:.0%}" for voice, share in caught.groupby(table.speaker).mean().items()
        )
        print(
            f"threshold {threshold}: {caught.sum()} of {len(table)}, {caught.mean():.1%} ({voices})",
            flush=True,
        )


def common(folder, asr):
    table = corpus("tapad")
    recall(table[table.text.isin(COMMON.split())], folder, asr, THRESHOLDS)


def swearing(folder, asr):
    recall(corpus("tapad"), folder, asr, (1, 0.5))


def false_cuts(table, folder, asr):
    minutes = sum(len(samples(file)) for file in table.file) / RATE / 60
    for threshold in THRESHOLDS:
        cuts = censor(table.file, folder, asr=asr, threshold=threshold)[["word", "heard"]]
        print(f"threshold {threshold}: {len(cuts)} cuts in {minutes:.1f} min {cuts.values.tolist()}")


def clean(folder, asr):
    table = corpus("librispeech")
    speakers = sorted(set(table.speaker))
    for part, who in (("tuning half", speakers[::2]), ("other half", speakers[1::2])):
        print(part)
        false_cuts(table[table.speaker.isin(who)], folder, asr)


def indonesian(folder, asr):
    false_cuts(corpus("indowave")[::5], folder, asr)


def speed(folder, asr):
    """Beside the transcription with word times that it rests on."""
    table, options = corpus("librispeech")[::8], {"asr": asr, "language": "en", "cache": False}
    warm_up(asr=asr, words=True)
    for name, work in {
        "transcribe --words": lambda: transcribe(table.file, words=True, **options),
        "censor": lambda: censor(table.file, folder, **options),
    }.items():
        print(f"{name}: {table.duration.sum() / timed(work)[1]:.1f} × real time", flush=True)


if __name__ == "__main__":
    print(describe_machine())
    checks = {check.__name__: check for check in (listed, common, swearing, clean, indonesian, speed)}
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](Path(scratch), sys.argv[2] if len(sys.argv) > 2 else DEFAULT_ASR)
