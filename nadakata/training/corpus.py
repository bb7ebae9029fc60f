"""The labelled rows of a manifest, and what any recipe learns from them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nadakata.acoustic.fingerprints import find_copies, sign_sketches
from nadakata.core.clip import ClipFeatures, segments_of
from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.evaluation.links import join_pairs
from nadakata.extraction.audio_probe import probe_rows
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import PROSODY, FeatureSpec, Segmentation
from nadakata.extraction.workload import stated_length_of
from nadakata.io.tables.manifest import Inputs, Manifest, read_inputs
from nadakata.model.target import Target, infer_target
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.recipes.fusions import GridFusion
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.request import encoder_names, request_of, uses_asr
from nadakata.training.dataset import Dataset, LinkRule, Sketches, build_dataset, check_rows
from nadakata.training.fitter import check_aim
from nadakata.training.room import gather
from nadakata.training.segmentation import training_segmentation

_KEPT_EXTRACTIONS = 4


class UsedCheckpoints(NamedTuple):
    """The speech model, if it is used, and the `encoders` by the names that a recipe gives them."""

    asr: Checkpoint | None
    encoders: Mapping[str, Checkpoint]


@dataclass(frozen=True, eq=False)
class Corpus:
    """`rows` are the manifest's at the places `labelled`."""

    manifest: Manifest
    labelled: list[int]
    rows: list[Row]
    target: Target
    settings: Options
    _kept: list[tuple[Hashable, frozenset[FeatureSpec], list[ClipFeatures]]] = field(
        default_factory=list, repr=False
    )

    def clips(
        self, recipe: Recipe, *, also: Sequence[Recipe] = (), segmented: bool = True
    ) -> list[ClipFeatures]:
        """A clip for each of `rows`, which serves the recipes in `also` too.

        Without `segmented`, a long row's features are pooled over all of it.
        """
        joined = _all_branches(recipe, also)
        request = request_of(joined, training=True)
        features = request.features.union(*(request_of(other).features for other in also))
        request = replace(
            request, features=features, segmentation=self.cutting(recipe) if segmented else None
        )
        # Whether prosody was measured decides which rows count as silent.
        prosody = frozenset(spec for spec in features if spec.family == PROSODY.family)
        kind = (
            replace(request, features=prosody, starters=()),
            frozenset(request.starters),
            request.segmentation and joined.hears_audio,
        )
        for kept_kind, kept_features, clips in self._kept:
            if kept_kind == kind and features <= kept_features:
                return clips
        with closing(
            extract_rows(self._extractor, self.rows, request, show=self.settings.progress)
        ) as extracted:
            clips = gather(extracted, self.rows, joined)
        self._kept[:] = [*self._kept[1 - _KEPT_EXTRACTIONS :], (kind, features, clips)]
        return clips

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor.for_command(self.settings)

    def dataset(
        self,
        recipe: Recipe,
        *,
        folds: int,
        seed: int,
        also: Sequence[Recipe] = (),
        segmented: bool = True,
        rule: LinkRule | None = None,
    ) -> Dataset:
        recipe = recipe if self.target.classes else recipe.for_numbers()
        check_aim(recipe, self.target)
        clips = self.clips(recipe, also=also, segmented=segmented)
        return build_dataset(
            self.rows,
            clips,
            recipe,
            self.target,
            folds=folds,
            seed=seed,
            sketches=self.sketches(clips),
            rule=rule,
        )

    def sketches(self, clips: Sequence[ClipFeatures]) -> Sketches | None:
        """What finds re-encoded copies among `rows`. None if no audio was decoded for their `clips`."""
        return self._sketches if any(clip.fingerprint for clip in clips) else None

    @cached_property
    def _sketches(self) -> Sketches:
        records, rows = probe_rows(self.rows, self.settings).records, np.arange(len(self.rows))
        return Sketches(join_pairs(len(rows), find_copies(records, rows)), sign_sketches(records, rows))

    def checkpoints(
        self, recipe: Recipe, rows: Sequence[Row] | None = None, clips: Sequence[ClipFeatures] = ()
    ) -> UsedCheckpoints:
        """Those that `rows`, or all, go through. The starters' classifiers count if any of `clips` went to them."""
        found = self._extractor.checkpoints
        said = [segment.transcript for segment in segments_of(clips)[0] if segment.transcript]
        classifiers = sorted({name for starter in recipe.starters for name in starter.classifiers(said)})
        encoders = {name: found.named(name) for name in [*encoder_names(recipe), *classifiers]}
        return UsedCheckpoints(found.asr if uses_asr(recipe, rows or self.rows) else None, encoders)

    def cutting(self, recipe: Recipe) -> Segmentation | None:
        return training_segmentation(recipe, self._lengths)

    @cached_property
    def _lengths(self) -> list[float]:
        stated = [seconds for seconds, channels in map(stated_length_of, self.rows) if channels]
        return [seconds for seconds in stated if math.isfinite(seconds)]

    @property
    def languages(self) -> list[str]:
        """Every language that the rows are said to be in; none if any row's was left to detection."""
        allowed = self.settings.asr.languages
        named = [(row.language,) if row.language else allowed for row in self.rows if not row.error]
        return sorted(set().union(*named)) if all(named) else []


def read_corpus(
    inputs: Inputs,
    settings: Options,
    *,
    task: str | None = None,
    positive: str | None = None,
    folds: int = 2,
    out: str | Path | None = None,
) -> Corpus:
    """Raises whatever the manifest alone shows to be wrong. `out` is a file that will be written."""
    manifest = read_inputs(inputs, settings.sheet, training=True, out=out)
    kept = _labelled(manifest)
    labelled, rows = list(kept), list(kept.values())
    goal = infer_target(rows, task)
    check_rows(rows, goal, folds)
    return Corpus(manifest, labelled, rows, goal.with_positive(positive), settings)


def _all_branches(recipe: Recipe, others: Sequence[Recipe]) -> Recipe:
    """One recipe that reads whatever any of them does."""
    every = [recipe, *others]
    branches = {f"{i}-{name}": branch for i, one in enumerate(every) for name, branch in one.branches.items()}
    fusion = next((one.fusion for one in every if isinstance(one.fusion, GridFusion)), recipe.fusion)
    return recipe.model_copy(update={"branches": branches, "fusion": fusion})


def _labelled(manifest: Manifest) -> dict[int, Row]:
    """By their places. Also the rows with an error, whose label may be what could not be read."""
    if manifest.column("label") is None:
        raise UsageError(
            f"Training needs a manifest with a 'label' column. The columns found: "
            f"{', '.join(map(str, manifest.headers))}. Name yours with --label-column, or give a folder with "
            "one subfolder a class."
        )
    rows = {place: row for place, row in enumerate(manifest.rows) if row.label is not None or row.error}
    if not rows:
        raise UsageError(f"The column '{manifest.column('label')}' is empty, so there is nothing to learn.")
    return rows
