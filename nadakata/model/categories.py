"""The user's categories as findings of a prediction, each with its time and the words that show it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, islice, repeat
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nadakata.categories.examples import FRAGMENT_PENALTY, ExampleScorer, length_penalty
from nadakata.categories.files import Category
from nadakata.categories.phrases import PhraseFinder
from nadakata.categories.utterances import Utterance, utterances_of
from nadakata.core.errors import RunError
from nadakata.core.row import Row
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import MEANING, ExtractionRequest
from nadakata.model.prediction import Finding, Prediction

_EMBEDDING = ExtractionRequest(features=frozenset({MEANING}))


class Passage(NamedTuple):
    """Some words of an utterance. They are quoted with their context, if they are a phrase."""

    utterance: Utterance
    part: slice
    is_fragment: bool = False
    is_phrase: bool = False

    @property
    def times(self) -> tuple[float, float]:
        return self.utterance.times[self.part.start][0], self.utterance.times[self.part.stop - 1][1]


class Limits(NamedTuple):
    """Who must say a category, and when."""

    role: str | None
    within_seconds: float | None
    last_seconds: float | None

    def allow(self, times: np.ndarray, roles: np.ndarray, start: float, end: float) -> np.ndarray:
        """Which words or passages may count, in speech from `start` to `end`."""
        counts = np.isin(roles, [self.role, "", "unknown"]) if self.role else np.ones(len(times), bool)
        if self.within_seconds:
            counts &= times[:, 0] <= start + self.within_seconds
        if self.last_seconds:
            counts &= times[:, 1] >= end - self.last_seconds
        return counts


@dataclass(frozen=True, eq=False)
class Evidence:
    """One row's `passages`, and their `scores` of shape (passages, categories), which are 0 where barred.

    `undecided` names the categories that only a speaker of unknown role says.
    """

    passages: Sequence[Passage]
    scores: np.ndarray
    undecided: Sequence[str]


class CategoryFinder:
    """Looks for the `categories` in what was said. Only those with examples need the sentence encoder."""

    def __init__(self, categories: Mapping[str, Category], extractor: Extractor) -> None:
        self.categories, self._extractor = categories, extractor
        self._phrases = PhraseFinder(categories)
        self._columns = {name: column for column, name in enumerate(categories)}
        self._thresholds = np.array([one.threshold for one in categories.values()])
        self._limited: dict[Limits, list[int]] = {}
        for column, one in enumerate(categories.values()):
            self._limited.setdefault(Limits(one.role, one.within_seconds, one.last_seconds), []).append(
                column
            )
        self._has_examples = any(one.examples for one in categories.values())
        if self._has_examples:  # A missing encoder is told now, and not after an hour of transcribing.
            extractor.checkpoints.named(MEANING.model or "")

    def request(self, request: ExtractionRequest) -> ExtractionRequest:
        """A model's request, with what the categories need. A given text is aligned only for a time limit."""
        own = self.categories.values()
        has_limits = any(one.within_seconds or one.last_seconds for one in own)
        return replace(
            request,
            transcript=True,
            word_times=True,
            alignment=request.alignment or ("optional" if has_limits else None),
            diarization=request.diarization or any(one.role for one in own),
        )

    def add_findings(self, by_model: Sequence[Sequence[Prediction]]) -> list[list[Prediction]]:
        """Each model's predictions for a batch of rows, with a finding for each category.

        The models share the words, which are read once. A row that failed gets no findings.
        """
        rows = [next((one for one in own if not one.error), own[0]) for own in zip(*by_model, strict=True)]
        spoken = [
            utterances_of(one.transcript, one.start or 0, one.end) if one.transcript else [] for one in rows
        ]
        compared = [
            [
                Passage(one, slice(*ends), is_fragment)
                for one in own
                if self._has_examples
                for ends, is_fragment in one.passages().items()
            ]
            for own in spoken
        ]
        texts = [one.utterance.text(one.part) for own in compared for one in own]
        odds = iter(self._examples.log_odds(texts) if texts else ())
        found = [
            self._evidence(row, utterances, passages, list(islice(odds, len(passages))))
            for row, utterances, passages in zip(rows, spoken, compared, strict=True)
        ]
        return [list(map(self._with_findings, own, found)) for own in by_model]

    @cached_property
    def _examples(self) -> ExampleScorer:
        return ExampleScorer(self.categories, self._embed)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        clips = list(self._extractor.extract([Row(text=text) for text in texts], _EMBEDDING))
        if error := next((clip.error for clip in clips if clip.error), None):
            raise RunError(f"The categories' sentence encoder failed: {error}")
        return np.array([clip.features[MEANING.key] for clip in clips])

    def _evidence(
        self, row: Prediction, utterances: list[Utterance], compared: list[Passage], odds: list[np.ndarray]
    ) -> Evidence:
        matches = [
            (Passage(one, slice(match.first, match.end), is_phrase=True), name, match.score)
            for one in utterances
            for name, match in self._phrases.find(one.words, one.language)
        ]
        passages = [*compared, *(passage for passage, _, _ in matches)]
        scores = np.zeros((len(passages), len(self.categories)))
        for at, (_, name, score) in enumerate(matches, len(compared)):
            scores[at, self._columns[name]] = score
        if not passages:
            return Evidence(passages, scores, ())
        times = np.array([one.times for one in passages])
        words = np.array([time for one in utterances for time in one.times])
        # A text has no sides to tell apart, and nor has one voice.
        is_alone = len({(one.channel, one.speaker) for one in utterances}) == 1
        roles = ["" if is_alone and one.role == "unknown" else one.role or "" for one in utterances]
        role_of = dict(zip(utterances, roles, strict=True))
        passage_roles = np.array([role_of[one.utterance] for one in passages])
        word_roles = np.repeat(roles, [len(one.words) for one in utterances])
        span, penalties = (row.start or 0.0, words[:, 1].max()), np.zeros(len(self.categories))
        counts = np.ones(scores.shape, bool)
        for limits, columns in self._limited.items():
            penalties[columns] = length_penalty(limits.allow(words, word_roles, *span).sum())
            counts[:, columns] = limits.allow(times, passage_roles, *span)[:, None]
        if odds:
            columns = [self._columns[name] for name in self._examples.names]
            fragments = FRAGMENT_PENALTY * np.array([[one.is_fragment] for one in compared])
            scores[: len(compared), columns] = expit(np.array(odds) - fragments - penalties[columns])
        scores *= counts
        by_anyone = scores.max(axis=0) >= self._thresholds
        scores *= ~np.outer(passage_roles == "unknown", [bool(one.role) for one in self.categories.values()])
        undecided = by_anyone & (scores.max(axis=0) < self._thresholds)
        return Evidence(passages, scores, list(compress(self.categories, undecided)))

    def _with_findings(self, prediction: Prediction, evidence: Evidence) -> Prediction:
        if prediction.error:
            return prediction
        everywhere = np.arange(len(evidence.passages))
        findings = tuple(self._findings(evidence, everywhere, prediction, is_whole=True))
        shares = _shares(evidence.passages, prediction.segments) if prediction.is_long else [everywhere]
        segments = tuple(
            replace(one, findings=(*one.findings, *self._findings(evidence, own, one, is_whole=False)))
            for one, own in zip(prediction.segments, shares, strict=False)
        )
        pairs = zip(prediction.segments, segments, strict=True)
        worst = next((new for old, new in pairs if old is prediction.worst), prediction.worst)
        warnings = prediction.warnings
        if evidence.undecided:
            names = ", ".join(evidence.undecided)
            warnings += (f"Agent and customer could not be told apart, so there is no answer for: {names}.",)
        findings = (*prediction.findings, *findings)
        return replace(prediction, findings=findings, segments=segments, worst=worst, warnings=warnings)

    def _findings(
        self, evidence: Evidence, among: np.ndarray, where: Prediction, *, is_whole: bool
    ) -> Iterator[Finding]:
        """Each category's best passage `among` those of a row or a segment. Of equals, the first said."""
        scores, quoted = (
            evidence.scores[among],
            cache(lambda at: _quoted(evidence.passages[among[at]], where)),
        )
        best = scores.argmax(axis=0).tolist() if len(among) else repeat(0)
        highest = scores.max(axis=0, initial=0).tolist()
        for (name, category), score, at in zip(self.categories.items(), highest, best, strict=False):
            if name not in evidence.undecided:
                found, is_required = score >= category.threshold, is_whole and category.required
                shown = quoted(at) if score else (None,) * 4
                yield Finding("category", name, score, found, *shown, required=is_required)


def _quoted(passage: Passage, where: Prediction) -> tuple[str, float | None, float | None, int | None]:
    """A passage's text, start, end and channel. Words without times get those of the clip."""
    said = passage.utterance
    part = said.around(passage.part) if passage.is_phrase else passage.part
    if not said.is_timed:
        return said.text(part), where.start, where.end, where.channel
    return said.text(part), *Passage(said, part).times, said.channel


def _shares(passages: Sequence[Passage], segments: Sequence[Prediction]) -> list[np.ndarray]:
    """For each segment, the places of the passages whose middle is nearest to it, on its own side."""
    starts, ends = np.array([[one.start or 0, one.end or 0] for one in segments], dtype=float).T
    elsewhere = {
        side: 1e9 * np.array([(one.channel != side[0]) + (one.speaker != side[1]) for one in segments])
        for side in {(one.utterance.channel, one.utterance.speaker) for one in passages}
    }
    shares: list[list[int]] = [[] for _ in segments]
    for at, passage in enumerate(passages):
        middle, side = sum(passage.times) / 2, (passage.utterance.channel, passage.utterance.speaker)
        shares[(np.maximum(starts - middle, middle - ends) + elsewhere[side]).argmin()].append(at)
    return [np.array(own, dtype=int) for own in shares]
