"""How long `features` takes for every set, and beside librosa and openSMILE. Needs librosa and opensmile.

python benchmarks/features.py sets|librosa|opensmile [CLIPS]

Both sides get one core and the same files, and decode them. The cache is off. Imports, compiling and
loading models are left out, by a first run on a few files. Times are CPU time, the least of three runs.
"""

import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

import librosa
import numpy as np
import pandas as pd
import soundfile
from corpora import corpus, describe_machine

import nadakata
from nadakata.recipes.feature_sets import EXTRACTORS
from nadakata.text.sets import SETS as NGRAM_SETS

RATE = 16_000
FRAMING = {"n_fft": 512, "win_length": 400, "hop_length": 160}
MODELS = {
    "speech_encoder": "facebook/wav2vec2-base-960h",
    "text_encoder": "sentence-transformers/all-MiniLM-L6-v2",
}


def seconds(works, clips, runs=3):
    """They take turns, so that a busy spell does not fall on one alone."""
    times = []
    for some in [clips[:3], *[clips] * runs]:
        for work in works:
            started = time.process_time()
            work(some)
            times.append(time.process_time() - started)
    return np.reshape(times, (-1, len(works)))[1:].min(axis=0)


def ours(feature_set, clips):
    table = nadakata.features(clips, feature_set, jobs=1, device="cpu", cache=False, progress=False)
    assert "error" not in table


def sample(name, count):
    table = corpus(name)
    return table.iloc[:: max(len(table) // count, 1)][:count].filter(["file", "text", "language"])


def corpora(folder, count):
    """EmoDB was published as WAV files, so it is timed in that form too."""
    flac = sample("emodb", count)
    wav = flac.assign(file=[str(Path(folder, f"{Path(file).stem}.wav")) for file in flac.file])
    for source, copy in zip(flac.file, wav.file, strict=True):
        soundfile.write(copy, *soundfile.read(source, dtype="int16"))
    return {"EmoDB, WAV": wav, "EmoDB, FLAC": flac, "commands, Opus": sample("commands", count)}


def decibels(power):
    return librosa.power_to_db(power, top_db=None)


def mel(samples, bands, **settings):
    return decibels(librosa.feature.melspectrogram(y=samples, sr=RATE, n_mels=bands, **FRAMING, **settings))


def mfcc(samples):
    cepstra = librosa.feature.mfcc(S=mel(samples, 40), n_mfcc=13)
    first = librosa.feature.delta(cepstra, width=5, mode="nearest")
    return np.vstack([cepstra, first, librosa.feature.delta(first, width=5, mode="nearest")])


def lpc(samples):
    frames = librosa.util.frame(
        np.pad(librosa.effects.preemphasis(samples), 200), frame_length=400, hop_length=160
    )
    return librosa.lpc(frames.T * np.hamming(400).astype(np.float32), order=16).T


def spectral(samples):
    """One transform serves all four measures."""
    magnitude = np.abs(librosa.stft(samples, **FRAMING))
    bands = decibels(librosa.feature.melspectrogram(S=magnitude**2, sr=RATE, n_mels=40))
    cepstra = librosa.feature.mfcc(S=bands, n_mfcc=13)
    shapes = librosa.util.normalize(magnitude, norm=2)
    return np.vstack(
        [
            cepstra,
            librosa.feature.delta(cepstra, width=5, mode="nearest"),
            librosa.feature.spectral_centroid(S=magnitude, sr=RATE),
            librosa.feature.spectral_rolloff(S=magnitude, sr=RATE),
            np.linalg.norm(np.diff(shapes, prepend=0), axis=0),
        ]
    )


# librosa has no LPCC, LSF, PLP or wavelet transform.
LIBROSA = {
    "spectral": spectral,
    "spectrogram": lambda samples: decibels(np.abs(librosa.stft(samples, **FRAMING)) ** 2),
    "log_mel": partial(mel, bands=64),
    "filter_banks": lambda samples: mel(
        librosa.effects.preemphasis(samples), 40, window="hamming", htk=True, norm=None
    ),
    '{name="mfcc", deltas=2}': mfcc,
    "lpc": lpc,
    "chroma": lambda samples: librosa.feature.chroma_stft(
        y=samples, sr=RATE, n_fft=1024, hop_length=160, tuning=0
    ),
}


def with_librosa(measure, clips):
    measured = (measure(librosa.load(file, sr=RATE)[0]) for file in clips.file)
    return pd.DataFrame(np.array([np.concatenate([x.mean(1), x.std(1)]) for x in measured]))


def show(name, clips, own, peer):
    each = 1000 / len(clips)
    print(f"  {name}: {own * each:.2f} ms a clip against {peer * each:.2f}, {peer / own:.1f}x", flush=True)


def against_librosa(folder, count=200):
    for title, clips in corpora(folder, count).items():
        print(f"{title}, {len(clips)} clips")
        for name, measure in LIBROSA.items():
            show(name, clips, *seconds([partial(ours, name), partial(with_librosa, measure)], clips))


def against_opensmile(folder, count=100):
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)

    def with_opensmile(clips):  # Its own reader needs other programs for Opus.
        return pd.concat(smile.process_signal(*soundfile.read(file, dtype="float32")) for file in clips.file)

    for title, clips in corpora(folder, count).items():
        works = [partial(ours, "prosody"), with_opensmile]
        show(f"{title}, {len(clips)} clips", clips, *seconds(works, clips))


def every_set(_folder, count=100):
    clips = sample("emodb", count)
    audio = sum(soundfile.info(file).duration for file in clips.file)
    print(f"EmoDB, FLAC, {len(clips)} clips, {audio:.0f} s, transcripts given")
    for name in [*EXTRACTORS, *NGRAM_SETS]:
        feature_set = {"name": name, "model": MODELS[name]} if name in MODELS else name
        (took,) = seconds([partial(ours, feature_set)], clips, runs=1 if name in (*MODELS, "voice") else 3)
        print(
            f"  {name}: {1000 * took / len(clips):.2f} ms a clip, {audio / took:.0f}x real time", flush=True
        )


if __name__ == "__main__":
    print(describe_machine())
    checks = {"sets": every_set, "librosa": against_librosa, "opensmile": against_opensmile}
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](scratch, *map(int, sys.argv[2:]))
