"""One clip in a new process, beside a faster-whisper script with the same checkpoint.

    python benchmarks/cold_start.py [--asr MODEL] [--rounds 5] [--as-is]

The sides take turns, each round has another clip, and each run has an empty cache. Times run from the
start of the process to its end. faster-whisper has its weights in int8 already, and decodes greedily
without timestamps. Both sides have bytecode, as after `pip install`, unless --as-is is given.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from statistics import median

from corpora import describe_machine, short_english
from peer_models import for_faster_whisper
from sweep_runs import as_installed, in_python, in_shell, measure

from nadakata.core.options import DEFAULT_ASR
from nadakata.pretrained.checkpoint import find_checkpoint

PEER = """
import os, sys
sys.modules.update(torch=None, transformers=None)  # Only its converters need them.
from faster_whisper import WhisperModel
model = WhisperModel({folder!r}, "cpu", compute_type="int8", cpu_threads=os.cpu_count())
segments, _ = model.transcribe({file!r}, beam_size=1, temperature=0.0, without_timestamps=True, **{options!r})
print("".join(segment.text for segment in segments))
"""
LANGUAGES = {"given": {"language": "en"}, "detected": {}}


def sides(folder, file, asr, options):
    return {
        "faster-whisper": [sys.executable, "-c", PEER.format(folder=folder, file=file, options=options)],
        "nadakata, shell": in_shell("transcribe", file, asr=asr, device="cpu", **options),
        "nadakata, Python": in_python("transcribe", file, asr=asr, device="cpu", **options),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--asr", default=DEFAULT_ASR)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--as-is", action="store_true", help="Leave the environment's variables as they are.")
    asked = parser.parse_args()
    clips = short_english().sample(asked.rounds + 1, random_state=0)
    first, *files = clips.file
    print(f"{describe_machine()}\n{asked.asr}; clips of {clips.duration[1:].mean():.1f} s", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        environment, peer = dict(os.environ) if asked.as_is else as_installed(folder), f"{folder}/peer"

        def run(words, **variables):
            return measure(words, environment | {"NADAKATA_CACHE": tempfile.mkdtemp(dir=folder)} | variables)

        for_faster_whisper(find_checkpoint(asked.asr).folder, peer)
        for words in sides(peer, first, asked.asr, {}).values():
            run(words)
        costs = defaultdict(list)
        for file in files:
            for language, options in LANGUAGES.items():
                for side, words in sides(peer, file, asked.asr, options).items():
                    costs[f"language {language}, {side}"].append(run(words))
            costs["nadakata --help"].append(run([sys.executable, "-m", "nadakata", "--help"]))
        unknown = run(in_shell("transcribe", first, asr=asked.asr), HF_ASSETS_CACHE=f"{folder}/assets")
        costs["nadakata, the checkpoint's first use ever"].append(unknown)
    for name, own in costs.items():
        times, memory = [cost.seconds for cost in own], max(cost.gigabytes for cost in own)
        print(f"{name}: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), {memory:.2f} GB")


if __name__ == "__main__":
    main()
