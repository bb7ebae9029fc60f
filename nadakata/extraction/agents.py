"""Agents' voices: the speakers of a few calls under each name, among which one voice should recur.

This is the one place where a row's result comes to depend on other rows, and only if the user names agents.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from nadakata.core.audio import AudioSource
from nadakata.core.row import Row
from nadakata.core.transcript import Speaker
from nadakata.extraction.batches import Clips
from nadakata.extraction.request import ExtractionRequest

_CALLS_AN_AGENT = 6

# `Extractor.extract`, or a command's way of calling it.
Extract = Callable[[Sequence[Row], ExtractionRequest], Clips]
_Call = tuple[AudioSource, tuple[Speaker, ...]]


class WithAgentVoices(Sequence[Row]):
    """A view of rows, in which each that names its agent has the speakers of that agent's other calls."""

    def __init__(self, rows: Sequence[Row], calls: dict[str, list[_Call]]) -> None:
        self._rows, self._calls = rows, calls

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return WithAgentVoices(self._rows[index], self._calls)
        row = self._rows[index]
        calls = self._calls.get(row.parties.agent or "", ())
        others = tuple(speakers for source, speakers in calls if source != row.source)
        return replace(row, parties=replace(row.parties, other_calls=others)) if others else row


def with_agent_voices(rows: Sequence[Row], extract: Extract, request: ExtractionRequest) -> Sequence[Row]:
    """The rows, after the first few recordings of each agent have been diarised as `request` would."""
    first: dict[str, dict[AudioSource, Row]] = defaultdict(dict)
    for row in rows if request.diarization else ():
        if row.parties.agent and row.source and len(own := first[row.parties.agent]) < _CALLS_AN_AGENT:
            own.setdefault(row.source, row)
    chosen = [row for own in first.values() if len(own) > 1 for row in own.values()]
    if not chosen:
        return rows
    words = ExtractionRequest(telephone=request.telephone, languages=request.languages, diarization=True)
    calls: dict[str, list[_Call]] = defaultdict(list)
    with closing(extract(chosen, words)) as clips:
        for row, clip in zip(chosen, clips, strict=True):
            if row.source and clip.transcript and clip.transcript.speakers:
                calls[row.parties.agent or ""].append((row.source, clip.transcript.speakers))
    return WithAgentVoices(rows, dict(calls))
