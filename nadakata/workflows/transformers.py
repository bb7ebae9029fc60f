"""Feature sets as scikit-learn transformers. They learn nothing, so no row can leak into another."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from nadakata.core.audio import RATE
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.progress import extract_rows
from nadakata.extraction.request import ExtractionRequest, FeatureSpec
from nadakata.io.audio.sources import as_source, is_in_memory
from nadakata.io.options import read_options
from nadakata.recipes.feature_sets import Table, as_vector, feature_frame, read_extractor, read_preparation


class _FeatureTransformer(TransformerMixin, BaseEstimator):
    """A stateless transformer that extracts one feature set."""

    device: str
    jobs: int | None
    cache: bool

    def _spec(self) -> FeatureSpec:
        raise NotImplementedError

    def _extract(self, rows: Sequence[Row], **options: Any) -> list[ClipFeatures]:
        settings = read_options(
            {"device": self.device, "jobs": self.jobs, "cache": self.cache, "progress": False, **options}
        )
        clips = list(
            extract_rows(
                Extractor.for_command(settings),
                rows,
                ExtractionRequest(features=frozenset({self._spec()})),
                show=False,
            )
        )
        for index, clip in enumerate(clips):
            if clip.error:
                raise ClipError(f"Row {index}: {clip.error}")
        return clips

    def _probe(self) -> Any:
        """The least input that shows how wide a model's output is."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the result's columns."""
        spec = self._spec()
        if spec.settings.columns is None:
            clips = self._probe()
        elif getattr(self, "frames", False):
            return np.array(spec.settings.columns, object)
        else:
            clips = []
        return feature_frame(spec, clips).columns.to_numpy(object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string = False, True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class AudioFeatures(_FeatureTransformer):
    """A set of acoustic features as a scikit-learn transformer.

    `features` is a set as a recipe names it: `"spectral"`, or `{"name": "mfcc", "deltas": 2}`. `X` holds
    paths, files' bytes or arrays of mono samples at `rate`, or is a matrix with a clip in each row.

    The result is a matrix, or with `frames` a list of (steps, width) arrays for a network. What cannot be
    measured is NaN.
    """

    def __init__(
        self,
        features: Table = "spectral",
        *,
        prepare: Table | None = None,
        frames: bool = False,
        rate: int = RATE,
        asr: str | Path | None = None,
        device: str = "auto",
        jobs: int | None = None,
        cache: bool = True,
    ) -> None:
        self.features = features
        self.prepare = prepare
        self.frames = frames
        self.rate = rate
        self.asr = asr
        self.device = device
        self.jobs = jobs
        self.cache = cache

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings and `X`. Nothing is learnt."""
        self._spec()
        self._recordings(X, reset=True)
        return self

    def transform(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """The features of each recording. Raises ClipError for one that cannot be read."""
        spec, clips = self._spec(), self._extract_audio(self._recordings(X, reset=False))
        if self.frames:
            return [clip.features[spec.key] for clip in clips]
        return feature_frame(spec, clips).to_numpy(copy=True)

    def _spec(self) -> FeatureSpec:
        extractor = read_extractor(self.features)
        if self.frames and extractor.form != "frames":
            raise UsageError(
                f"frames=True needs a set that gives frames, and this {extractor.label} gives a vector."
            )
        return FeatureSpec(extractor if self.frames else as_vector(extractor), read_preparation(self.prepare))

    def _probe(self) -> list[ClipFeatures]:
        if self.frames:
            raise UsageError("The columns of a model's frames have no names.")
        return self._extract_audio([np.zeros(self.rate // 10, np.float32)])

    def _recordings(self, X: Any, *, reset: bool) -> Sequence[Any]:
        if isinstance(X, str | PathLike):
            raise ValueError("X must hold several recordings. Put a single path in a list.")
        if (items := _one_column(X)) and all(map(_is_recording, items)):
            return [_samples(one) if isinstance(one, np.ndarray) else one for one in items]
        matrix = validate_data(self, X, reset=reset)
        return [_samples(row) for row in matrix]

    def _extract_audio(self, recordings: Sequence[Any]) -> list[ClipFeatures]:
        sources = (as_source(one, self.rate, f"X[{index}]") for index, one in enumerate(recordings))
        return self._extract([Row(Span(source)) for source in sources], asr=self.asr)


class TextEmbeddings(_FeatureTransformer):
    """Texts through any transformers encoder, as the set `text_encoder`. An empty text is NaN."""

    def __init__(
        self,
        model: str | Path,
        *,
        pooling: str = "mean",
        prefix: str = "",
        device: str = "auto",
        jobs: int | None = None,
        cache: bool = True,
    ) -> None:
        self.model = model
        self.pooling = pooling
        self.prefix = prefix
        self.device = device
        self.jobs = jobs
        self.cache = cache

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the settings. Nothing is learnt."""
        self._spec()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The embeddings, of shape (texts, width)."""
        if not (texts := _one_column(X)) or not all(isinstance(text, str) for text in texts):
            raise ValueError("X must be a list or a column of texts.")
        clips = self._extract([Row(text=text) for text in texts])
        return feature_frame(self._spec(), clips).to_numpy(copy=True)

    def _spec(self) -> FeatureSpec:
        settings = {"model": str(self.model), "pooling": self.pooling, "prefix": self.prefix}
        return FeatureSpec(read_extractor({"name": "text_encoder", **settings}))

    def _probe(self) -> list[ClipFeatures]:
        return self._extract([Row(text="")])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _one_column(X: Any) -> list[Any]:
    """The items of a list, a series or a table of one column. Nothing for anything else."""
    shape = getattr(X, "shape", ())
    if isinstance(X, list | tuple):
        return list(X)
    return np.asarray(X).ravel().tolist() if shape and shape[1:] in ((), (1,)) else []


def _is_recording(item: object) -> bool:
    """A list of lists is a matrix, as everywhere in scikit-learn."""
    return isinstance(item, str | PathLike | np.ndarray) or (
        is_in_memory(item) and not isinstance(item, list | tuple)
    )


def _samples(array: np.ndarray) -> np.ndarray:
    """The array, checked as scikit-learn checks its input. PCM keeps its type, which tells its scale."""
    if array.ndim != 1:
        raise ValueError(f"Each clip must be mono, with one dimension, and one has the shape {array.shape}.")
    return check_array(
        array, ensure_2d=False, dtype=[np.float32, np.uint8, np.int16, np.int32], input_name="X"
    )
