"""Which file each recording is written to, and which earlier recordings and cuts files a run may replace.

Those of releases up to 0.3 are in no record. They are known by the cuts file's layout, and by comparing the
censored sound with its source.
"""

import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from nadakata.censoring.cuts import Cut, cuts_file, cuts_table, read_cuts
from nadakata.core.audio import RATE
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Row, Span
from nadakata.io.atomic import check_writable
from nadakata.io.audio.decoding import decode
from nadakata.io.audio.folders import find_recordings
from nadakata.io.audio.rewriting.formats import OUTPUT_FORMATS, output_format
from nadakata.io.provenance import Output
from nadakata.io.results.tables import write_csv
from nadakata.io.tables.cells import exists
from nadakata.io.tables.manifest import Input, Manifest, check_not_inputs

CUTS_ADVICE = "Apply it with --cuts, or pass --overwrite to find the cuts anew."
_FRAME = RATE // 10
_QUIET_POWER = 1e-5  # −50 dB
_CODEC_RESIDUAL, _COVERED_RESIDUAL = 0.25, 0.8
_LEAST_SHARE_ALIKE = 0.5
_MOST_GROWTH_SECONDS = 0.3
_ALIGNED_SECONDS = 30
_WRITING_SECONDS = 2  # 0.3 wrote a cuts file right after its recording.

NEEDS_FILES = "censor rewrites files, and takes no audio in memory. Save the recording, and give its path."


@dataclass(eq=False)
class CensorTarget:
    """One recording, and the rows that name it or parts of it. `name` is as the user wrote it.

    `named` says that the user gave the very name of `out`, and not only its folder.
    """

    name: str
    file: Path
    out: Path
    rows: list[Row] = field(default_factory=list)
    named: bool = True

    def tracks(self, count: int, *, one_track: bool) -> int:
        """How many of the recording's audio tracks the output gets."""
        return count if output_format(self.out).many_tracks and not one_track else 1


def without_outputs(sources: Iterable[Input], out: Path) -> Iterator[Input]:
    """The inputs, with a folder that holds `out` replaced by its recordings, less an earlier run's outputs.

    Those are known by their cuts files. Any other recording in `out` stays an input, and so is safe.
    """
    home = out.resolve()
    for source in sources:
        folder = Path(source).expanduser() if isinstance(source, str | os.PathLike) and source else None
        if folder and home.is_dir() and folder.resolve() in home.parents:
            for file in find_recordings(folder):
                if not (home in file.resolve().parents and exists(cuts_file(file))):
                    yield file
        else:
            yield source


def plan_targets(manifest: Manifest, out: Path, *, many: bool, inputs: Iterable[Path]) -> list[CensorTarget]:
    """A target for each distinct recording.

    `out` is a folder if the input could name `many` recordings, unless it is named like a media file.

    Nothing that is written may replace a recording, a transcript or one of the other `inputs`.
    """
    targets: dict[Path, CensorTarget] = {}
    for name, row in zip(manifest.files, manifest.rows, strict=True):
        if not row.span:  # Whose file it meant is unknown, so any output might lack its cuts.
            raise UsageError(row.error or "Every row must name a recording to censor.")
        if not isinstance(file := row.span.source, Path):
            raise UsageError(NEEDS_FILES)
        targets.setdefault(file.resolve(), CensorTarget(name or str(file), file, out)).rows.append(row)
    if out.is_dir() or (many and out.suffix.lower() not in OUTPUT_FORMATS):
        _spread(list(targets.values()), out)
    elif len(targets) > 1:
        raise UsageError(f"There are {len(targets)} recordings, so --out must name a folder.")
    written = [path for target in targets.values() for path in (target.out, cuts_file(target.out))]
    transcripts = (row.transcript_file for row in manifest.rows if row.transcript_file)
    check_not_inputs([path.resolve() for path in written], [*targets, *transcripts, *inputs])
    for target in targets.values():
        output_format(target.out)
    for path in written:
        check_writable(path)
    return list(targets.values())


def _spread(targets: list[CensorTarget], folder: Path) -> None:
    """Under `folder` as they lie under the folder that holds them all. Unwritable formats become WAV."""
    files = [Path(os.path.normpath(target.file.absolute())) for target in targets]
    root = os.path.commonpath([file.parent for file in files])
    taken: dict[str, CensorTarget] = {}
    for target, file in zip(targets, files, strict=True):
        path, target.named = folder / file.relative_to(root), False
        target.out = path if path.suffix.lower() in OUTPUT_FORMATS else path.with_name(path.name + ".wav")
        if (other := taken.setdefault(str(target.out).casefold(), target)) is not target:
            raise UsageError(f"{other.file} and {target.file} would both be written to {target.out}.")


class _SpectralMatch(NamedTuple):
    """What comparing an output with its source shows."""

    same_recording: bool
    other_cuts: bool  # Sound is missing outside the cuts, or is left inside them.


def audio_output(target: CensorTarget) -> Output:
    """A target's censored recording, as the guard against overwriting knows it."""
    return Output(target.out.parent, target.out.name, "censor", target.file, partial(_is_censored, target))


def cuts_output(target: CensorTarget) -> Output:
    """A target's cuts file, as the guard knows it. It goes with any recording beside it."""
    file = cuts_file(target.out)
    return Output(file.parent, file.name, "censor", looks_own=_has_own_layout)


def was_edited(target: CensorTarget, found: Sequence[Cut]) -> bool:
    """Whether a cuts file that is in no record holds an edit, which writing `found` would undo."""
    file = cuts_file(target.out)
    if file.read_bytes() == _text(found):
        return False
    if not target.out.is_file():
        return True
    if abs(file.stat().st_mtime - target.out.stat().st_mtime) > _WRITING_SECONDS:
        return True
    return _compare(target, read_cuts(file)) == _SpectralMatch(same_recording=True, other_cuts=True)


def _is_censored(target: CensorTarget, out: Path) -> bool:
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


def _compare(target: CensorTarget, cuts: Sequence[Cut]) -> _SpectralMatch:
    """Compare an output with its source by magnitude spectra, which a lossy codec hardly changes."""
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
        return _SpectralMatch(same_recording=False, other_cuts=False)
    same_length = unpaired * _FRAME <= _MOST_GROWTH_SECONDS * RATE
    return _SpectralMatch(bool(same_length and alike >= _LEAST_SHARE_ALIKE * (alike + unlike)), bool(misfits))


def _frames_of(cut: Cut) -> range:
    """An end that was mistyped must not make it endless."""
    first = math.floor(cut.start * RATE / _FRAME)
    return range(first, min(math.ceil(cut.end * RATE / _FRAME), first + 36_000))


def _delay(target: CensorTarget) -> int:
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
