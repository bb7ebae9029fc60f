"""Inference threads: how they share the cores."""

import sys
import threading
import time

import psutil
import pytest
import torch

from nadakata.pretrained.threads import InferenceThreads, use_idle_cores
from tests.faults.causing import wait_for


def test_an_inference_thread_does_its_own_further_batches():
    threads = InferenceThreads(1, on_cpu=True)
    assert threads.map(lambda batch: threads.map(abs, batch), [[-1, -2], [-3]]) == [[1, 2], [3]]


def test_the_last_batch_takes_over_the_cores_of_those_that_have_ended():
    def work(is_long):
        before, deadline = torch.get_num_threads(), time.monotonic() + 20
        while is_long and torch.get_num_threads() == before and time.monotonic() < deadline:
            time.sleep(0.001)
            use_idle_cores()
        return before, torch.get_num_threads()

    assert InferenceThreads(2, on_cpu=True).map(work, [True, False]) == [(1, 2), (1, 1)]


@pytest.mark.skipif(sys.platform != "linux", reason="only GNU OpenMP slows down beside idle threads")
def test_no_openmp_thread_outlasts_its_batch():
    def work(_):
        torch.ones(1 << 20).sum()
        return tasks()

    def tasks():
        return {one.id for one in psutil.Process().threads()} - {
            one.native_id for one in threading.enumerate()
        }

    before = tasks()
    (during,) = InferenceThreads(3, on_cpu=True).map(work, [None])
    assert len(team := during - before) >= 2
    assert wait_for(lambda: not team & tasks())
