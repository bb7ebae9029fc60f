"""Which results each row needs, and the cache key of each."""

from functools import cached_property
from threading import Event

from nadakata.core.options import DEFAULT_ASR, Options
from nadakata.core.row import Row
from nadakata.extraction.needs import FEATURE_VERSIONS, TRANSCRIPT_VERSION, WINDOWS_VERSION, Needs
from nadakata.extraction.results import SOUND, TRANSCRIPT
from nadakata.io.cache import cache_key
from nadakata.io.content import content_key
from nadakata.io.languages import parse_languages
from nadakata.io.word_lists import read_word_list
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint


class Plan:
    def __init__(self, needs: Needs, options: Options, checkpoint: Checkpoint | None) -> None:
        self.needs, self.options, self._checkpoint = needs, options, checkpoint
        self.abandoned = Event()  # Tells the decoding threads to stop, as after Ctrl-C.
        self.languages = parse_languages(options.language)
        self.hints = read_word_list(options.hints, "--hints") if options.hints else ()
        if options.device not in ("auto", "cpu") or options.precision != "auto":
            from nadakata.pretrained.numerics import choose_numerics

            choose_numerics(options.device, options.precision)  # Refused now, even if all is cached.

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint or find_checkpoint(self.options.asr or DEFAULT_ASR)

    @cached_property
    def _generation(self) -> str:
        return cache_key(self.checkpoint.settings("generation_config.json"))

    def given_text(self, row: Row) -> str | None:
        return None if self.options.retranscribe and row.spans else row.text

    def languages_of(self, row: Row) -> tuple[str, ...]:
        return (row.language,) if row.language else self.languages or self.needs.languages

    def uses_model(self, row: Row) -> bool:
        return bool({TRANSCRIPT, "voice"} & set(self._wanted(row)))

    def keys(self, row: Row) -> dict[str, str]:
        """Raises ClipError for a file that cannot be read."""
        wanted = self._wanted(row)
        audio = [WINDOWS_VERSION, self.needs.telephone, *map(content_key, row.spans)] if wanted else []
        return {name: cache_key(name, audio, self._settings(name, row)) for name in wanted}

    def _wanted(self, row: Row) -> list[str]:
        if row.error or not row.spans:
            return []
        listens = self.needs.transcript and (self.given_text(row) is None or self.needs.word_times)
        return [SOUND, *[TRANSCRIPT] * listens, *sorted(measure.key for measure in self.needs.features)]

    def _settings(self, name: str, row: Row) -> list[object]:
        if name in (SOUND, "prosody"):
            return [FEATURE_VERSIONS.get(name)]
        model = [
            self.checkpoint.digest,
            self.options.device,
            self.options.precision,
            self.options.full_padding,
        ]
        if name != TRANSCRIPT:
            return [FEATURE_VERSIONS[name], model]
        asked = [self.languages_of(row), self.hints, self.needs.word_times, self.given_text(row)]
        return [TRANSCRIPT_VERSION, model, self._generation, asked]
