"""Work that harms the worker that does it."""

import os
import signal

from nadakata.acoustic.prosody import measure

FATAL_SECONDS = 9


def measure_or_crash(audio):
    if audio.duration > FATAL_SECONDS:
        os.kill(os.getpid(), signal.SIGKILL)
    return measure(audio)
