"""Trains the built-in speaker model, nadakata/diarization/projection.safetensors, in a few minutes.

It is a linear discriminant analysis over whisper-small's two convolutions. data_cards/projection.md describes
the speech. `calls`, `meetings` and the speakers in `HELD_OUT` are never read.
"""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import torch
from corpora import corpus
from parselmouth.praat import call
from safetensors.torch import save_file
from scipy.linalg import eigh
from scipy.signal import fftconvolve, resample_poly

from nadakata.acoustic.transforms.filters import filtered
from nadakata.core.audio import RATE
from nadakata.core.options import DEFAULT_ASR
from nadakata.core.row import Span
from nadakata.diarization.models import PROJECTION
from nadakata.diarization.projection import Projection
from nadakata.diarization.track import phrases_of
from nadakata.io.audio.decoding import stream_audio
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.quantisation import quantised
from nadakata.pretrained.vad import FRAME, SpeechDetector, audible
from nadakata.pretrained.weights import Weights

# Men first, then women.
HELD_OUT = {
    "librispeech": (("61", "1089", "2300"), ("1221", "1995", "4992")),
    "emodb": (("10", "12"), ("09", "13")),
}
SECONDS_A_LINE = {"commands": 4, "librispeech": 20, "emodb": 90, "orders": 3}
LEAST_SECONDS, LONGEST_SECONDS = 3, 3
SPEEDS = (18, 19, 20, 21, 22)  # In twentieths. Each makes a new voice.
LINES = 2
SHOUTED_SHARE = 0.25
# How much each counts. A change of line counts little, since within a call the line is a fair cue.
NUISANCES = {"words": 1, "shouting": 1, "emotions": 1, "lines": 0.1}
WIDTH, SHRINKAGE = 64, 0.2
FRAMES_A_PIECE = 25
KNOTS_HZ = np.array([0, 250, 500, 1000, 1700, 2500, 3400, 8000])


def read_samples(file):
    return np.concatenate([block.samples for block in stream_audio(Span(Path(file)), print)])


def read_phrases(file):
    """The runs of speech in a recording, as the product finds them."""
    samples = read_samples(file)
    speech = SpeechDetector()(audible(samples))[: len(samples) // FRAME]
    return [samples[first * FRAME : end * FRAME] for first, end in phrases_of(speech)]


def training_speakers():
    """For each speaker with enough speech: the corpus, and the phrases, each with its emotion or "calm"."""
    for name in SECONDS_A_LINE:
        table = corpus(name)
        if name == "orders":  # It names no speakers, so each recording counts as one.
            table["speaker"] = table.file
        table["style"] = table.label if name == "emodb" else "calm"
        kept = table[~table.speaker.isin(["", *sum(HELD_OUT.get(name, ()), ())])]
        for _, own in kept.groupby("speaker"):
            own = own.sample(min(len(own), 16 if name == "commands" else 80), random_state=0)
            phrases = [(one, row.style) for row in own.itertuples() for one in read_phrases(row.file)]
            phrases = [pair for pair in phrases if len(pair[0]) > RATE // 5]
            if sum(len(samples) for samples, _ in phrases) >= LEAST_SECONDS * RATE:
                yield name, phrases


def equalised(samples, decibels):
    return filtered(samples, KNOTS_HZ, 10 ** (decibels / 20))


def shouted(samples, random):
    """The phrase in a raised voice: higher, brighter and overdriven."""
    sound = parselmouth.Sound(samples.astype(float), RATE)
    manipulation = call(sound, "To Manipulation", 0.02, 75, 500)
    pitch = call(manipulation, "Extract pitch tier")
    call(pitch, "Multiply frequencies", 0, sound.duration, random.uniform(1.2, 2.0))
    call([pitch, manipulation], "Replace pitch tier")
    higher = call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)
    bright = equalised(higher, random.uniform(4, 15) * np.array([0, 0, 0.4, 0.8, 1, 1, 1, 0.8]))
    return np.tanh(bright / np.abs(bright).max() * random.uniform(0.3, 3))


def random_line(random):
    """A function that passes phrases through one room, microphone and line."""
    colour, hiss = random.normal(0, 2.5, len(KNOTS_HZ)), random.normal(0, 5, len(KNOTS_HZ))
    colour[:2] -= random.uniform(0, 8)
    times = np.arange(RATE // 5) / RATE
    room = random.normal(0, 0.02, len(times)) * np.exp(-times / random.uniform(0.01, 0.06))
    room *= random.random() < 0.3
    room[0] = 1
    noise = equalised(random.normal(size=4 * RATE), hiss - np.arange(len(KNOTS_HZ)) * random.uniform(0, 4))
    noise *= 10 ** (-random.uniform(15, 45) / 20) / noise.std()
    low, high = random.uniform(100, 400) if random.random() < 0.6 else 40, random.uniform(3200, 3900)

    def carry(samples):
        heard = equalised(samples, colour + random.normal(0, 1, len(colour)))
        if room[1]:
            heard = fftconvolve(heard, room)[: len(heard)]
        own = np.resize(np.roll(noise, random.integers(len(noise))), len(heard))
        noisy = (heard / heard.std() + own * 10 ** (random.normal(0, 5) / 20)).astype(np.float32)
        return filtered(noisy, [low / 2, low, high, high + 300], [0.01, 1, 1, 0])

    return carry


def gather(network, speakers, random):
    """The mean features of pieces of about a second, and a table that says whose each is."""
    features, facts = [], []
    for number, (name, phrases) in enumerate(speakers):
        raised = cache(lambda at, own=phrases: shouted(own[at][0][: LONGEST_SECONDS * RATE], random))
        for speed, line in product(SPEEDS[::2] if name == "orders" else SPEEDS, range(LINES)):
            carry, seconds = random_line(random), 0.0
            for at in random.permutation(len(phrases)):
                samples, style = phrases[at]
                if style == "calm" and random.random() < SHOUTED_SHARE:
                    samples, style = raised(at), "shouted"
                samples = carry(resample_poly(samples[: LONGEST_SECONDS * RATE], 20, speed))
                # In a long phrase, the level is that of its loudest moment.
                (frames,) = network.features([network.log_mel(samples) - random.uniform(0, 0.15)])
                for piece in frames.tensor_split(max(1, round(len(frames) / FRAMES_A_PIECE))):
                    features.append(piece.mean(0).numpy())
                    facts.append((name, f"{number} {speed}", line, style, len(piece)))
                if (seconds := seconds + len(samples) / RATE) > SECONDS_A_LINE[name]:
                    break
    return np.stack(features), pd.DataFrame(facts, columns=["corpus", "voice", "line", "style", "frames"])


def scatters(features, facts):
    """The covariance of the features between voices, and that from each thing which should not count."""
    table = pd.DataFrame(features)
    voices, lines, styles = (
        table.groupby([facts[key] for key in ("voice", "line", "style")[:depth]]).transform("mean").to_numpy()
        for depth in (1, 2, 3)
    )

    def scatter(rows, weights):
        rows = rows * np.sqrt(weights / weights.sum()).to_numpy(np.float32)[:, None]
        return rows.T @ rows

    alike, is_acted = 1 / facts.groupby(["voice", "line"]).frames.transform("size"), facts.corpus == "emodb"
    return {
        "voices": scatter(voices - features.mean(0), alike),
        "words": scatter(features - styles, facts.frames),
        "shouting": scatter(styles - lines, facts.frames * ~is_acted),
        "emotions": scatter(styles - lines, facts.frames * is_acted),
        "lines": scatter(lines - voices, alike),
    }


def fit(features, covariances):
    """The projection onto the vocal effort, and then onto the axes along which voices differ most.

    The effort is the axis along which emotions differ most. Anger lies about 2 from calm speech.
    """
    variances = np.diag(covariances["words"])

    def best_axes(name, count, nuisances):
        within = sum(weight * covariances[other] for other, weight in nuisances.items())
        within = within + np.diag(SHRINKAGE * (variances + 0.1 * variances.mean()))
        return eigh(covariances[name], within, subset_by_index=[len(within) - count, len(within) - 1])[1]

    effort = best_axes("emotions", 1, {"words": 1, "voices": 5, "lines": 5})
    effort /= np.sqrt(effort.T @ covariances["emotions"] @ effort)
    axes = np.hstack([effort, best_axes("voices", WIDTH, NUISANCES)])
    return {
        "projection": torch.tensor(axes.T.copy()),
        "projection_bias": torch.tensor(-features.mean(0) @ axes),
    }


def convolutions():
    """whisper-small's first two layers, in 8 bits."""
    whisper, weights = Weights(find_checkpoint(DEFAULT_ASR).folder), {}
    for name, layer in (("first", "encoder.conv1"), ("second", "encoder.conv2")):
        rounded = quantised(whisper[f"{layer}.weight"].mT.flatten(1), 127)
        weights[name], weights[f"{name}_scales"] = rounded["integers"], rounded["scales"].reshape(-1, 1)
        weights[f"{name}_bias"] = whisper[f"{layer}.bias"]
    return weights


if __name__ == "__main__":
    with torch.inference_mode():
        layers = convolutions()
        network = Projection(layers, torch.device("cpu"))
        features, facts = gather(network, training_speakers(), np.random.default_rng(0))
        save_file(layers | fit(features, scatters(features, facts)), PROJECTION)
    print(facts.groupby("corpus").agg(voices=("voice", "nunique"), pieces=("frames", "size")))
