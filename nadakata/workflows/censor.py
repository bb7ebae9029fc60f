"""Cover swear words, any listed words, or personal values in recordings."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import pandas as pd

from nadakata.censoring.cuts import Cut, cuts_file, cuts_table
from nadakata.censoring.finding import CutFinder
from nadakata.censoring.given_cuts import GivenCuts
from nadakata.censoring.outputs import (
    CUTS_ADVICE,
    NEEDS_FILES,
    CensorTarget,
    audio_output,
    cuts_output,
    plan_targets,
    was_edited,
    without_outputs,
)
from nadakata.censoring.words import ListedWords
from nadakata.censoring.writing import FILLERS, MisplacedCutError, write_censored
from nadakata.core.errors import ClipError, RunError, UsageError, log, unknown_choice
from nadakata.core.options import Keywords, Options, RedactionOptions, Words
from nadakata.core.progress import track
from nadakata.io.audio.sources import is_in_memory
from nadakata.io.options import read_options
from nadakata.io.provenance import UNKNOWN, OutputGuard, refuse
from nadakata.io.tables.cells import exists
from nadakata.io.tables.manifest import Inputs, list_inputs, read_inputs
from nadakata.io.tables.sheet import SHEET_SUFFIXES
from nadakata.io.word_lists import read_list, read_word_list
from nadakata.workflows.jobs import redacting_refusals
from nadakata.workflows.redacted_inputs import rows_to_work_on

if TYPE_CHECKING:
    from nadakata.censoring.detector import Detector
    from nadakata.model.model import Model


class _ResultRow(NamedTuple):
    """A row of the table that `censor` returns: a cut, or why a recording failed."""

    file: str
    cut: Cut | None
    error: str | None


def censor(
    inputs: Inputs,
    *,
    out: str | Path,
    with_: str = "mute",
    redact: bool = False,
    list: Words | None = None,
    builtin: bool = False,
    allow: Words | None = None,
    threshold: float = 0.5,
    model: "Model | str | Path | None" = None,
    positive: str | None = None,
    align: bool = False,
    cuts: str | Path | pd.DataFrame | None = None,
    one_track: bool = False,
    keep_subtitles: bool = False,
    **options: Unpack[Keywords],
) -> pd.DataFrame:
    """Write the recording to `out`, or each of many into that folder, and return a row a cut.

    A recording that fails is not written. If `out` is a file that raises RunError; otherwise the recording
    has one row with its `error`, and the others finish.
    """
    into_folder = str(out).endswith(("/", os.sep))
    settings, out = read_options({**options, "retranscribe": not align}), Path(out).expanduser()
    if with_ not in FILLERS:
        raise unknown_choice("--with", with_, FILLERS)
    if not 0 <= threshold <= 1:
        raise UsageError(f"--threshold {threshold:g} is not between 0 and 1.")
    if positive is not None and model is None:
        raise UsageError("--positive names a class of --model, which was not given.")
    if redact and keep_subtitles:
        raise UsageError("--keep-subtitles would copy the values that --redact removes. Leave it out.")
    own = () if list is None else read_list(list)
    allowed = read_word_list(allow or (), "--allow", comments=True)
    if redact:  # The listed words then get tags, and so stay out of the cuts file.
        redaction, own = RedactionOptions(own, allowed, threshold), ()
        settings = replace(settings, asr=replace(settings.asr, redaction=redaction))
    if cuts is not None and (builtin or align or own or allow is not None or model is not None):
        raise UsageError(
            "--cuts says what to cut. Leave out --list, --builtin, --allow, --model and --align."
        )
    sources = list_inputs(inputs)
    if any(map(is_in_memory, sources)):
        raise UsageError(NEEDS_FILES)
    paths = [Path(one).expanduser() for one in (*sources, list, allow) if isinstance(one, str | os.PathLike)]
    originals = tuple(without_outputs(sources, out))
    with redacting_refusals(settings):
        manifest = read_inputs(originals, replace(settings.sheet, sidecars=settings.sheet.sidecars or align))
    if settings.asr.redaction:
        manifest = replace(manifest, rows=rows_to_work_on(manifest, settings.asr.redaction))
    targets = plan_targets(manifest, out, many=into_folder or _may_be_many(sources), inputs=paths)
    guard = OutputGuard(overwrite=settings.overwrite)
    guard.check(audio_output(target) for target in targets if not target.named)
    source: GivenCuts | CutFinder
    if cuts is not None:
        source = GivenCuts(cuts, targets, out, settings.sheet.file_column)
    else:
        if align and not any(row.text is not None or row.error for row in manifest.rows):
            raise UsageError(
                "--align needs a text column, or a .txt, .srt or .vtt file beside the recording."
            )
        builtin = builtin or not (own or redact or model is not None)
        listed = ListedWords(own, allowed, builtin=builtin, threshold=threshold)
        detector = _detector(model, positive, threshold, settings)
        unrecorded = guard.check(map(cuts_output, targets), advice=CUTS_ADVICE)
        source = CutFinder(targets, listed, detector, settings, one_track=one_track)
        guard.check(map(cuts_output, targets), advice=CUTS_ADVICE)  # Transcribing may have taken hours.
        _check_unedited([target for target in targets if cuts_file(target.out) in unrecorded], source)
    write = partial(
        write_censored,
        guard=guard,
        filler=FILLERS[with_],
        one_track=one_track,
        keep_subtitles=keep_subtitles,
        redaction=settings.asr.redaction,
    )
    with guard:
        return _table(_write_all(targets, source, write, out, progress=settings.progress))


def _check_unedited(targets: Sequence[CensorTarget], finder: CutFinder) -> None:
    edited = []
    for target in targets:
        with suppress(ClipError):  # A recording that fails replaces nothing.
            if was_edited(target, finder.cuts(target)):
                edited.append((cuts_file(target.out), UNKNOWN))
    refuse(edited, advice=CUTS_ADVICE)


def _write_all(
    targets: Sequence[CensorTarget],
    source: GivenCuts | CutFinder,
    write: Callable[..., None],
    out: Path,
    *,
    progress: bool,
) -> list[_ResultRow]:
    given = source if isinstance(source, GivenCuts) else None
    lines: list[_ResultRow] = []
    for target in track(targets, "Writing", total=len(targets), show=progress):
        try:
            found, keeps_sheet = source.cuts(target), given and exists(cuts_file(target.out))
            may_copy = isinstance(source, GivenCuts) or source.read_whole(target)
            write(target, found, sheet=not keeps_sheet, may_copy=may_copy)
            if given and keeps_sheet:
                given.warn_of_other_sheet(target)
            lines += [_ResultRow(target.name, cut, None) for cut in found]
        except ClipError as error:
            if target.out == out:
                mistyped = given and isinstance(error, MisplacedCutError)
                raise (UsageError if mistyped else RunError)(f"{error}.") from error
            lines.append(_ResultRow(target.name, None, str(error)))
            if exists(target.out):
                log.warning(f"{target.out} is from an earlier run.")
    return lines


def _table(lines: Sequence[_ResultRow]) -> pd.DataFrame:
    table = cuts_table([line.cut for line in lines])
    table.insert(0, "file", pd.Series([line.file for line in lines], dtype=object))
    return table.assign(error=pd.Series([line.error for line in lines], dtype=object))


def _may_be_many(sources: Sequence[Any]) -> bool:
    if len(sources) > 1 or isinstance(sources[0], pd.DataFrame):
        return True
    path = Path(sources[0]).expanduser()
    return path.is_dir() or path.suffix.lower() in SHEET_SUFFIXES


def _detector(
    model: "Model | str | Path | None", positive: str | None, threshold: float, settings: Options
) -> "Detector | None":
    if model is None:
        return None
    from nadakata.censoring.detector import Detector
    from nadakata.model.model import Model

    return Detector(model if isinstance(model, Model) else Model.load(model), positive, threshold, settings)
