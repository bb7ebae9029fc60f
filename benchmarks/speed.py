"""`transcribe` beside faster-whisper, with the same checkpoint, in one run.

    python benchmarks/speed.py clips|long [MODEL]

faster-whisper runs in int8 and greedily. Each way of running it is tried on a part of the work, and the
quickest does all of it. Both sides are told the language, and both read the files; neither's time
includes loading the model.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from corpora import corpus, describe_machine, short_english, timed, transcribe, warm_up
from ctranslate2.converters import TransformersConverter
from faster_whisper import BatchedInferencePipeline, WhisperModel, decode_audio
from word_errors import count_errors, paired_difference, rate

from nadakata.core.audio import RATE
from nadakata.core.options import DEFAULT_ASR
from nadakata.pretrained.checkpoint import find_checkpoint

GREEDY = {"language": "en", "beam_size": 1, "temperature": 0.0, "without_timestamps": True}
CORES = os.cpu_count()


def plain(model, recordings):
    def one(samples):
        segments, _ = model.transcribe(samples, condition_on_previous_text=False, **GREEDY)
        return "".join(segment.text for segment in segments)

    return list(ThreadPoolExecutor(model.model.num_workers).map(one, recordings))


def batched(model, recordings):
    def one(samples, **cuts):
        return list(BatchedInferencePipeline(model).transcribe(samples, batch_size=8, **GREEDY, **cuts)[0])

    if max(map(len, recordings)) > 30 * RATE:
        found = ThreadPoolExecutor(model.model.num_workers).map(one, recordings)
        return ["".join(segment.text for segment in segments) for segments in found]
    # It batches only within a recording, so the clips are joined into one and their edges are given.
    edges = np.cumsum([0, *map(len, recordings)]) / RATE
    cuts = [{"start": start, "end": end} for start, end in pairwise(edges)]
    texts = [""] * len(recordings)
    for segment in one(np.concatenate(recordings), clip_timestamps=cuts):
        texts[np.searchsorted(edges, (segment.start + segment.end) / 2) - 1] += segment.text
    return texts


def convert_for_peer(asr, folder):
    files = ["tokenizer.json", "preprocessor_config.json"]
    converter = TransformersConverter(str(find_checkpoint(asr).folder), copy_files=files)
    converter.convert(folder, quantization="int8", force=True)


def quickest_peer(folder, trial):
    ways = []
    for workers in sorted({1, CORES}):
        model = WhisperModel(
            folder, "cpu", compute_type="int8", cpu_threads=CORES // workers, num_workers=workers
        )
        for run in (plain, batched):
            _, seconds = timed(lambda run=run, model=model: run(model, trial))
            ways.append((seconds, f"{run.__name__}, {workers} × {CORES // workers} threads", run, model))
            print(f"  trial of faster-whisper {ways[-1][1]}: {seconds:.1f} s", flush=True)
    return min(ways, key=lambda way: way[0])[1:]


def main(kind, asr=DEFAULT_ASR):
    table = short_english() if kind == "clips" else corpus("long")
    trial = [decode_audio(file)[: 75 * RATE] for file in table.file[:6]]
    print(f"{describe_machine()}\n{asr}: {len(table)} recordings, {table.duration.sum():.0f} s")
    with tempfile.TemporaryDirectory() as folder:
        convert_for_peer(asr, folder)
        name, run, model = quickest_peer(folder, trial)
    theirs, their_seconds = timed(lambda: run(model, [decode_audio(file) for file in table.file]))
    warm_up(asr=asr, device="cpu")
    ours, our_seconds = timed(lambda: transcribe(table.file, asr=asr, language="en", device="cpu").text)
    our_errors, their_errors = count_errors(table.text, ours), count_errors(table.text, theirs)
    print(f"faster-whisper ({name}): {their_seconds:.1f} s, WER {rate(their_errors):.2f}")
    print(f"nadakata: {our_seconds:.1f} s, WER {rate(our_errors):.2f}")
    print(
        f"{their_seconds / our_seconds:.1f} times as fast; WER {paired_difference(our_errors, their_errors)}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
