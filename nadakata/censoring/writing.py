"""Writing a recording with its cuts covered."""

import shutil
from collections.abc import Sequence
from functools import cache

from nadakata.censoring.covering import Cover
from nadakata.censoring.cuts import Cut
from nadakata.censoring.fillers import Filler
from nadakata.censoring.hearing import heed
from nadakata.censoring.outputs import audio_output, cuts_output
from nadakata.censoring.sheet import cuts_table
from nadakata.censoring.targets import Target
from nadakata.censoring.words import spelling_test
from nadakata.core.errors import ClipError, log
from nadakata.io.provenance import OutputGuard
from nadakata.io.results.tables import write_table
from nadakata.io.rewriting.containers import kind_of
from nadakata.io.rewriting.rewrite import contents_of, rewrite
from nadakata.io.rewriting.scrubbing import TEXTS, Scrubber


class MisplacedCutError(ClipError):
    """A cut names a time, channel or track that the recording does not have."""


def write_censored(
    target: Target,
    cuts: Sequence[Cut],
    guard: OutputGuard,
    filler: Filler,
    *,
    one_track: bool,
    keep_subtitles: bool,
    sheet: bool,
    may_copy: bool,
) -> None:
    """The recording, and with `sheet` its cuts file. Neither appears unless both are whole.

    Another program may play more of a file that is cut short than was heard, so that is not one to copy.
    """
    scrubber = Scrubber(spelling_test(cuts), any(not (cut.word or cut.heard) for cut in cuts), keep_subtitles)
    file, contents = target.file, contents_of(target.file, scrubber)
    _check_places(target, cuts, contents.channels)
    tracks = target.tracks(len(contents.channels), one_track=one_track)
    covers = {
        track: Cover([cut for cut in cuts if cut.track in (None, track)], channels, filler)
        for track, channels in enumerate(contents.channels[:tracks], start=1)
    }
    kind = kind_of(target.out)
    if left_out := contents.tracks - tracks:
        log.warning(f"{file}: the output has {tracks} of its {contents.tracks} audio tracks")
    if texts := " and ".join(one for one in contents.findings if one in TEXTS):
        fate = "not censored" if keep_subtitles else "left out. --keep-subtitles copies them, uncensored"
        log.warning(f"{file}: its {texts} are {fate}")
    if others := " and ".join(one for one in contents.findings if one not in TEXTS):
        log.warning(f"{file}: its {others} are left out")
    unchanged = may_copy and not cuts and not left_out and all(map(scrubber.keeps, contents.findings))
    same_form = target.out.suffix.lower() == file.suffix.lower() and kind.reader == contents.reader
    with guard.writing(audio_output(target), named=target.named) as draft:
        if same_form and unchanged and contents.well_formed:
            shutil.copyfile(file, draft)  # Encoding again could only lose.
        else:
            rewrite(file, draft, covers, cache(heed), scrubber)
            end = max(cover.reached for cover in covers.values())
            if late := [cut for cut in cuts if cut.start > end and (cut.track or 1) <= tracks]:
                raise MisplacedCutError(
                    f"{file}: a cut starts at {late[0].start:g} s, but it ends at {end:.2f} s"
                )
        if sheet:
            with guard.writing(cuts_output(target)) as table:
                write_table(cuts_table(cuts), table)


def _check_places(target: Target, cuts: Sequence[Cut], channels: Sequence[int]) -> None:
    for cut in cuts:
        where = f"{target.file}: the cut at {cut.start:g} s is on"
        if cut.track and cut.track > len(channels):
            raise MisplacedCutError(f"{where} track {cut.track}, but the file has {len(channels)}")
        count = channels[cut.track - 1] if cut.track else min(channels)
        if cut.channel and cut.channel > count:
            raise MisplacedCutError(f"{where} channel {cut.channel}, but the file has {count}")
