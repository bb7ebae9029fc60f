"""A Dask cluster on loopback, started as users start one."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


class Loopback:
    def __init__(self, folder, *arguments):
        self._folder, self._processes, self._arguments = Path(folder), [], arguments

    def __enter__(self):
        file = self._folder / "scheduler.json"
        hidden = ["--dashboard-address", "127.0.0.1:0"]
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file, *hidden)
        while not (file.is_file() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None, (self._folder / "dask.log").read_text()
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]
        return self

    def add_worker(self, **environment):
        """Without a nanny, so that the process is the worker, and a kill is final."""
        hidden = ["--dashboard-address", "127.0.0.1:0", "--local-directory", self._folder]
        return self._start("worker", self.address, "--nthreads", "1", "--no-nanny", *hidden, **environment)

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, role, *arguments, **environment):
        command = [sys.executable, "-m", "dask", role, *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        own = {"OMP_NUM_THREADS": "1", "NADAKATA_CACHE": str(self._folder / "cache"), **environment}
        with (self._folder / "dask.log").open("a") as log:
            process = subprocess.Popen(
                [*command, *self._arguments], env=os.environ | own, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process
