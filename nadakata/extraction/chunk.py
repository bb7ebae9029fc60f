"""A chunk: the few minutes of a row that the stages work on together, and what they have found in it.

The cache has a chunk's results by its samples, not by its row. So an interrupted recording continues at its
next chunk, and one side of a call is transcribed once, be it asked for alone or with the other.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from nadakata.acoustic.spectra.frames import SpectralChunk
from nadakata.asr.whisper.omissions import merged
from nadakata.extraction.entries import records_from_bytes, records_to_bytes
from nadakata.extraction.job import Job
from nadakata.extraction.request import KEYWORD_HITS, TRANSCRIPT, VOICE_TRACK, FeatureSpec
from nadakata.extraction.segmenter import Window
from nadakata.io.cache import cache_key

CHUNK_SECONDS = 240


@dataclass(eq=False)
class Chunk:
    """A few minutes at most of one variant of a row's audio, and the `specs` to compute from it.

    It holds one channel's `windows` of speech or, for spectral features, `pieces` of the whole. `shift` turns
    the windows' times into seconds from the row's start. A row's `last` chunk is always given, even empty.
    For the progress, it `covers` so many of the row's seconds, which its channels and variants share.
    The stages add to its `results`, under each name, what one window after the other gave.
    """

    job: Job
    specs: Sequence[FeatureSpec] = ()
    for_words: bool = False
    shift: float = 0.0
    windows: list[Window] = field(default_factory=list)
    pieces: list[SpectralChunk] = field(default_factory=list)
    seconds: float = 0.0
    covers: float = 0.0
    first: bool = False
    last: bool = False

    def __post_init__(self) -> None:
        self.results: dict[str, list[Any]] = defaultdict(list)
        self._keys: dict[str, str] = {}
        self._missing: set[str] = set()

    @property
    def needs_work(self) -> bool:
        return bool(self._missing) and not self.job.error

    def wants(self, name: str) -> bool:
        return name in self._missing and not self.job.error

    def wanted(self, *families: str) -> list[FeatureSpec]:
        return [spec for spec in self.specs if spec.family in families and self.wants(spec.key)]

    def look_up(self) -> None:
        """Take from the cache what it has for these windows. The chunk wants the rest."""
        if not (self.windows or self.pieces):
            return
        job, plan = self.job, self.job.plan
        heard = [name for name in (TRANSCRIPT, VOICE_TRACK) if self.for_words and job.wants(name)]
        features = [spec.key for spec in self.specs]
        self._missing = {*heard, *features}
        if TRANSCRIPT in heard and plan.spots_keywords(job.row):
            self._missing.add(KEYWORD_HITS)
        # The row's own entry serves a short recording's features, which no other row shares.
        kept = heard + features * (self.seconds >= CHUNK_SECONDS)
        if not (kept and self.windows and plan.cache.enabled):
            return
        digest = self._digest()
        for name, described in plan.describe(job.row, kept).items():
            self._keys[name] = cache_key("chunk", name, digest, described, name in features and self.shift)
            if stored := plan.cache.get(self._keys[name]):
                self.results[name] = records_from_bytes(stored)
                self._missing.remove(name)
        if KEYWORD_HITS in self.results:
            self._missing.discard(TRANSCRIPT)

    def _digest(self) -> str:
        digest, reference = hashlib.sha256(), self.job.reference
        for audio, speech in ((window.audio, window.speech) for window in self.windows):
            given = reference and reference.said_in(audio)
            digest.update(repr([audio.start, audio.channel, len(audio.samples), given]).encode())
            digest.update(audio.samples.tobytes())
            digest.update(speech.tobytes())
        return digest.hexdigest()

    def finish(self) -> None:
        """Keep the new results in the cache, and hand all of them to the job."""
        job, results = self.job, self.results
        if job.error:
            return
        for name in self._missing & self._keys.keys():
            job.plan.cache.put(self._keys[name], records_to_bytes(results[name]))
        written = [[one.segment for one in window] for window in results.pop(TRANSCRIPT, ())]
        for segments in results.pop(KEYWORD_HITS, written):
            job.by_window[TRANSCRIPT] += merged(segments)
        for name, own in results.items():
            job.by_window[name] += own
