"""Which results each row needs, and the cache key of each."""

from collections.abc import Sequence
from functools import cached_property
from threading import Event

from nadakata.acoustic.altering.backgrounds import Backgrounds
from nadakata.acoustic.extractors import Layered, SpeechEncoder, TextEncoder, Voice
from nadakata.core.machine import choose_precision
from nadakata.core.options import DEFAULT_ASR, Options
from nadakata.core.row import Row
from nadakata.extraction.columns import chosen_layers
from nadakata.extraction.request import (
    ALTERING_VERSION,
    PROSODY,
    RIVALS_VERSION,
    TRANSCRIPT_VERSION,
    VOICE,
    WINDOWS_VERSION,
    ExtractionRequest,
    FeatureSpec,
)
from nadakata.extraction.results import SOUND, TRANSCRIPT
from nadakata.io.audio.content import content_key
from nadakata.io.cache import cache_key
from nadakata.io.languages import parse_languages
from nadakata.io.word_lists import read_word_list
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint

_ENCODER_FILES = ["config.json", "preprocessor_config.json", "tokenizer_config.json", "tokenizer.json"]


class Plan:
    def __init__(self, needs: ExtractionRequest, options: Options, checkpoint: Checkpoint | None) -> None:
        self.needs, self.options, self._checkpoint = needs, options, checkpoint
        self.abandoned = Event()  # Tells the decoding threads to stop, as after Ctrl-C.
        self.languages = parse_languages(options.language)
        self.hints = read_word_list(options.hints, "--hints") if options.hints else ()
        measures = sorted(needs.features, key=lambda measure: measure.key)
        self.measures = [measure for measure in measures if not measure.settings.reads_text]
        self.text_measures = [measure for measure in measures if measure.settings.reads_text]
        self._reads_words = needs.transcript or bool(self.text_measures)
        self._models, self._backgrounds = dict(needs.checkpoints), dict[str, Backgrounds]()
        self._described: dict[FeatureSpec, list[object]] = {}
        if not options.machine.cluster and (
            options.device not in ("auto", "cpu") or options.precision != "auto"
        ):
            from nadakata.pretrained.numerics import choose_numerics

            choose_numerics(options.device, options.precision)  # Refused now, even if all is cached.

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return self._checkpoint or find_checkpoint(self.options.asr or DEFAULT_ASR)

    @cached_property
    def precision(self) -> str:
        """The number type in the keys. Where other machines do the work, it is set to theirs."""
        return choose_precision(self.options.device, self.options.precision)

    @cached_property
    def _generation(self) -> str:
        return cache_key(self.checkpoint.settings("generation_config.json"))

    def given_text(self, row: Row) -> str | None:
        return None if self.options.retranscribe and row.span else row.text

    def languages_of(self, row: Row) -> tuple[str, ...]:
        return (row.language,) if row.language else self.languages or self.needs.languages

    def checkpoint_of(self, measure: FeatureSpec) -> Checkpoint:
        if not isinstance(extractor := measure.settings, SpeechEncoder | TextEncoder):
            return self.checkpoint
        if extractor.model not in self._models:
            self._models[extractor.model] = find_checkpoint(extractor.model)
        return self._models[extractor.model]

    def backgrounds(self, measure: FeatureSpec) -> Backgrounds | None:
        folder = measure.augmentation.folder if measure.augmentation and measure.copy else None
        if folder is not None and folder not in self._backgrounds:
            self._backgrounds[folder] = Backgrounds(folder)
        return None if folder is None else self._backgrounds[folder]

    def gather(self, rows: Sequence[Row]) -> None:
        """Find the models and folders that the rows need, so that downloads and mistakes come first."""
        if self._reads_words and any(TRANSCRIPT in self.wanted(row) for row in rows):
            _ = self.checkpoint
        is_audible = bool(self.measures) and any(map(self.wanted, rows))
        for measure in self.text_measures + (self.measures if is_audible else []):
            self._describe(measure)

    def uses_model(self, row: Row) -> bool:
        """Whether it needs the recognizer's checkpoint."""
        wanted = self.wanted(row)
        return TRANSCRIPT in wanted or (bool(wanted) and any(one.family == "voice" for one in self.measures))

    def wanted(self, row: Row) -> list[str]:
        """The names of the results that come from its audio."""
        if row.error or not row.span:
            return []
        return [SOUND, *[TRANSCRIPT] * self._listens(row), *(measure.key for measure in self.measures)]

    def keys(self, row: Row) -> dict[str, str]:
        """Raises ClipError for a file that cannot be read."""
        if not self.wanted(row):
            return {}
        audio = [WINDOWS_VERSION, self.needs.telephone, *map(content_key, row.span)]
        keys = {SOUND: cache_key(SOUND, audio, [None])}
        if self._listens(row):
            keys[TRANSCRIPT] = cache_key(TRANSCRIPT, audio, self._describe_transcript(row))
        return keys | {one.key: cache_key(one.family, audio, self._describe(one)) for one in self.measures}

    def text_key(self, measure: FeatureSpec, text: str) -> str:
        return cache_key(measure.family, text, self._describe(measure))

    def _listens(self, row: Row) -> bool:
        return self._reads_words and (self.given_text(row) is None or self.needs.word_times)

    def _describe_transcript(self, row: Row) -> list[object]:
        asked = [self.languages_of(row), self.hints, self.needs.word_times, self.given_text(row)]
        rivals = [RIVALS_VERSION, self.needs.keywords] if self.needs.keywords else []
        return [TRANSCRIPT_VERSION, self._model(self.checkpoint), self._generation, asked, *rivals]

    def _describe(self, measure: FeatureSpec) -> list[object]:
        """All that its result depends on, beside the row. Models and folders go by content, not by name."""
        if measure in self._described:
            return self._described[measure]
        extractor = measure.settings
        described: list[object] = [extractor.version]
        if isinstance(extractor, Layered | TextEncoder):
            checkpoint = self.checkpoint_of(measure)
            described.append(self._model(checkpoint))
            if isinstance(extractor, Layered) and (extractor.layers or not isinstance(extractor, Voice)):
                chosen_layers(extractor, checkpoint)
            if not isinstance(extractor, Voice):
                described.append(cache_key([checkpoint.settings(file) for file in _ENCODER_FILES]))
        if measure not in (PROSODY, VOICE):
            described.append(extractor.model_dump(exclude={"name", "model"}))
        if measure.take:
            described += [ALTERING_VERSION, measure.preparation and measure.preparation.model_dump()]
        if measure.take and measure.augmentation and measure.copy:
            amounts = measure.augmentation.or_usual().model_dump(exclude={"copies"})
            if backgrounds := self.backgrounds(measure):
                amounts["background"] = backgrounds.key
            described += [amounts, measure.copy]
        self._described[measure] = described
        return described

    def _model(self, checkpoint: Checkpoint) -> list[object]:
        return [checkpoint.digest, self.precision, self.options.full_padding]
