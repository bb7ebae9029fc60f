"""Which earlier recordings and cuts files a run may replace.

Those of releases up to 0.3 are in no record. They are known by the cuts file's layout, and by comparing the
censored sound with its source.
"""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from nadakata.censoring.cuts import Cut
from nadakata.censoring.sheet import cuts_file, cuts_table, read_cuts
from nadakata.censoring.targets import Target
from nadakata.core.audio import RATE
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Span
from nadakata.io.audio.decoding import decode
from nadakata.io.provenance import Output
from nadakata.io.results.tables import write_csv

CUTS_ADVICE = "Apply it with --cuts, or pass --overwrite to find the cuts anew."
_FRAME = RATE // 10
_QUIET_POWER = 1e-5  # −50 dB
_CODEC_RESIDUAL, _COVERED_RESIDUAL = 0.25, 0.8
_LEAST_SHARE_ALIKE = 0.5
_MOST_GROWTH_SECONDS = 0.3
_ALIGNED_SECONDS = 30
_WRITING_SECONDS = 2  # 0.3 wrote a cuts file right after its recording.


class _Comparison(NamedTuple):
    same_recording: bool
    other_cuts: bool  # Sound is missing outside the cuts, or is left inside them.


def audio_output(target: Target) -> Output:
    return Output(target.out.parent, target.out.name, "censor", target.file, partial(_is_censored, target))


def cuts_output(target: Target) -> Output:
    """It goes with the recording beside it, whatever that was made from."""
    file = cuts_file(target.out)
    return Output(file.parent, file.name, "censor", looks_own=_has_own_layout)


def was_edited(target: Target, found: Sequence[Cut]) -> bool:
    """Whether a cuts file that is in no record holds an edit, which writing `found` would undo."""
    file = cuts_file(target.out)
    if file.read_bytes() == _text(found):
        return False
    if not target.out.is_file():
        return True
    if abs(file.stat().st_mtime - target.out.stat().st_mtime) > _WRITING_SECONDS:
        return True
    return _compare(target, read_cuts(file)) == _Comparison(same_recording=True, other_cuts=True)


def _is_censored(target: Target, out: Path) -> bool:
    if not cuts_file(out).is_file():
        return False
    cuts: list[Cut] = []
    with suppress(UsageError):
        cuts = read_cuts(cuts_file(out))
    return _compare(target, cuts).same_recording


def _has_own_layout(file: Path) -> bool:
    """A spreadsheet saves it otherwise, and a row that is typed in has no confidence."""
    try:
        cuts, confidences = read_cuts(file), pd.read_csv(file)["confidence"].astype(float)
        cuts = [replace(cut, confidence=one) for cut, one in zip(cuts, confidences, strict=True)]
    except (UsageError, ValueError, KeyError):
        return False
    return confidences.isna().nunique() < 2 and file.read_bytes() == _text(cuts)


def _text(cuts: Sequence[Cut]) -> bytes:
    write_csv([cuts_table(cuts)], stream := io.StringIO())
    return stream.getvalue().encode()


def _compare(target: Target, cuts: Sequence[Cut]) -> _Comparison:
    """By the magnitude spectra of frames, which a lossy codec hardly changes."""
    cut = {at for one in cuts for at in _frames_of(one)}
    inside = {at for one in cuts if not one.channel and (one.track or 1) == 1 for at in _frames_of(one)[1:-1]}
    alike = unlike = misfits = unpaired = 0
    try:
        pairs = zip_longest(_spectra(target.file), _spectra(target.out, _delay(target)))
        for at, (before, after) in enumerate(pairs):
            if before is None or after is None:
                unpaired += 1
            elif (power := max(before @ before, after @ after)) > _QUIET_POWER:
                residual = np.sum((before - after) ** 2) / power
                if at not in cut:
                    alike += residual < _CODEC_RESIDUAL
                    unlike += residual >= _CODEC_RESIDUAL and after @ after > _QUIET_POWER
                    misfits += residual > _COVERED_RESIDUAL and power > 10 * _QUIET_POWER
                elif at in inside:
                    misfits += residual < _CODEC_RESIDUAL
    except ClipError:
        return _Comparison(same_recording=False, other_cuts=False)
    same_length = unpaired * _FRAME <= _MOST_GROWTH_SECONDS * RATE
    return _Comparison(bool(same_length and alike >= _LEAST_SHARE_ALIKE * (alike + unlike)), bool(misfits))


def _frames_of(cut: Cut) -> range:
    """An end that was mistyped must not make it endless."""
    first = math.floor(cut.start * RATE / _FRAME)
    return range(first, min(math.ceil(cut.end * RATE / _FRAME), first + 36_000))


def _delay(target: Target) -> int:
    """By how many samples the output lags its source. Some formats, such as WMA, move the sound."""
    before, after = (
        next(decode(Span(file, end=_ALIGNED_SECONDS), lambda _: None)).samples.mean(axis=0, dtype=float)
        for file in (target.file, target.out)
    )
    size, most = 2 * _ALIGNED_SECONDS * RATE, round(_MOST_GROWTH_SECONDS * RATE / 2)
    correlation = np.fft.irfft(np.fft.rfft(after, size) * np.fft.rfft(before, size).conj())
    lags = np.arange(-most, most + 1)
    best = int(lags[correlation[lags].argmax()])
    return best if correlation[best] > 2 * correlation[0] else 0


def _spectra(file: Path, delay: int = 0) -> Iterator[np.ndarray]:
    """Of the channels together, scaled so that a frame's squares sum to about its mean power."""
    rest, window = np.zeros(max(-delay, 0)), np.hanning(_FRAME) * 2 / _FRAME
    for block in decode(Span(file), lambda _: None):
        samples = np.concatenate([rest, block.samples.mean(axis=0)])[max(delay, 0) :]
        whole = len(samples) // _FRAME * _FRAME
        yield from np.abs(np.fft.rfft(samples[:whole].reshape(-1, _FRAME) * window))
        rest, delay = samples[whole:], 0
