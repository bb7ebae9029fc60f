"""Finding one moment in a long recording.

python benchmarks/calls.py insult     the toxic starter, on ten minutes of LibriSpeech on two channels
python benchmarks/calls.py anger      a model that learns from long recordings of EmoDB with one label each
python benchmarks/calls.py calm       the same, where all the other clips are calm
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import corpus
from splicing import join, samples, write

import nadakata
from nadakata.core.audio import RATE

EXAMPLES = Path(__file__).parent.parent / "examples"
CALLS_A_SPEAKER, CLIPS_A_CALL = 6, 12


def insult(folder):
    """Two readers take turns, each on a channel. Then the same with one synthetic insult in a turn."""
    random, read = np.random.default_rng(0), corpus("librispeech").sample(frac=1, random_state=0)
    turns = [samples(file) for file in read.file[read.duration.cumsum() < 600]]
    rude = pd.read_csv(EXAMPLES / "manifest.csv").dropna().query("text.str.contains('idiot|stupid')")
    said, place = samples(EXAMPLES / rude.file.iloc[0]), int(random.integers(len(turns) // 2)) * 2 + 1
    for name, inserted in (("harmless", said[:0]), ("one insult", said)):
        pieces = [np.concatenate([inserted, turn]) if i == place else turn for i, turn in enumerate(turns)]
        sides = [join([piece * (i % 2 == side) for i, piece in enumerate(pieces)]) for side in (0, 1)]
        file = write(folder / f"{name}.wav", *(sound for sound, _ in sides))
        row = nadakata.score(file).iloc[0]
        print(f"{name}: {row.predicted}, p {row.p_toxic:.2f}; {row.reasons}")
        print(
            f"worst: {row.worst_start} to {row.worst_end} s on channel {row.worst_channel}: {row.worst_text}"
        )
    print(f"the insult: {sides[1][1][place]:.2f} s on channel 2, {len(said) / RATE:.2f} s long")


def anger(folder, others=("neutral", "boredom", "sadness", "happiness", "fear", "disgust")):
    """Each recording is one speaker's clips of `others`. Half have one angry clip too."""
    random, clips, rows = np.random.default_rng(0), corpus("emodb"), []
    speakers = random.permutation(clips.speaker.unique())
    for speaker in speakers:
        own = clips[clips.speaker == speaker]
        for number in range(CALLS_A_SPEAKER):
            files = list(random.choice(own.file[own.label.isin(others)], CLIPS_A_CALL, replace=False))
            place = int(random.integers(CLIPS_A_CALL))
            if number % 2:
                files[place] = random.choice(own.file[own.label == "anger"])
            sound, starts = join([samples(file) for file in files])
            file = write(folder / f"{speaker}-{number}.wav", sound)
            moment = starts[place], np.append(starts, len(sound) / RATE)[place + 1]
            rows.append((file, "angry" if number % 2 else "calm", speaker, "de", *moment))
    table = pd.DataFrame(rows, columns=["file", "label", "speaker", "language", "begins", "ends"])
    model = nadakata.train(table, positive="angry")
    figure, tested = model.metrics["systems"]["fusion"], model.predictions.query("label == 'angry'")
    middle = (tested.worst_start + tested.worst_end) / 2
    overlaps = (tested.worst_start < tested.ends - 0.8) & (tested.worst_end > tested.begins + 0.5)
    print(f"{len(table)} recordings, five folds with speakers apart")
    print(f"UAR {100 * figure['uar']['value']:.1f}")
    print(f"the worst moment overlaps the angry clip in {overlaps.sum()} of {len(tested)}")
    print(f"their middles are within 2 s in {((middle - (tested.begins + tested.ends) / 2).abs() < 2).sum()}")


def calm(folder):
    anger(folder, ("neutral", "boredom", "sadness"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["insult", "anger", "calm"])
    with tempfile.TemporaryDirectory() as scratch:
        globals()[parser.parse_args().study](Path(scratch))
