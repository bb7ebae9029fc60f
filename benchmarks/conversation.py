"""The `conversation` feature set against known turns, in stereo and in mono.

python benchmarks/conversation.py calls      the six real calls, against their transcribers' turns
python benchmarks/conversation.py spliced    LibriSpeech readers who take turns, and sometimes cut in
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA, corpus
from splicing import samples, write

import nadakata
from nadakata.acoustic.conversation import measure_call
from nadakata.core.audio import RATE
from nadakata.core.transcript import Speaker, Transcript, Turn

SPLICED_CALLS, TURNS_A_CALL = 4, 10
OF_A_SIDE = ["talk_time_s", "longest_monologue_s", "speaking_rate_words_per_min", "answer_delay_s"]
OF_THE_CALL = ["call_silence_s", "call_overlap_s", "call_interruptions"]


def calls(_, options):
    table, turns = corpus("calls"), corpus("calls", "turns.csv")
    table["mono"] = [str(DATA / "calls" / file) for file in table.mono]
    compare(table, turns, ["agent", "customer"], options)


def spliced(folder, options):
    """Every third change of speaker or so is an interruption, a second before the other has finished."""
    random, read = np.random.default_rng(0), corpus("librispeech").query("2.5 < duration < 7")
    readers = random.permutation(read.speaker.value_counts().loc[lambda n: 2 * n >= TURNS_A_CALL].index)
    table, turns = [], []
    for number, pair in enumerate(readers[: 2 * SPLICED_CALLS].reshape(-1, 2)):
        sides, file, at = np.zeros((2, 10 * TURNS_A_CALL * RATE), np.float32), folder / f"{number}.wav", 1.0
        for place in range(TURNS_A_CALL):
            clip = read[read.speaker == pair[place % 2]].iloc[place // 2]
            said = samples(clip.file)
            loud = np.flatnonzero(np.abs(said) > 0.05 * np.abs(said).max())
            said = said[loud[0] : loud[-1]]
            sides[place % 2, round(at * RATE) :][: len(said)] = said
            turns.append((str(file), place % 2 + 1, at, end := at + len(said) / RATE, clip.text))
            at = end + (-1.0 if random.random() < 1 / 3 else random.uniform(0.2, 1.5))
        sides = sides[:, : round((end + 1) * RATE)]
        table.append((write(file, *sides), write(folder / f"{number}-mono.wav", sides.sum(axis=0))))
    turns = pd.DataFrame(turns, columns=["file", "channel", "start", "end", "text"])
    compare(pd.DataFrame(table, columns=["file", "mono"]), turns, ["side1", "side2"], options)


def truth(turns, seconds, sides):
    """The figures of the known turns. Talk time is simply the sum of their lengths."""
    words = turns.text.str.count(r"(?<!\S)[^\s\[<]").groupby(turns.channel).sum()
    roles = sides if "agent" in sides else [None, None]
    speakers = tuple(Speaker(n, n, role=role, word_count=words[n]) for n, role in enumerate(roles, start=1))
    timed = tuple(Turn(one.channel, one.start, one.end, one.channel) for one in turns.itertuples())
    talk = (turns.end - turns.start).groupby(turns.channel).sum()
    figures = measure_call(Transcript("", turns=timed, speakers=speakers), 0, seconds).columns()
    return figures | {f"{side}_talk_time_s": talk[n] for n, side in enumerate(sides, start=1)}


def compare(table, turns, sides, options):
    for name, files in (("stereo", table.file), ("mono", table.mono)):
        found = nadakata.features(list(files), "conversation", language="en", progress=False, **options)
        known = pd.DataFrame(
            truth(turns[turns.file == file], seconds, sides)
            for file, seconds in zip(table.file, found.call_duration_s, strict=True)
        )
        print(name)
        for figure in OF_A_SIDE:
            ours, theirs = (one[[f"{side}_{figure}" for side in sides]].to_numpy() for one in (found, known))
            off = np.abs(ours - theirs)
            print(f"  {figure}: mean error {np.nanmean(off):.2f} on a mean of {np.nanmean(theirs):.2f}")
            if figure == "talk_time_s":
                print(f"    within 10% for {(off <= theirs / 10).sum()} of {off.size} sides, in percent:")
                print("   ", *(f"{error:+.1f}" for error in (100 * (ours / theirs - 1)).ravel()))
        for figure in OF_THE_CALL:
            print(
                f"  {figure}:",
                *(f"{a:.3g}/{b:.3g}" for a, b in zip(found[figure], known[figure], strict=True)),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["calls", "spliced"])
    parser.add_argument("--asr")
    parser.add_argument("--speaker-model")
    parser.add_argument("--jobs", type=int)
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        globals()[arguments.pop("study")](Path(scratch), arguments)
