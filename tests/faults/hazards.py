"""Work that harms the worker that does it."""

import os
import signal

from nadakata.acoustic.prosody import measure_clip

FATAL_SECONDS = 9


def measure_or_crash(clip):
    if clip[0].duration > FATAL_SECONDS:
        os.kill(os.getpid(), signal.SIGKILL)
    return measure_clip(clip)
