"""The part of a branch's work that learns nothing, and so is done once for all folds."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nadakata.acoustic.settings import Prosody
from nadakata.core.clip import ClipFeatures
from nadakata.fusion.grid import Timeline, lay_out
from nadakata.model.features.frames import FrameFeatures
from nadakata.model.features.measures import NamedFeatures, StarterFeatures, UnnamedFeatures
from nadakata.model.features.protocol import Features, has_source
from nadakata.recipes.branch import BranchRecipe
from nadakata.recipes.catalogue import FeaturePart, FusionPart, Ngrams
from nadakata.recipes.fusions import GridFusion
from nadakata.starters.starter import Starter

# Gives what is kept under a key, or makes it.
Keep = Callable[[Hashable, Callable[[], Any]], Any]


def has_branch(clips: Sequence[ClipFeatures], recipe: BranchRecipe) -> np.ndarray:
    """A long row has a branch if any of its stretches does."""
    sources = recipe.sources

    def has(clip: ClipFeatures) -> bool:
        return all(has_source(clip, source) for source in sources)

    return np.array([any(map(has, clip.segments or [clip])) for clip in clips], dtype=bool)


def build_features(recipe: BranchRecipe, part: FeaturePart) -> Features:
    source, form = recipe.source(part), recipe.form_of(part)
    if isinstance(part, Ngrams):  # Imported late, since only these need SciPy and the languages' tables.
        from nadakata.model.features.words import TokenFeatures, WordFeatures
        from nadakata.text.ngram_coder import NgramCoder

        return (TokenFeatures if form == "tokens" else WordFeatures)(NgramCoder(**part.arguments))
    if form == "frames":
        return FrameFeatures(source, f"course of the sound ({part.label})")
    if isinstance(part, Starter):
        return StarterFeatures(source)
    if part.columns is None:
        return UnnamedFeatures(source, f"overall {'meaning' if part.reads_text else 'sound'} of the speech")
    measured = Prosody().columns if isinstance(part, Prosody) else part.columns
    return NamedFeatures(
        source, [measured.index(name) for name in part.columns], [*map(part.describe, part.columns)]
    )


class BranchInput:
    """`present` marks the clips that have the branch. With `training`, it holds their augmented copies."""

    def __init__(
        self,
        recipe: BranchRecipe,
        clips: Sequence[ClipFeatures],
        *,
        training: bool = False,
        keep: Keep | None = None,
    ) -> None:
        self.recipe = recipe
        copies = range(1, recipe.copies + 1 if training else 1)
        every = [*clips, *(clip for copy in copies for clip in _copies(recipe, clips, copy))]
        had = has_branch(every, recipe)
        self._places = np.where(had, np.cumsum(had) - 1, -1).reshape(len(copies) + 1, -1)
        self.present = had[: len(clips)]
        own = [clip for clip, has in zip(every, had, strict=True) if has]
        self._prepared = []
        for part in recipe.features if own else ():
            make = partial(build_features(recipe, part).prepare, own)
            sources = tuple(recipe.source(part, copy) for copy in (0, *copies))
            key = ("prepared", part.model_dump_json(), recipe.form, sources, np.packbits(had).tobytes())
            self._prepared.append(keep(key, make) if keep else make())

    def take(self, rows: np.ndarray) -> list[Any]:
        """Each feature set's share of `rows`, which must all be present."""
        return [prepared[self._places[0, rows]] for prepared in self._prepared]

    def take_with_copies(self, rows: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """The same with the rows' copies after them, and the row that each stands for."""
        places = self._places[:, rows].ravel()
        origins = np.tile(rows, len(self._places))[places >= 0]
        return [prepared[places[places >= 0]] for prepared in self._prepared], origins


def _copies(recipe: BranchRecipe, clips: Sequence[ClipFeatures], copy: int) -> list[ClipFeatures]:
    """The clips with one augmented copy's measures in the place of their own."""
    names = {recipe.source(part): recipe.source(part, copy) for part in recipe.features}
    return [
        replace(
            clip, features={own: clip.features[name] for own, name in names.items() if name in clip.features}
        )
        for clip in clips
    ]


def timelines_of(clips: Sequence[ClipFeatures], fusion: FusionPart) -> list[Timeline | None]:
    """None for a row without audio. A fusion that reads no grid needs none at all."""
    if not isinstance(fusion, GridFusion):
        return []
    keys = [measure.key for measure in fusion.specs]

    def timeline(clip: ClipFeatures) -> Timeline | None:
        if not all(len(clip.features.get(key, ())) for key in keys):
            return None
        words = [word for part in clip.transcript.segments for word in part.words] if clip.transcript else []
        start = clip.span.start if clip.span else 0.0
        return lay_out([clip.features[key] for key in keys], words, start, fusion.step)

    return [timeline(clip) for clip in clips]
