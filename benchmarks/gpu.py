"""Checks every CUDA path against the CPU, and then times the main ones.

    python benchmarks/gpu.py [NAME...] [--device cuda] [--size small] [--clips 256]

It needs no network, corpus, PyAV or Parselmouth: weights are random and the audio is made up. So it says
nothing about word errors. It ends with status 1 if a check or a timing fails.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from functools import cached_property
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import torch
import transformers
from gpu_checks import CHECKS, Place, difference, engine_and_tail, labelled_rows
from huggingface_hub import constants

import nadakata
from nadakata.acoustic.pooling import pool_layers
from nadakata.asr.recognizer import AsrRequest, lower_depth
from nadakata.core.audio import RATE, Audio
from nadakata.heads.networks.estimators import NetworkClassifier
from nadakata.pretrained.checkpoint import find_checkpoint

# A wrong mask or index gives a difference near 1. In float32 cuDNN may still round convolutions to 10 bits.
TOLERANCES = {"float32": 0.02, "float16": 0.1, "bfloat16": 0.3, "int8": 0.3}
TOKENS_A_SECOND = 3
HEAD = {"name": "cnn2d", "channels": [16, 32, 64], "bilstm": 64, "epochs": 3, "held_out": 0.0}
RECIPE = """
format_version = 1
[branches.speech]
features = [{ name = "log_mel", bands = 64 }]
head = { name = "cnn1d", epochs = 3 }
[search]
branches.speech.head.learning_rate = { low = 0.0003, high = 0.01, log = true }
"""


def check(name, place, precisions):
    """A row of the first table, and whether every precision is within its tolerance."""
    expected = CHECKS[name](place._replace(device="cpu", precision="float32"))
    found = {one: difference(CHECKS[name](place._replace(precision=one)), expected) for one in precisions}
    cells = [f"{value:.1e}" + " FAILED" * (not value <= TOLERANCES[one]) for one, value in found.items()]
    return cells, not any("FAILED" in cell for cell in cells)


class Timings:
    """Each timing gives what it ran, nadakata's seconds on the device, and the peer's name and seconds."""

    NAMES = ("time-clips", "time-windows", "time-voice", "time-training", "time-tune")

    def __init__(self, place, size, count, batch):
        self.place, self.size, self.count, self.batch = place, size, count, batch
        self.config = place.networks.device_config

    @cached_property
    def whisper(self):
        """nadakata's engine and tail, and transformers' model with the same weights."""
        folder = self.place.folder / "timed"
        model = made_up.save_whisper(folder, self.size, multilingual=True)
        model = model.to(self.config.device, self.config.dtype)
        return *engine_and_tail(self.place, find_checkpoint(folder)), model

    def sounds(self, count, shortest, longest):
        lengths = np.linspace(shortest, longest, count)
        return [made_up.hum(seconds, 120 + 60 * (seed % 2), seed) for seed, seconds in enumerate(lengths)]

    def seconds(self, work, rounds=2):
        """The last round's, when kernels are loaded and memory is reserved. Each work ends on the CPU."""
        for _ in range(rounds):
            started = time.perf_counter()
            work()
        return time.perf_counter() - started

    def batches(self, sounds):
        """Whisper's input for each batch, computed on the device. The sounds are in order of length."""
        extractor = transformers.WhisperFeatureExtractor()
        for first in range(0, len(sounds), self.batch):
            own = sounds[first : first + self.batch]
            mels = extractor(own, sampling_rate=RATE, return_tensors="pt", device=str(self.config.device))
            yield own, mels.input_features.to(self.config.device, self.config.dtype)

    def transcription(self, sounds):
        """Random weights never end a text, so both sides write as many tokens as such speech would have."""
        engine, tail, model = self.whisper

        def tokens(sound):
            return round(len(sound) / RATE * TOKENS_A_SECOND)

        def ours():
            requests = [AsrRequest(Audio(one), ("en",), text="a" * (tokens(one) - 1)) for one in sounds]
            engine.decode(requests, engine.outputs(requests, tail), tail)

        def theirs():
            for own, mels in self.batches(sounds):
                prompt = torch.tensor([engine.vocabulary.prompt("en")] * len(own), device=mels.device)
                lengths = dict.fromkeys(["min_new_tokens", "max_new_tokens"], tokens(own[-1]))
                transformers.GenerationMixin.generate(model, mels, decoder_input_ids=prompt, **lengths).cpu()

        return _described(sounds), self.seconds(ours), "transformers", self.seconds(theirs)

    def clips(self):
        return self.transcription(self.sounds(self.count, 2, 8))

    def windows(self):
        """The windows that a long recording is cut into."""
        return self.transcription(self.sounds(max(self.count // 4, 1), 20, 29))

    def voice(self):
        (engine, tail, model), sounds = self.whisper, self.sounds(self.count, 2, 8)

        def ours():
            engine.encode([Audio(one) for one in sounds], tail, pool=pool_layers, whole=False)

        @torch.inference_mode()
        def theirs():
            for _, mels in self.batches(sounds):
                states = encoder(mels, output_hidden_states=True).hidden_states[1:]
                torch.stack([torch.cat(torch.std_mean(layer, 1)) for layer in states]).cpu()

        encoder, layers = model.model.encoder, model.model.encoder.layers
        encoder.layers = layers[: lower_depth(len(layers))]
        try:
            return _described(sounds), self.seconds(ours), "transformers", self.seconds(theirs)
        finally:
            encoder.layers = layers

    def training(self):
        X, y = labelled_rows("frames", np.linspace(100, 300, 4 * self.count).astype(int), 64)

        def seconds(device):
            return self.seconds(lambda: NetworkClassifier(HEAD, device=device).fit(X, y))

        return f"3 epochs on {len(y)} rows", seconds(self.place.device), "the CPU", seconds("cpu")

    def tune(self):
        """Once on each side, with the start of its workers."""
        sounds, recipe = self.sounds(max(self.count, 24), 1, 3), self.place.folder / "recipe.toml"
        numbers, trials = np.arange(len(sounds)), max(self.count // 32, 2)
        rows = pd.DataFrame({"audio": sounds, "label": np.where(numbers % 2, "high", "low")})
        rows["speaker"] = numbers // 2 % 12
        recipe.write_text(RECIPE)
        options = {"recipe": recipe, "trials": trials, "folds": 2, "sample_rate": RATE, "cache": False}

        def seconds(device):
            return self.seconds(lambda: nadakata.tune(rows, device=device, progress=False, **options), 1)

        return f"{trials} trials on {len(rows)} clips", seconds(self.place.device), "the CPU", seconds("cpu")

    def row(self, name):
        what, ours, peer, theirs = getattr(self, name.removeprefix("time-"))()
        return [what, f"{ours:.2f} s", f"{peer}, {theirs:.2f} s", f"{theirs / ours:.1f}"], True


def _described(sounds):
    return f"{len(sounds)} sounds, {sum(map(len, sounds)) / RATE:.0f} s"


def table(headings, names, row_of):
    """Prints a row for each name, and says whether all passed. One that raises does not stop the others."""
    if names:
        print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    passed = True
    for name in names:
        try:
            cells, is_right = row_of(name)
        except Exception as error:
            traceback.print_exc()
            cells, is_right = [f"FAILED: {type(error).__name__}"], False
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        passed &= is_right
    return passed


def main(arguments=None):
    known = [*CHECKS, *Timings.NAMES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--precision", nargs="+", choices=TOLERANCES, default=["float32", "float16", "bfloat16"]
    )
    parser.add_argument(
        "--size", choices=made_up.WHISPER_SIZES, default="small", help="Of the timed Whisper."
    )
    parser.add_argument("--clips", type=int, default=256, help="How much work each timing has.")
    parser.add_argument("--batch", type=int, default=64, help="transformers' batch size.")
    asked = parser.parse_args(arguments)
    if unknown := set(asked.names) - set(known):
        parser.error(f"no such check or timing: {', '.join(unknown)}")
    names = asked.names or known
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as scratch:
        constants.HF_ASSETS_CACHE = scratch  # What is kept of a made-up checkpoint is of no later use.
        place = Place(asked.device, "auto", Path(scratch))
        try:
            timings = Timings(place, asked.size, asked.clips, asked.batch)
        except nadakata.UsageError as error:
            parser.error(str(error))
        device = timings.config.device
        card = "the CPU" if timings.config.on_cpu else torch.cuda.get_device_name(device)
        print(
            f"{card}, {os.cpu_count()} cores,",
            *(f"{one.__name__} {one.__version__}" for one in (torch, transformers)),
        )
        checked = table(
            ["difference from the CPU in float32", *asked.precision],
            [name for name in names if name in CHECKS],
            lambda name: check(name, place, asked.precision),
        )
        timed = table(
            [f"Whisper {asked.size}, {timings.config.precision}", "work", "nadakata", "beside", "ratio"],
            [name for name in names if name not in CHECKS],
            timings.row,
        )
    return 0 if checked and timed else 1


if __name__ == "__main__":
    sys.exit(main())
