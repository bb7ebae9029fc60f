"""A fitted recipe."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nadakata.core.clip import ClipFeatures, segments_of
from nadakata.fusion.late import Joining
from nadakata.heads.scorers import row_blocks
from nadakata.model.branch import Branch, Reading
from nadakata.model.coverage import DETECTED, Coverage, unjudged_language, unread_by_starters, withhold
from nadakata.model.decision import Verdicts
from nadakata.model.features.branch_input import BranchInput, timelines_of
from nadakata.model.features.protocol import Effects
from nadakata.model.grid_fusion import GRID_REASON
from nadakata.model.reasons import of_long_row, write_reasons
from nadakata.model.scores import Scores
from nadakata.model.target import Target
from nadakata.recipes.recipe import Recipe

BATCH_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Assessment:
    """The scores of rows and of all their stretches, in which a short row counts as one.

    Each stretch's `effects` are above zero where they speak for its predicted class, or for its number's
    side of the mean.
    """

    rows: Scores
    stretches: Scores
    effects: list[Effects]


@dataclass(frozen=True, eq=False)
class Predictor:
    """A branch is None if it had nothing to learn from. `curves` and `warnings` are its networks'.

    A fold's predictor has no `coverage`: it is tested on every row, whatever the language.
    """

    recipe: Recipe
    branches: Mapping[str, Branch | None]
    joining: Joining
    verdicts: Verdicts
    curves: Mapping[str, list[dict[str, float]]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    coverage: Coverage | None = None

    @property
    def target(self) -> Target:
        return self.verdicts.target

    @property
    def usual(self) -> np.ndarray:
        return self.verdicts.usual

    @cached_property
    def vocabulary(self) -> dict[str, float]:
        """The single words that its branches learnt, each with its share of the training rows."""
        parts = [part for one in self.branches.values() if one for part in one.columns.features]
        learnt = [part.word_frequencies() for part in parts if hasattr(part, "word_frequencies")]
        return {word: share for words in learnt for word, share in words.items()}

    def predict(self, clips: Sequence[ClipFeatures]) -> Scores:
        return self.assess(clips).rows

    def assess(
        self,
        clips: Sequence[ClipFeatures],
        *,
        prepared: tuple[Mapping[str, BranchInput], np.ndarray] | None = None,
        fewest_words: Sequence[int] | None = None,
    ) -> Assessment:
        """`prepared` gives the branches' inputs where they exist, and the stretches' rows in them.

        `fewest_words` says for each row how many words it takes to believe the language of its transcript.
        """
        stretches, counts = segments_of(clips)
        foreign = [
            language
            for clip, fewest in zip(clips, fewest_words or [DETECTED] * len(clips), strict=True)
            for language in self._foreign(clip, fewest)
        ]
        evidence, effects, reasons = [], [], []
        for block in row_blocks(len(stretches), BATCH_ROWS):
            batch = stretches[block]
            if prepared:
                inputs, rows = prepared[0], prepared[1][block]
            else:
                inputs = {name: BranchInput(branch, batch) for name, branch in self.recipe.branches.items()}
                rows = np.arange(len(batch))
            own_evidence, own_effects, own_reasons = self._batch(inputs, batch, rows, foreign[block])
            evidence.append(own_evidence)
            effects += own_effects
            reasons += own_reasons
        joined = np.concatenate(evidence, axis=1)
        parts = replace(self.verdicts.scores(joined), reasons=reasons)
        whole = self.verdicts.scores(*self.verdicts.pool(joined, counts))
        starts = np.cumsum(counts) - counts
        for row, (clip, telling) in enumerate(zip(clips, starts + whole.worst, strict=True)):
            whole.reasons[row] = reason = reasons[telling]
            if reason and clip.segments:
                agrees = whole.decisive[0, row].argmax() == parts.decisive[0, telling].argmax()
                whole.reasons[row] = of_long_row(reason, stretches[telling].span, agrees=agrees)
        if self.coverage:
            scored = ~np.isnan(joined[0, :, 0])
            self._mind_languages(stretches, parts, stretches, foreign, scored)
            self._mind_languages(clips, whole, stretches, foreign, scored)
        return Assessment(whole, parts, effects)

    def _foreign(self, clip: ClipFeatures, fewest_words: int) -> list[str | None]:
        vocabulary = self.vocabulary if self.coverage else ()
        return (self.coverage or Coverage()).foreign(clip, vocabulary, fewest_words)

    def _mind_languages(
        self,
        clips: Sequence[ClipFeatures],
        scores: Scores,
        stretches: Sequence[ClipFeatures],
        foreign: Sequence[str | None],
        scored: np.ndarray,
    ) -> None:
        """Withhold the verdicts that a language rules out, and say which were reached without the words."""
        unjudged = [
            None if has_score else language or unread_by_starters(part)
            for part, language, has_score in zip(stretches, foreign, scored, strict=True)
        ]
        end = 0
        for row, clip in enumerate(clips):
            own = slice(end, end := end + (len(clip.segments) or 1))
            if language := unjudged_language(clip, unjudged[own]):
                withhold(scores, self.target, row, language)
            elif language := unjudged_language(clip, foreign[own]):
                note = f"{language} was never learnt, so it was judged without the learnt words"
                scores.reasons[row] = f"{scores.reasons[row]}; {note}"

    def _batch(
        self,
        inputs: Mapping[str, BranchInput],
        clips: Sequence[ClipFeatures],
        rows: np.ndarray,
        foreign: Sequence[str | None],
    ) -> tuple[np.ndarray, list[Effects], list[str | None]]:
        native = np.array([language is None for language in foreign])
        fallback = self.coverage.fallback if self.coverage else ()
        readings = [
            one.read(inputs[name], rows, native | (name in fallback)) if one else None
            for name, one in self.branches.items()
        ]
        unscored = np.full((len(rows), self.target.outputs), np.nan)
        raw = np.stack([reading.scores() if reading else unscored for reading in readings])
        stacked, weights = self.joining.stacked(raw)
        timelines = timelines_of(clips, self.recipe.fusion)  # A grid holds the words too.
        timelines = [timeline if native[place] else None for place, timeline in enumerate(timelines)]
        evidence = self.joining.corrected(stacked, timelines)
        decisive = self.verdicts.scores(evidence[:1]).decisive[0]
        contrasts = [self.target.contrast(row, self.usual) for row in decisive]
        directions = np.stack([each.direction for each in contrasts])
        effects = _fused_effects(readings, weights, clips, directions, evidence[0] - stacked[0])
        explained = zip(contrasts, effects, ~np.isnan(decisive[:, 0]), strict=True)
        return (
            evidence,
            effects,
            [write_reasons(found, each.headings) if scored else None for each, found, scored in explained],
        )


def _fused_effects(
    readings: Sequence[Reading | None],
    weights: np.ndarray,
    clips: Sequence[ClipFeatures],
    directions: np.ndarray,
    corrections: np.ndarray,
) -> list[Effects]:
    """The sum is linear in its branches, so its parts are their weighted effects, and a grid's correction."""
    effects: list[Effects] = [defaultdict(float) for _ in clips]
    for reading, weight in zip(readings, weights, strict=True):
        for place, found in reading.effects(clips, directions * weight[:, None]) if reading else ():
            for phrase, effect in found.items():
                effects[place][phrase] += effect
    along = np.nan_to_num((corrections * directions).sum(axis=1))
    for place in np.flatnonzero(along).tolist():
        effects[place][GRID_REASON] = float(along[place])
    return effects
