"""Which subtitle file each recording's transcript goes to."""

from collections import defaultdict
from collections.abc import Sequence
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
        self._rows = rows
        self._places: dict[Path, list[int]] = defaultdict(list)
        recordings: dict[Path, Path] = {}
        for place, row in enumerate(rows):
            if not row.spans:
                continue
            file = row.spans[0].file
            path = Path(str(out).replace(_NAME, file.stem))
            if (other := recordings.setdefault(path, file)) != file:
                fix = "Transcribe them apart." if _NAME in str(out) else f"Use --out '{_NAME}{path.suffix}'."
                raise UsageError(f"{other} and {file} would both be written to {path}. {fix}")
            self._places[path].append(place)
        check_not_inputs(self._places, (row.transcript_file for row in rows if row.transcript_file))
        for path in self._places:
            check_writable(path)

    def write(self, clips: Sequence[Clip]) -> None:
        """Rows that are parts of one recording share its file. None is written if all of them failed."""
        for path, places in self._places.items():
            done = [(self._rows[place], clips[place]) for place in places if not clips[place].error]
            if not done:
                continue
            segments = [
                segment for _, clip in done if clip.transcript for segment in clip.transcript.segments
            ]
            segments = sorted(dict.fromkeys(segments), key=lambda segment: segment.start)
            end = max(row.spans[0].start + clip.duration for row, clip in done)
            write_subtitles(Transcript("", segments=tuple(segments)), end, path)
