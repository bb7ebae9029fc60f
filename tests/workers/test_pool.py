import os
import subprocess
import sys
import time

import psutil
import pytest

from nadakata.core.errors import RunError
from nadakata.workers.local import Placement, Timeouts, find_gpus, local_pool, place_workers
from nadakata.workers.pool import Shared, WorkerDied
from nadakata.workers.worker import own_cores
from tests.faults.causing import is_gone, wait_for
from tests.tuning import toys


def test_a_worker_keeps_what_is_shared_and_outlives_errors_and_deaths(tmp_path):
    with local_pool([Placement()]) as pool:
        calls = Shared([])
        assert [pool.submit(toys.count_calls, calls).result() for _ in range(3)] == [1, 2, 3]
        assert pool.submit(print, "not an answer").result() is None
        with pytest.raises(ValueError, match="no good"):
            pool.submit(toys.broken, {}, None).result()
        assert pool.submit(toys.die_once, tmp_path / "died").result() == "done"
        with pytest.raises(WorkerDied):
            pool.submit(toys.die).result()
        assert pool.submit(toys.count_calls, calls).result() == 1


def test_shutting_down_breaks_off_tasks_and_leaves_no_process():
    with local_pool([Placement()]) as pool:
        process = pool.submit(os.getpid).result()
        tasks = [pool.submit(time.sleep, 600) for _ in range(2)]
    assert all(isinstance(task.exception(timeout=30), RunError) for task in tasks)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


@pytest.fixture
def launcher(tmp_path):
    """Starts Python as its child and waits, as `python.exe` does in a virtual environment on Windows."""
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    script.chmod(0o700)
    return str(script)


def test_a_worker_behind_a_launcher_is_watched_and_ended_itself(launcher, monkeypatch):
    monkeypatch.setattr(sys, "executable", launcher)
    monkeypatch.setattr("nadakata.workers.local._POLL_SECONDS", 0.02)
    with local_pool([Placement()], Timeouts(cpu_seconds=1)) as pool:
        first = psutil.Process(pool.submit(os.getpid).result())
        assert first.ppid() != os.getpid()
        with pytest.raises(WorkerDied, match="hung"):
            pool.submit(sum, range(10**15)).result()
        last = psutil.Process(pool.submit(os.getpid).result())
    wait_for(lambda: is_gone(first) and is_gone(last))


def test_a_busy_worker_behind_a_launcher_ends_with_its_parent(launcher):
    program = f"""
import os, sys
from nadakata.workers.local import local_pool
from nadakata.workers.local import Placement
sys.executable = {launcher!r}
task = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
local_pool([Placement()]).submit(exec, task).result()
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stderr.readline()))
        parent.kill()
        wait_for(lambda: is_gone(worker))


def test_a_worker_sees_only_its_own_gpu_and_cores():
    with local_pool([Placement(3, "GPU-b")]) as pool:
        assert pool.submit(os.getenv, "CUDA_VISIBLE_DEVICES").result() == "GPU-b"
        assert pool.submit(own_cores).result() == 3


def test_cores_and_gpus_are_shared_out_evenly():
    assert place_workers([], 3, most_per_gpu=4) == [Placement()] * 3
    assert place_workers(["0", "1"], 16, most_per_gpu=1) == [Placement(8, "0"), Placement(8, "1")]
    assert place_workers(["0", "1"], 16, most_per_gpu=4) == [Placement(2, "0"), Placement(2, "1")] * 4
    assert place_workers(["0", "1", "2"], 2, most_per_gpu=4) == [Placement(1, gpu) for gpu in "012"]


def test_gpus_keep_the_names_that_the_user_gave_them(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("nadakata.core.machine.gpu_fault", lambda number: None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 3")
    assert (find_gpus("cuda"), find_gpus("cuda:1"), find_gpus("cpu")) == (["5", "3"], ["3"], [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert find_gpus("cuda") == ["0", "1"]
