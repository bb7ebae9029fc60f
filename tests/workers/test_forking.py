"""A program that forks after it has used nadakata, as `multiprocessing` and pre-forking servers do."""

import os
import subprocess
import sys

PROGRAM = """
import multiprocessing, sys
import nadakata, torch

def work():
    options = {"asr": "openai/whisper-tiny", "language": "en", "device": "cpu", "cache": False, "jobs": 2}
    text = nadakata.transcribe(sys.argv[1], **options).text[0]
    pitch = nadakata.features(sys.argv[1], "pisr", **options).select_dtypes("number").iloc[0, 0]
    return text, pitch, torch.ones(1 << 20).exp().sum().item()  # OpenMP, on the thread that forks.

torch.set_num_threads(2)
first = work()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(work).get(timeout=240) == first
assert work() == first
print(first[0])
"""


def test_a_forked_child_and_its_parent_both_go_on_working(examples):
    command = [sys.executable, "-c", PROGRAM, examples / "new" / "new-3.opus"]
    done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "2"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "money" in done.stdout
