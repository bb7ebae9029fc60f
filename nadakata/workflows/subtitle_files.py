"""Which subtitle file each recording's transcript goes to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Speaker, Transcript
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.provenance import UNKNOWN, Output, OutputGuard, refuse
from nadakata.io.results.subtitles import (
    SUBTITLE_SUFFIXES,
    format_subtitles,
    has_own_layout,
    is_same_transcript,
)
from nadakata.io.rttm import format_rttm, rttm_path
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
        self.is_rttm = Path(out).suffix.lower() == ".rttm"
        for indices in self._by_file():
            path, files = self._path(indices[0]), list(dict.fromkeys(self._span(at).source for at in indices))
            if len(files) > 1:
                is_named = _NAME in self._out or self.is_rttm
                fix = "Transcribe them apart." if is_named else f"Use --out '{_NAME}{path.suffix}'."
                raise UsageError(f"{files[0]} and {files[1]} would both be written to {path}. {fix}")
            check_writable(path)
        paths = (self._path(indices[0]) for indices in self._by_file())
        turns = (rttm_path(row.rttm, row.span) for row in rows if row.rttm and row.span)
        check_not_inputs(paths, chain((row.transcript_file for row in rows if row.transcript_file), turns))
        chosen = self._by_file() if _NAME in self._out else ()
        self._unrecorded = self._guard.check(self._output(indices[0]) for indices in chosen)

    def write(self, clip_at: Callable[[int], ClipFeatures]) -> None:
        """Write every file. `clip_at` gives a row's clip by its index."""
        if _NAME not in self._out:
            self._write_one(self._transcripts(self._by_file(), clip_at))
            return
        doubtful = (indices for indices in self._by_file() if self._path(indices[0]) in self._unrecorded)
        refuse(
            [
                (self._path(index), UNKNOWN)
                for index, transcript, end in self._transcripts(doubtful, clip_at)
                if not is_same_transcript(self._path(index), self._formatted(index, transcript, end))
            ]
        )
        with self._guard:
            for index, transcript, end in self._transcripts(self._by_file(), clip_at):
                with self._guard.writing(self._output(index)) as draft:
                    draft.write_bytes(self._formatted(index, transcript, end).encode())

    def _write_one(self, transcripts: Iterator[tuple[int, Transcript, float]]) -> None:
        """Only RTTM holds several recordings. Where every row failed, an earlier file stays."""
        if (first := next(transcripts, None)) is not None:
            with atomic_file(self._path(first[0])) as draft, draft.open("wb") as file:
                file.writelines(self._formatted(*one).encode() for one in chain([first], transcripts))

    def _transcripts(
        self, files: Iterable[list[int]], clip_at: Callable[[int], ClipFeatures]
    ) -> Iterator[tuple[int, Transcript, float]]:
        """For each file: its first row, its transcript and its end. Not for one whose rows all failed."""
        for indices in files:
            done = [(self._span(index), clip) for index in indices if not (clip := clip_at(index)).error]
            if not done:
                continue
            end = max(span.start + clip.duration for span, clip in done)
            yield indices[0], _joined([clip.transcript for _, clip in done if clip.transcript]), end

    def _formatted(self, index: int, transcript: Transcript, end: float) -> str:
        if self.is_rttm:
            return format_rttm(transcript, Path(str(self._span(index).source)).stem)
        return format_subtitles(transcript, end, Path(self._out).suffix)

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
        """What stands for `{name}`, or tells the recordings in one RTTM file apart."""
        if _NAME in self._out:
            return self._file(span).stem
        return Path(str(span.source)).stem if self.is_rttm else ""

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


def _joined(transcripts: Sequence[Transcript]) -> Transcript:
    """The rows of one recording together. Each was diarised alone, so they share only names and channels."""
    speakers: dict[object, Speaker] = {}
    segments, turns = [], []
    for row, said in enumerate(dict.fromkeys(transcripts)):
        numbers = {}
        for one in said.speakers:
            is_alone = sum(other.channel == one.channel for other in said.speakers) == 1
            key = one.name or (one.channel if is_alone else None) or (row, one.number)
            numbers[one.number] = speakers.setdefault(key, replace(one, number=len(speakers) + 1)).number
        segments += [replace(one, speaker=numbers.get(one.speaker or 0)) for one in said.segments]
        turns += [replace(one, speaker=numbers[one.speaker]) for one in said.turns]
    return Transcript(
        "",
        segments=tuple(sorted(dict.fromkeys(segments), key=lambda segment: segment.start)),
        turns=tuple(sorted(dict.fromkeys(turns), key=lambda turn: turn.start)),
        speakers=tuple(speakers.values()),
    )
