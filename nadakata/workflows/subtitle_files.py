"""Which subtitle file each recording's transcript goes to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Transcript
from nadakata.io.atomic import check_writable
from nadakata.io.provenance import UNKNOWN, Output, OutputGuard, refuse
from nadakata.io.results.subtitles import (
    SUBTITLE_SUFFIXES,
    format_subtitles,
    has_own_layout,
    is_same_transcript,
    write_subtitles,
)
from nadakata.io.tables.manifest import check_not_inputs

_NAME = "{name}"


def is_subtitle(out: str | Path) -> bool:
    """Whether `out` has the extension of a subtitle format."""
    return Path(out).suffix.lower() in (suffix.lower() for suffix in SUBTITLE_SUFFIXES)


class SubtitleFiles:
    """The subtitle files of a job, one a recording, which are checked before any work starts.

    `{name}` in `out` stands for the recording's name.
    """

    def __init__(self, out: str | Path, rows: Sequence[Row], *, overwrite: bool) -> None:
        self._out, self._rows, self._guard = str(out), rows, OutputGuard(overwrite=overwrite)
        for indices in self._by_file():
            path, files = self._path(indices[0]), list(dict.fromkeys(self._span(at).source for at in indices))
            if len(files) > 1:
                fix = "Transcribe them apart." if _NAME in self._out else f"Use --out '{_NAME}{path.suffix}'."
                raise UsageError(f"{files[0]} and {files[1]} would both be written to {path}. {fix}")
            check_writable(path)
        paths = (self._path(indices[0]) for indices in self._by_file())
        check_not_inputs(paths, (row.transcript_file for row in rows if row.transcript_file))
        chosen = self._by_file() if _NAME in self._out else ()
        self._unrecorded = self._guard.check(self._output(indices[0]) for indices in chosen)

    def write(self, clip_at: Callable[[int], ClipFeatures]) -> None:
        """Write every file. `clip_at` gives a row's clip by its index."""
        if _NAME not in self._out:
            for index, transcript, end in self._transcripts(self._by_file(), clip_at):
                write_subtitles(transcript, end, self._path(index))
            return
        suffix = Path(self._out).suffix
        doubtful = (indices for indices in self._by_file() if self._path(indices[0]) in self._unrecorded)
        refuse(
            [
                (self._path(index), UNKNOWN)
                for index, transcript, end in self._transcripts(doubtful, clip_at)
                if not is_same_transcript(self._path(index), format_subtitles(transcript, end, suffix))
            ]
        )
        with self._guard:
            for index, transcript, end in self._transcripts(self._by_file(), clip_at):
                with self._guard.writing(self._output(index)) as draft:
                    draft.write_bytes(format_subtitles(transcript, end, suffix).encode())

    def _transcripts(
        self, files: Iterable[list[int]], clip_at: Callable[[int], ClipFeatures]
    ) -> Iterator[tuple[int, Transcript, float]]:
        """For each file: its first row, its transcript and its end. Not for one whose rows all failed."""
        for indices in files:
            done = [(self._span(index), clip) for index in indices if not (clip := clip_at(index)).error]
            if not done:
                continue
            segments = [
                segment for _, clip in done if clip.transcript for segment in clip.transcript.segments
            ]
            segments = sorted(dict.fromkeys(segments), key=lambda segment: segment.start)
            end = max(span.start + clip.duration for span, clip in done)
            yield indices[0], Transcript("", segments=tuple(segments)), end

    def _output(self, index: int) -> Output:
        path = self._path(index)
        return Output(path.parent, path.name, "transcribe", self._file(self._span(index)), has_own_layout)

    def _span(self, index: int) -> Span:
        span = self._rows[index].span
        assert span is not None
        return span

    def _path(self, index: int) -> Path:
        return Path(self._out.replace(_NAME, self._name(self._span(index)))).expanduser()

    def _name(self, span: Span) -> str:
        """What stands for `{name}`, and nothing where `out` has none."""
        return self._file(span).stem if _NAME in self._out else ""

    def _file(self, span: Span) -> Path:
        if not isinstance(span.source, Path):
            raise UsageError(
                f"{span.source} is audio in memory, so it has no file name to put for {_NAME}. "
                "Transcribe each recording by itself, and name its subtitles in out."
            )
        return span.source

    def _by_file(self) -> Iterable[list[int]]:
        indices = defaultdict(list)
        for index, row in enumerate(self._rows):
            if row.span:
                indices[self._name(row.span)].append(index)
        return indices.values()
