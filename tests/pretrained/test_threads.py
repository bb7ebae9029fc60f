"""Inference threads: how they share the cores."""

import time

import torch

from nadakata.pretrained.threads import InferenceThreads, use_idle_cores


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
