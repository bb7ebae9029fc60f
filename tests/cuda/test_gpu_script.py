"""benchmarks/gpu.py on the pretend GPU, in a process that has no network, PyAV or Parselmouth."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
NAMES = ["whisper", "ctc", "meaning", "diariser", "mfcc", "cnn1d", "time-clips", "time-voice"]
PROGRAM = f"""
from unittest import mock
import gpu, torch
from tests.cuda.pretend_gpu import on_gpu, pretend_gpu

def wrong_on_a_gpu(x, gelu=torch.nn.functional.gelu):
    return x if on_gpu(x) else gelu(x)

small = ["--size", "toy", "--clips", "1", "--precision", "float16"]
with pretend_gpu() as kernels, mock.patch("torch.cuda.get_device_name", str):
    for name in {NAMES}:
        before = kernels.launched
        assert gpu.main([name, *small]) == 0 and kernels.launched > before, name
    with mock.patch("torch.nn.functional.gelu", wrong_on_a_gpu):
        assert gpu.main(["diariser", *small]) == 1
"""


def test_it_passes_right_kernels_and_fails_a_wrong_one(tmp_path):
    for module in ("av", "parselmouth"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    paths = os.pathsep.join(map(str, [tmp_path, ROOT, ROOT / "benchmarks"]))
    variables = {"PYTHONPATH": paths, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("FAILED") == 1
