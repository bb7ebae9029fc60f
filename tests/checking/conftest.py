import av
import numpy as np
import pandas as pd
import pytest

import nadakata

CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".m4a": "aac", ".opus": "libopus"}


@pytest.fixture(scope="session")
def _emodb(data):
    table = pd.read_csv(data / "emodb" / "manifest.csv", dtype=str)
    table = table[table.label.isin(["anger", "neutral"])].groupby(["speaker", "label"]).head(2)
    files = [str(data / "emodb" / file) for file in table.file]
    return table.assign(file=files)[["file", "label", "speaker"]].reset_index(drop=True).astype(object)


@pytest.fixture
def sheet(_emodb):
    """A clean sheet of real speech: two angry and two neutral clips from each of ten speakers."""
    return _emodb.copy()


@pytest.fixture
def save(tmp_path):
    def save(name, samples, *, rate=16_000, layout="mono"):
        """`samples` are mono at 16 kHz. The extension chooses the codec."""
        path = tmp_path / name
        with av.open(path, "w") as file:
            stream = file.add_stream(CODECS[path.suffix], rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
            frame.sample_rate, frame.pts = 16_000, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
        return str(path)

    return save


@pytest.fixture
def samples(decoded, tmp_path):
    return lambda file: decoded(tmp_path / file).samples


@pytest.fixture(scope="session")
def found():
    """Gives the rows of each kind of finding, under names such as "error missing-file"."""

    def found(inputs, **options):
        findings, rows = nadakata.check(inputs, jobs=1, **options).findings, {}
        for severity, kind, own in zip(findings.severity, findings.kind, findings.rows, strict=True):
            rows.setdefault(f"{severity} {kind}", []).extend(own)
        return rows

    return found
