"""One row on its way through extraction: what is known of it, and what its windows have given."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from nadakata.acoustic.voice import join_windows
from nadakata.core.clip import Clip
from nadakata.core.errors import ClipError
from nadakata.core.row import Row
from nadakata.core.transcript import Segment, Transcript
from nadakata.extraction import results
from nadakata.extraction.plan import Plan
from nadakata.extraction.results import SOUND, TRANSCRIPT, Sound
from nadakata.extraction.script import Script
from nadakata.io.cache import Cache


class Job:
    def __init__(self, row: Row, plan: Plan, cache: Cache, script: Script | None = None) -> None:
        self.row, self.script, self.error = row, script, row.error
        self.plan, self._cache = plan, cache
        try:
            self._keys = plan.keys(row)
        except ClipError as error:
            self._keys, self.error = {}, str(error)
        stored = {name: cache.get(key) for name, key in self._keys.items()}
        self._known: dict[str, Any] = {name: results.from_bytes(name, v) for name, v in stored.items() if v}
        self._missing = self._keys.keys() - self._known.keys()
        self.by_window: dict[str, list[Any]] = defaultdict(list)

    @property
    def needs_audio(self) -> bool:
        return bool(self._missing) and not self.error

    def wants(self, name: str) -> bool:
        return name in self._missing and not self.error

    def note_sound(self, sound: Sound) -> None:
        self._known[SOUND] = sound

    def finish(self) -> Clip:
        """Join the windows' results, and keep them for the next run."""
        if self.error:
            return Clip(error=self.error)
        for name in self._missing:
            if name != SOUND:
                self._known[name] = _JOINERS[name](self.by_window.pop(name, []))
            self._cache.put(self._keys[name], results.to_bytes(self._known[name]))
        features = {name: value for name, value in self._known.items() if name not in (SOUND, TRANSCRIPT)}
        if SOUND not in self._known:
            return Clip(self._transcript(), features)
        sound, file = self._known[SOUND], str(self.row.spans[0].file)
        warnings = tuple(warning.replace("{file}", file) for warning in sound.warnings)
        return Clip(self._transcript(), features, sound.fingerprint, sound.duration, warnings)

    def _transcript(self) -> Transcript | None:
        given, heard = self.plan.given_text(self.row), self._known.get(TRANSCRIPT)
        if given is None:
            return heard
        return (
            Transcript(given, heard.language, heard.segments)
            if heard
            else Transcript(given, self.row.language)
        )


def _join_segments(heard: Sequence[tuple[Segment, str | None]]) -> Transcript:
    """In order of time, whichever side spoke. The language is the one spoken for longest."""
    segments = sorted((segment for segment, _ in heard if segment.text), key=lambda segment: segment.start)
    seconds: Counter[str] = Counter()
    for segment, language in heard:
        if segment.text and language:
            seconds[language] += round(1000 * (segment.end - segment.start))
    language = next((code for code, _ in seconds.most_common(1)), None)
    return Transcript(" ".join(segment.text for segment in segments), language, tuple(segments))


def _join_prosody(contours: Sequence[Any]) -> Any:
    from nadakata.acoustic.prosody import summarise

    return summarise(contours)


_JOINERS: dict[str, Any] = {
    TRANSCRIPT: _join_segments,
    "prosody": _join_prosody,
    "voice": lambda windows: join_windows(*zip(*windows, strict=True)),
}
