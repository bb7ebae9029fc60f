"""Transcribes files with another engine, as a script of its users would. `speed.py` runs it as a process.

    python benchmarks/peers.py ENGINE MODEL SETTING OUT.json FILE... [--warm]

A setting is words joined by commas: those of the engine's function below, and `parallel` for a worker on
each core in place of one worker on all. Every engine is told the language, and decodes greedily in 8 bits.
With --warm the first file only warms the engine up, and the others are then timed one by one.
"""

import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from queue import SimpleQueue

import av
import numpy as np

RATE, WINDOW_SECONDS = 16_000, 30


def read(file):
    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(file) as container:
        frames = [one for frame in container.decode(audio=0) for one in resampler.resample(frame)]
    pcm = np.concatenate([frame.to_ndarray()[0] for frame in frames + resampler.resample(None)])
    return pcm.astype(np.float32) / 32768


def file_by_file(transcribers):
    """A function from files to texts, in which each file goes to the next transcriber that is free."""
    free = SimpleQueue()
    for transcribe in transcribers:
        free.put(transcribe)

    def one(file):
        transcribe = free.get()
        try:
            return transcribe(read(file))
        finally:
            free.put(transcribe)

    threads = ThreadPoolExecutor(len(transcribers))
    return lambda files: list(threads.map(one, files))


def faster_whisper(folder, setting, workers, threads):
    """`batched` is its batched pipeline, which cuts at pauses. `joined` gives that all the clips at once."""
    # CTranslate2 imports these for its converters wherever they are installed, which takes seconds.
    sys.modules.update(torch=None, transformers=None)
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=threads, num_workers=workers)
    greedy = {"language": "en", "beam_size": 1, "temperature": 0.0, "without_timestamps": True}

    def segments(samples, **cuts):
        if "batched" in setting or cuts:
            return BatchedInferencePipeline(model).transcribe(samples, batch_size=8, **greedy, **cuts)[0]
        return model.transcribe(samples, condition_on_previous_text=False, **greedy)[0]

    def joined(files):
        """It batches only within a recording, so clips are joined into one and their edges are given."""
        clips, texts = [read(file) for file in files], [""] * len(files)
        edges = np.cumsum([0, *map(len, clips)]) / RATE
        cuts = [{"start": start, "end": end} for start, end in pairwise(edges)]
        for segment in segments(np.concatenate(clips), clip_timestamps=cuts):
            texts[np.searchsorted(edges, (segment.start + segment.end) / 2) - 1] += segment.text
        return texts

    if "joined" in setting:
        return joined
    return file_by_file([lambda samples: "".join(one.text for one in segments(samples))] * workers)


def openvino(folder, setting, workers, threads):
    """The weights are in 8 bits, and OpenVINO chooses the type of the activations."""
    from openvino_genai import WhisperPipeline

    options = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False, "ENABLE_HYPER_THREADING": True}
    options["CACHE_DIR"] = f"{folder}/compiled-{os.environ.get('ONEDNN_MAX_CPU_ISA', 'native')}"

    def transcriber():
        pipeline = WhisperPipeline(folder, "CPU", **options)
        return lambda samples: pipeline.generate(samples, language="<|en|>", task="transcribe").texts[0]

    return file_by_file([transcriber() for _ in range(workers)])


def whisper_cpp(folder, setting, workers, threads):
    """`short` cuts the encoder's context to a clip's length and 2.56 s."""
    from pywhispercpp.model import Model

    def transcriber():
        model = Model(
            f"{folder}/q8_0.bin",
            context_params={"use_gpu": False, "flash_attn": True},
            n_threads=threads,
            language="en",
            greedy={"best_of": 1},
            temperature_inc=0.0,
            n_max_text_ctx=0,
            no_timestamps=True,
            print_progress=False,
        )

        def transcribe(samples):
            frames = min(len(samples) * 50 // RATE + 128, WINDOW_SECONDS * 50) if "short" in setting else 0
            return " ".join(one.text for one in model.transcribe(samples, audio_ctx=frames))

        return transcribe

    return file_by_file([transcriber() for _ in range(workers)])


def own(asr, setting, workers, threads):
    """nadakata's Python function, for the warm cases."""
    import nadakata

    options = {"asr": asr, "language": "en", "device": "cpu", "cache": False, "progress": False}
    return lambda files: nadakata.transcribe(files, **options).text.tolist()


ENGINES = {
    "faster-whisper": faster_whisper,
    "openvino": openvino,
    "whisper.cpp": whisper_cpp,
    "nadakata": own,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("engine", choices=ENGINES)
    for name in ("model", "setting", "out"):
        parser.add_argument(name)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--warm", action="store_true")
    asked = parser.parse_args()
    setting, cores = asked.setting.split(","), len(os.sched_getaffinity(0))
    workers = min(cores, len(asked.files)) if "parallel" in setting else 1
    transcribe = ENGINES[asked.engine](asked.model, setting, workers, cores // workers)
    if asked.warm:
        transcribe(asked.files[:1])
    texts, seconds, loading = [], [], time.process_time()
    for files in [[file] for file in asked.files[1:]] if asked.warm else [asked.files]:
        started = time.perf_counter()
        texts += transcribe(files)
        seconds.append(time.perf_counter() - started)
    Path(asked.out).write_text(json.dumps({"texts": texts, "seconds": seconds, "loading": loading}))


if __name__ == "__main__":
    main()
