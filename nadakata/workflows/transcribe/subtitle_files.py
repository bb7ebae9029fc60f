"""Which subtitle file each recording's transcript goes to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from nadakata.core.clip import Clip
from nadakata.core.errors import UsageError
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.io.atomic import check_writable
from nadakata.io.results.subtitles import SUBTITLE_SUFFIXES, write_subtitles
from nadakata.io.sheets.manifest import check_not_inputs

_NAME = "{name}"


def is_subtitle(out: str | Path) -> bool:
    return Path(out).suffix.lower() in (suffix.lower() for suffix in SUBTITLE_SUFFIXES)


class SubtitleFiles:
    """One file a recording. `{name}` in `out` stands for the recording's name. Checked when made."""

    def __init__(self, out: str | Path, rows: Sequence[Row]) -> None:
        self._out, self._rows = str(out), rows
        for places in self._by_file():
            path, files = self._path(places[0]), list(dict.fromkeys(rows[at].spans[0].file for at in places))
            if len(files) > 1:
                fix = "Transcribe them apart." if _NAME in self._out else f"Use --out '{_NAME}{path.suffix}'."
                raise UsageError(f"{files[0]} and {files[1]} would both be written to {path}. {fix}")
            check_writable(path)
        paths = (self._path(places[0]) for places in self._by_file())
        check_not_inputs(paths, (row.transcript_file for row in rows if row.transcript_file))

    def write(self, clip_at: Callable[[int], Clip]) -> None:
        """Rows that are parts of one recording share its file. None is written if all of them failed."""
        for places in self._by_file():
            done = [(self._rows[place], clip) for place in places if not (clip := clip_at(place)).error]
            if not done:
                continue
            segments = [
                segment for _, clip in done if clip.transcript for segment in clip.transcript.segments
            ]
            segments = sorted(dict.fromkeys(segments), key=lambda segment: segment.start)
            end = max(row.spans[0].start + clip.duration for row, clip in done)
            write_subtitles(Transcript("", segments=tuple(segments)), end, self._path(places[0]))

    def _path(self, place: int) -> Path:
        return Path(self._out.replace(_NAME, self._rows[place].spans[0].file.stem))

    def _by_file(self) -> Iterable[list[int]]:
        places = defaultdict(list)
        for place, row in enumerate(self._rows):
            if row.spans:
                places[row.spans[0].file.stem if _NAME in self._out else ""].append(place)
        return places.values()
