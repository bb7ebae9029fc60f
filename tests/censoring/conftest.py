import json
import struct
import subprocess

import numpy as np
import pandas as pd
import pytest

import nadakata


class Media:
    """Makes and inspects files with FFmpeg's own programs, which share no code path with the product."""

    def __init__(self, folder):
        self.folder = folder

    def make(self, name, arguments):
        command = ["ffmpeg", "-v", "error", "-y", *arguments.split(), name]
        subprocess.run(command, check=True, cwd=self.folder)
        return self.folder / name

    def probe(self, file):
        shown = ["-show_streams", "-show_format", "-show_chapters", "-of", "json"]
        return json.loads(subprocess.check_output(["ffprobe", "-v", "error", *shown, file]), strict=False)

    def samples(self, file, track=0, *, by_clock=False):
        """Shape (n, channels). `by_clock` puts each sample where a player would, from the file's start."""
        clock = ["-af", "aresample=async=1:min_hard_comp=0.01:first_pts=0"] if by_clock else []
        raw = self._output(file, "-map", f"0:a:{track}", *clock, "-c:a", "pcm_f64be", "-f", "au")
        header_bytes, channels = struct.unpack_from(">4xI12xI", raw)
        return np.frombuffer(raw[header_bytes:], ">f8").astype(float).reshape(-1, channels)

    def packets(self, file, streams):
        return self._output(file, "-map", f"0:{streams}", "-c", "copy", "-f", "data")

    def censor(self, file, name, *cuts, **options):
        table = pd.DataFrame(
            [(*cut, None, None)[:4] for cut in cuts], columns=["start", "end", "channel", "track"]
        )
        nadakata.censor(file, out=self.folder / name, cuts=table, **options)
        return self.folder / name

    def _output(self, file, *arguments):
        return subprocess.check_output(["ffmpeg", "-v", "error", "-i", file, *arguments, "-"])


@pytest.fixture
def media(tmp_path):
    return Media(tmp_path)
