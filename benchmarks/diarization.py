"""Who said each word: errors beside senko on calls, meetings and same-sex pairs, and the time it takes.

    diarization.py accuracy [calls meetings pairs] [--speaker-model ONNX] [--senko]
    diarization.py speed [--speaker-model ONNX] [--senko]
    diarization.py export FILE.onnx     senko's copy of CAM++, as a speaker model

`--senko` and `export` need `pip install senko onnx`.
"""

import argparse
import os
import tempfile
import time
import wave
from collections import defaultdict
from itertools import combinations, cycle, product
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA, corpus, describe_machine, warm_up
from scipy.optimize import linear_sum_assignment
from train_projection import HELD_OUT, read_phrases, read_samples

import nadakata
from nadakata.acoustic.transforms.filters import telephone_band
from nadakata.core.audio import RATE, Audio
from nadakata.io.rttm import parse_rttm

STEP, COLLAR, SHORT_SECONDS = 0.01, 0.25, 1.0
PAIR_SECONDS = 45
TURN = ["speaker", "start", "end"]


def calls(folder):
    turns, table = corpus("calls", "turns.csv").rename(columns={"role": "speaker"}), corpus("calls")
    return {DATA / "calls" / one.mono: turns[turns.file == one.file][TURN] for one in table.itertuples()}


def meetings(folder):
    return {Path(file): own[TURN] for file, own in corpus("meetings", "turns.csv").groupby("file")}


def pairs(folder, seed=0):
    """Conversations spliced from two men or two women of one corpus, half of them in the telephone band."""
    random, made = np.random.default_rng(seed), {}
    timit = corpus("timit").speaker.unique()
    groups = HELD_OUT | {"timit": [[one for one in timit if one[0] == sex] for sex in "mf"]}
    for name, sexes in groups.items():
        table = corpus(name)
        phrases = {
            one: [phrase for file in table.file[table.speaker == one] for phrase in read_phrases(file)]
            for sex in sexes
            for one in sex
        }
        for pair in [pair for sex in sexes for pair in combinations(sex, 2)] * (3 if name == "emodb" else 1):
            samples, turns = conversation({one: phrases[one] for one in pair}, random)
            file = folder / f"{name}-{len(made)}.wav"
            write_wav(file, telephone_band(Audio(samples)).samples if len(made) % 2 else samples)
            made[file] = turns
    return made


def conversation(phrases, random):
    """Turns of one to three phrases. A quarter are cut to a word or two, and a sixth begin in overlap."""
    left = {name: [own[at] for at in random.permutation(len(own))] for name, own in phrases.items()}
    gains = {name: 0.04 * 10 ** (random.normal(0, 3) / 20) for name in phrases}
    mix, turns, now = random.normal(0, 0.0005, (PAIR_SECONDS + 20) * RATE), [], 0.5
    names = cycle(phrases)
    while True:
        name, is_short = next(names), len(turns) > 1 and random.random() < 0.25
        for _ in range(1 if is_short else random.choice([1, 1, 2, 3])):
            if now > PAIR_SECONDS or not left[name]:
                return mix[: int((now + 1) * RATE)].astype(np.float32), pd.DataFrame(turns, columns=TURN)
            said = left[name].pop()[: 10 * RATE]
            if is_short and len(said) > 0.9 * RATE:
                levels = said[: 80 * 160].reshape(80, 160).std(axis=1)
                said = said[: (35 + levels[35:].argmin()) * 160]
            mix[int(now * RATE) :][: len(said)] += said / said.std() * gains[name]
            turns.append((name, now, now + len(said) / RATE))
            now = turns[-1][2] + random.uniform(0.2, 0.6)
        now = turns[-1][2] + (random.uniform(-0.2, 0) if random.random() < 1 / 6 else random.uniform(0.05, 1))


def write_wav(file, samples):
    with wave.open(str(file), "wb") as stream:
        stream.setparams((1, 2, RATE, 0, "NONE", ""))
        stream.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


def activity(turns, frames):
    """The speakers' names, and who speaks in each frame."""
    names = list(dict.fromkeys(turns.speaker))
    active = np.zeros((len(names), frames), bool)
    for one in turns.itertuples():
        active[names.index(one.speaker), round(one.start / STEP) : round(one.end / STEP)] = True
    return names, active


def shared_seconds(turns, word):
    """For each speaker, the longest overlap of a turn with the word, which is negative for a distance."""
    overlap = np.minimum(turns.end, word.end) - np.maximum(turns.start, word.start)
    return overlap.groupby(turns.speaker).max().sort_values(ascending=False)


def errors(truth, turns, words):
    """Counts for one recording, under the best one-to-one match of found speakers to true ones.

    A word is left out where nobody spoke within half a second, or where two spoke through all of it.
    """
    frames = round(max([truth.end.max(), *turns.end]) / STEP) + 1
    (true_names, true), (names, found) = activity(truth, frames), activity(turns, frames)
    rows, columns = linear_sum_assignment(true.astype(int) @ found.T.astype(int), maximize=True)
    matched = {names[column]: true_names[row] for row, column in zip(rows, columns, strict=True)}
    edges = np.concatenate([truth.start, truth.end])
    scored = np.abs(np.arange(frames)[:, None] * STEP - edges).min(axis=1) > COLLAR
    right = np.zeros_like(true)
    right[rows] = true[rows] & found[columns]
    wrong = np.maximum(true.sum(0), found.sum(0)) - right.sum(0)
    short = [
        right[true_names.index(one.speaker), round(one.start / STEP) : round(one.end / STEP)].mean() >= 0.5
        for one in truth[truth.end - truth.start < SHORT_SECONDS].itertuples()
    ]
    verdicts = [
        matched.get(word.speaker) != near.index[0]
        for word in words.itertuples()
        if (near := shared_seconds(truth, word)).iloc[0] > -0.5 and not near.duplicated().iloc[1:2].any()
    ]
    return {
        "words": len(verdicts),
        "wrong words": sum(verdicts),
        "speech": true[:, scored].sum(),
        "wrong speech": wrong[scored].sum(),
        "short": len(short),
        "short found": sum(short),
        "right count": len(names) == len(true_names),
        "recordings": 1,
    }


def summary(counts):
    total = pd.DataFrame(counts).sum()
    return (
        f"{total['wrong words'] / total['words']:.1%} of {total['words']} words wrong, "
        f"DER {total['wrong speech'] / total['speech']:.1%}, "
        f"{total['short found'] / total['short']:.0%} of {total['short']} short turns found, "
        f"right number of speakers in {total['right count']} of {total['recordings']}"
    )


def ours(file, folder, **options):
    """A recording's turns and words, as the command writes them."""
    out = folder / "turns.rttm"
    words = nadakata.transcribe(file, words=True, out=out, progress=False, **options)
    turns = [turn[:3] for own in parse_rttm(out.read_text(), "").values() for turn in own]
    return pd.DataFrame(turns, columns=TURN), words.assign(speaker=words.speaker.astype(str))


def load_senko():
    """A function from a recording to senko's turns. It finds the number of speakers itself."""
    import senko
    import torch
    from torchaudio.compliance.kaldi import fbank

    def filter_banks(samples, spans):
        """senko's compiled ones crash with an illegal instruction on a CPU that has only AVX2."""
        parts = (samples[max(int(start * RATE), 0) : int(end * RATE)] for start, end in spans)
        padded = (np.pad(part, (0, max(400 - len(part), 0))) for part in parts)
        banks = [fbank(torch.from_numpy(part)[None], num_mel_bins=80) for part in padded]
        frames = np.array([len(bank) for bank in banks])
        flat = torch.cat([(bank - bank.mean(0)).flatten() for bank in banks]).numpy()
        return flat, frames, 80 * (frames.cumsum() - frames), 80

    diarizer = senko.Diarizer(device="cpu", warmup=False)
    diarizer._extract_fbank_features = filter_banks

    def diarize(file):
        found = diarizer.diarize_samples(read_samples(file)) or {"raw_segments": []}
        return pd.DataFrame(found["raw_segments"], columns=TURN)  # Its merged segments drop short turns.

    return diarize


def accuracy(sets, folder, models, senko):
    for name in sets:
        recordings = {"calls": calls, "meetings": meetings, "pairs": pairs}[name](folder)
        results = defaultdict(list)
        for file, truth in recordings.items():
            part = f"pairs from {file.name.partition('-')[0]}" if name == "pairs" else name
            usual = "auto" if name == "meetings" else None
            for model, speakers in product(models, [truth.speaker.nunique(), usual]):
                turns, words = ours(file, folder, speakers=speakers, speaker_model=model)
                system = f"{model or 'built-in'}{'' if speakers == usual else ', told the number'}"
                results[part, system].append(errors(truth, turns, words))
            if senko:
                turns = senko(file)
                nearest = [next(iter(shared_seconds(turns, word).index), "") for word in words.itertuples()]
                results[part, "senko"].append(errors(truth, turns, words.assign(speaker=nearest)))
        for (part, system), counts in results.items():
            print(f"{part}, {system}: {summary(counts)}", flush=True)


def speed(folder, models, senko):
    """On the mono calls, with the models loaded and the transcripts then cached.

    Diarising alone must decode the audio and find its speech again, as senko does. So its share of the
    transcription is more than it adds to one.
    """

    def report(name, work, *arguments, **keywords):
        started = time.perf_counter(), time.process_time()
        work(*arguments, **keywords)
        seconds, busy = time.perf_counter() - started[0], time.process_time() - started[1]
        print(f"{name}: {seconds:.2f} s, and {busy:.2f} s of CPU", flush=True)

    os.environ["NADAKATA_CACHE"] = str(folder / "cache")
    files, options = list(calls(folder)), {"words": True, "progress": False}
    for model in models:
        warm_up(diarize=True, speaker_model=model, **options)
    report("transcription", nadakata.transcribe, files, **options)
    for model in models:
        name = f"diarising alone, {model or 'built-in'}"
        report(name, nadakata.transcribe, files, diarize=True, speaker_model=model, **options)
    if senko:
        senko(files[0])
        report("senko", lambda: [senko(file) for file in files])


def export(file):
    import senko
    import torch
    from senko.camplusplus import CAMPPlus

    network = CAMPPlus(embedding_size=192).eval()
    network.load_state_dict(torch.load(next(Path(senko.__file__).parent.rglob("campplus_cn_en_common.pt"))))
    axes = {"feats": {0: "batch", 1: "frames"}, "embs": {0: "batch"}}
    names = {"input_names": ["feats"], "output_names": ["embs"]}
    torch.onnx.export(network, torch.zeros(1, 200, 80), file, dynamic_axes=axes, dynamo=False, **names)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["accuracy", "speed", "export"])
    parser.add_argument("names", nargs="*", default=["calls", "meetings", "pairs"])
    parser.add_argument("--speaker-model")
    parser.add_argument("--senko", action="store_true")
    given = parser.parse_args()
    chosen = [None, *filter(None, [given.speaker_model])], load_senko() if given.senko else None
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        if given.what == "accuracy":
            accuracy(given.names, Path(scratch), *chosen)
        elif given.what == "speed":
            speed(Path(scratch), *chosen)
        else:
            export(given.names[0])
