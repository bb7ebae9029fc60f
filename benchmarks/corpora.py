"""The corpora that the benchmarks read, and the machine that they run on."""

import os
import time
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("NADAKATA_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
# IndoWaveSentiment has one sentence and comes without a transcript. This one is model-labelled.
INDOWAVE_SENTENCE = "Kualitas HP ini cukup bagus"


def corpus(name, sheet="manifest.csv"):
    """A corpus's manifest, with absolute paths."""
    table = pd.read_csv(DATA / name / sheet, keep_default_na=False, dtype={"speaker": str})
    return table.assign(file=[str(DATA / name / file) for file in table.file])


def short_english():
    return corpus("librispeech").query("duration <= 8").reset_index(drop=True)


def describe_machine():
    import torch

    cpu = torch.cpu.get_capabilities()
    extras = ", ".join(name for name in ("avx2", "avx512_vnni", "avx512_bf16", "amx_int8") if cpu.get(name))
    return f"{cpu['cpu_name']} ({extras}), {os.cpu_count()} cores, torch {torch.__version__}"


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def transcribe(files, **options):
    """From the audio alone, with nothing taken from the cache."""
    import nadakata

    return nadakata.transcribe(pd.DataFrame({"file": list(files)}), **{"cache": False} | options)


def warm_up(**options):
    """Load the model, so that the times leave loading out."""
    transcribe(corpus("timit").file[:4], **options)
