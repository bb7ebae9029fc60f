"""From recordings to their cuts, on every side of every audio track."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from nadakata.censoring.cuts import Cut
from nadakata.censoring.hearing import Heard, check_whole, hear
from nadakata.censoring.targets import Target
from nadakata.censoring.words import Listed
from nadakata.core.errors import ClipError
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.io.atomic import scratch_folder
from nadakata.io.rewriting.rewrite import contents_of, rewrite

if TYPE_CHECKING:
    from nadakata.censoring.detector import Detector

_SAME_EDGE_SECONDS = 0.05


class Finder:
    """Hears the first tracks of all `targets` at once, so that short recordings share batches."""

    def __init__(
        self,
        targets: Sequence[Target],
        listed: Listed,
        detector: "Detector | None",
        settings: Options,
        *,
        one_track: bool,
    ) -> None:
        self._listed, self._detector, self._settings, self._one_track = listed, detector, settings, one_track
        heard = iter(hear([row for target in targets for row in target.rows], listed.keywords, settings))
        self._heard = {target: list(islice(heard, len(target.rows))) for target in targets}

    def cuts(self, target: Target) -> list[Cut]:
        """Raises ClipError."""
        channels = contents_of(target.file).channels
        tracks = target.tracks(len(channels), one_track=self._one_track)
        cuts = self._track_cuts(target.rows, self._heard[target], channels[0], str(target.file))
        if len(channels) == 1:
            return cuts
        cuts = [replace(cut, track=1) for cut in cuts]
        for track, count in enumerate(channels[1:tracks], start=2):
            cuts += [replace(cut, track=track) for cut in self._further_cuts(target, track, count)]
        return cuts

    def heard_whole(self, target: Target) -> bool:
        return not any(one.is_cut_short for one in self._heard[target])

    def _further_cuts(self, target: Target, track: int, channels: int) -> list[Cut]:
        """The track is heard from a copy. It may be a dub, so no given text or language is taken for it."""
        with scratch_folder() as folder:
            copy = folder / "track.wav"
            rewrite(target.file, copy, {track: lambda _, frame: frame}, check_whole)
            rows = [Row(replace(row.span, source=copy)) for row in target.rows if row.span]
            try:
                heard = hear(
                    rows,
                    self._listed.keywords,
                    replace(
                        self._settings,
                        machine=replace(self._settings.machine, cluster=None),
                        asr=replace(self._settings.asr, languages=()),
                    ),
                )
                return self._track_cuts(rows, heard, channels, f"{target.file}, track {track}")
            except ClipError as error:
                cause = str(error).replace(str(copy), f"{target.file}, track {track}")
                raise ClipError(f"{cause}. --one-track leaves the further tracks out") from error

    def _track_cuts(self, rows: Sequence[Row], heard: Sequence[Heard], channels: int, name: str) -> list[Cut]:
        found: list[Cut] = []
        for row, one in zip(rows, heard, strict=True):
            one.check(name, any_language=bool(self._listed.own) or not self._listed.builtin)
            found += [cut for segment in one.segments for cut in self._listed.cuts(segment)]
            if self._detector and row.span:
                found += self._detector.cuts(row.span, one.last_segments, self._listed)
        cuts = list(_distinct(found))
        if channels > 2 and not any(row.span and row.span.channel for row in rows):
            # A channel that is no side of its own repeats one, and there is no telling which.
            sides = {segment.channel for one in heard for segment in one.segments}
            echoes = [channel for channel in range(1, channels + 1) if channel not in sides]
            cuts += [replace(cut, channel=echo) for cut in cuts if cut.channel for echo in echoes]
        return sorted(cuts, key=lambda cut: (cut.start, cut.channel or 0))


def _distinct(cuts: Iterable[Cut]) -> Iterator[Cut]:
    """Without those that repeat an earlier one: two lists, or two hearings, often find the same word."""
    near: dict[int, list[Cut]] = defaultdict(list)  # The kept cuts that reach into each second.
    for cut in cuts:
        if not any(_repeats(cut, other) for other in near[int(cut.start)]):
            for second in range(int(cut.start - _SAME_EDGE_SECONDS), int(cut.end + _SAME_EDGE_SECONDS) + 1):
                near[second].append(cut)
            yield cut


def _repeats(cut: Cut, other: Cut) -> bool:
    slack = _SAME_EDGE_SECONDS if cut.word == other.word else 0
    return cut.channel == other.channel and other.start - slack <= cut.start and cut.end <= other.end + slack
