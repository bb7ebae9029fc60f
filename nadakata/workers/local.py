"""Workers that are processes on this machine.

Each has a pipe to itself. In a ready-made pool one death breaks all the tasks, or hangs the shared queue.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from nadakata.core.errors import RunError
from nadakata.workers.inside import Kept, keep
from nadakata.workers.placement import Place
from nadakata.workers.pool import Pool, Shared, WorkerDied
from nadakata.workers.watch import Patience, Watch

_PROGRAM = "import sys; from nadakata.workers.inside import serve; serve(int(sys.argv[1]))"
_STARTS = 10
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def local_pool(places: Sequence[Place], patience: Patience | None = None) -> Pool:
    """A process for each place, started by its first task."""
    pool = Pool()
    for place in places:
        pool.add(_Process(place, patience or Patience()))
    return pool


class _Process:
    def __init__(self, place: Place, patience: Patience) -> None:
        self.gone = False
        self._place, self._patience = place, patience
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: dict[Shared, Kept] = {}

    def run(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """A death before the task begins is not held against the task."""
        for _ in range(_STARTS):
            try:
                ready = self._ready(arguments)
            except WorkerDied:
                continue
            return self._call(work, *ready)
        raise RunError("Worker processes die as they start, perhaps for want of memory. Try a lower --jobs.")

    def close(self) -> None:
        self.gone = True
        if process := self._process:
            self._watch.kill()
            process.wait()

    def _ready(self, arguments: tuple[Any, ...]) -> list[Any]:
        if self.gone:
            raise RunError("The workers were stopped.")
        if self._process is None:
            process = self._start()
            self._watch = Watch(process, self._patience)
            self._process, self._sent = process, {}
        self._watch.follow(self._call(os.getpid))
        for one in arguments:
            if isinstance(one, Shared) and one not in self._sent:
                self._call(keep, len(self._sent), one.value)
                self._sent[one] = Kept(len(self._sent))
        return [self._sent[one] if isinstance(one, Shared) else one for one in arguments]

    def _start(self) -> subprocess.Popen[bytes]:
        settings = _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        if self._place.gpu is not None:
            settings["CUDA_VISIBLE_DEVICES"] = self._place.gpu
        # -P keeps a user's file such as random.py from standing in for a library. With a session of its
        # own, the worker leaves Ctrl-C to its parent.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            start_new_session=True,
        )

    def _call(self, work: Callable[..., Any], *arguments: Any) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            with self._watch.task():
                pickle.dump((self._place.cores, work, *arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                succeeded, answer = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._process = None
            with suppress(OSError), process:
                self._watch.kill()
            fate = "hung" if self._watch.hung else "died, perhaps for want of memory"
            raise WorkerDied(f"A worker process {fate}.") from error
        if not succeeded:
            raise answer
        return answer
