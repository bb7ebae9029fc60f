"""One row on its way through extraction: what is known of it, and what its windows have given."""

from collections import defaultdict
from typing import Any

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError
from nadakata.core.row import Row
from nadakata.core.transcript import Transcript
from nadakata.extraction import results
from nadakata.extraction.alignment import Script
from nadakata.extraction.joining import join_measure, join_segments, unwritten_warning
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import FeatureSpec
from nadakata.extraction.results import SOUND, TRANSCRIPT, Sound
from nadakata.io.cache import Cache


class Job:
    def __init__(self, row: Row, plan: Plan, cache: Cache | None, script: Script | None = None) -> None:
        self.row, self.script, self.error = row, script, row.error
        self.plan, self._cache = plan, cache
        try:
            self._keys = plan.keys(row) if cache is not None else dict.fromkeys(plan.wanted(row), "")
        except ClipError as error:
            self._keys, self.error = {}, str(error)
        stored = {name: cache.get(key) for name, key in self._keys.items() if cache is not None}
        self._known: dict[str, Any] = {name: results.from_bytes(name, v) for name, v in stored.items() if v}
        self._missing = self._keys.keys() - self._known.keys()
        self.by_window: dict[str, list[Any]] = defaultdict(list)
        self.lengths: dict[str, float] = defaultdict(float)  # in seconds, by `FeatureSpec.take`

    @property
    def needs_audio(self) -> bool:
        return bool(self._missing) and not self.error

    @property
    def lacks_sound(self) -> bool:
        return SOUND not in self._known

    @property
    def missing_measures(self) -> list[FeatureSpec]:
        return [measure for measure in self.plan.measures if measure.key in self._missing]

    def wants(self, name: str) -> bool:
        return name in self._missing and not self.error

    def note_sound(self, sound: Sound) -> None:
        self._known[SOUND] = sound

    def finish(self) -> ClipFeatures:
        """Join the windows' results, and keep them for the next run."""
        if self.error:
            return ClipFeatures(error=self.error)
        if TRANSCRIPT in self._missing:
            self._known[TRANSCRIPT] = join_segments(self.by_window.pop(TRANSCRIPT, []))
        for measure in self.missing_measures:
            given = self.by_window.pop(measure.key)
            self._known[measure.key] = join_measure(measure.settings, given, self.lengths[measure.take])
        if self._cache is not None:
            for name in self._missing:
                self._cache.put(self._keys[name], results.to_bytes(self._known[name]))
        features = {name: value for name, value in self._known.items() if name not in (SOUND, TRANSCRIPT)}
        if SOUND not in self._known:
            return ClipFeatures(self._transcript(), features)
        sound, file = self._known[SOUND], str(self.row.span.source)
        warnings = tuple(warning.replace("{file}", file) for warning in sound.warnings)
        if (transcript := self._transcript()) and transcript.unwritten:
            warnings += (unwritten_warning(file, transcript.unwritten),)
        return ClipFeatures(transcript, features, sound.fingerprint, sound.duration, warnings)

    def _transcript(self) -> Transcript | None:
        given, heard = self.plan.given_text(self.row), self._known.get(TRANSCRIPT)
        if given is None:
            return heard
        return (
            Transcript(given, heard.language, heard.segments)
            if heard
            else Transcript(given, self.row.language)
        )
