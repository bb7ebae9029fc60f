"""Feature sets as `--set` names them, and their numbers as a table."""

import tomllib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

import numpy as np
import pandas as pd
from pydantic import ValidationError

from nadakata.acoustic import prosody_sets
from nadakata.acoustic.settings import STATISTICS, Contours, FeatureSettings, Framed, Layered, Prosody
from nadakata.acoustic.transforms.settings import AudioPreparation
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.settings import Settings
from nadakata.extraction.request import FeatureSpec, feature_names

S = TypeVar("S", bound=Settings)
Table = str | Mapping[str, Any]

EXTRACTORS: dict[str, type[FeatureSettings]] = {
    name: kind
    for kind in get_args(FeatureSettings)
    for name in get_args(kind.model_fields["name"].annotation)
}
_PROSODY_INDICES = {name: index for index, name in enumerate(prosody_sets.NAMES)}


def read_extractor(given: Table, others: Sequence[str] = ()) -> FeatureSettings:
    """A feature set's settings, from its name or a table as in a recipe. The caller also takes `others`."""
    is_name = isinstance(given, str) and "=" not in given
    table = {"name": given} if is_name else _table(given)
    if "name" not in table:
        raise UsageError(f'The feature set {given} needs a name, as in {{ name = "mfcc", deltas = 2 }}.')
    name = str(table["name"]).strip().replace("-", "_")
    if name not in EXTRACTORS:
        raise unknown_choice("feature set", str(table["name"]), [*EXTRACTORS, *others])
    return _checked(EXTRACTORS[name], table | {"name": name}, f"The feature set {name}")


def read_preparation(given: Table | None) -> AudioPreparation | None:
    """The audio's preparation, from a table as in a recipe."""
    return None if given is None else _checked(AudioPreparation, _table(given), "The preparation")


def as_vector(extractor: FeatureSettings) -> FeatureSettings:
    """The settings with frames replaced by their mean and deviation. `as_numbers` does that for contours."""
    if isinstance(extractor, Framed) and not extractor.summary:
        return extractor.model_copy(update={"summary": "statistics"})
    return extractor.model_copy(update={"step": None}) if isinstance(extractor, Layered) else extractor


def feature_frame(spec: FeatureSpec, clips: Sequence[ClipFeatures]) -> pd.DataFrame:
    """A table with a row a clip, for settings from `as_vector`. A clip without the feature is NaN."""
    arrays = [clip.features.get(spec.key) for clip in clips]
    columns = column_names(spec, next((one.shape for one in arrays if one is not None), (0,)))
    values = np.full((len(clips), len(columns)), np.nan, np.float32)
    for row, array in zip(values, arrays, strict=True):
        if array is not None:
            row[:] = as_numbers(spec, array)
    return pd.DataFrame(values, columns=columns, copy=False)


def column_names(spec: FeatureSpec, shape: tuple[int, ...]) -> list[str]:
    """The headers for a clip's array of this shape."""
    names = feature_names(spec.settings, shape)
    if isinstance(spec.settings, Contours):
        return [f"contours_{name}_{of}" for of in STATISTICS["statistics"] for name in names]
    return names


def as_numbers(spec: FeatureSpec, array: np.ndarray) -> np.ndarray:
    """A clip's array as one number a column."""
    if isinstance(spec.settings, Prosody):
        return array[[_PROSODY_INDICES[name] for name in spec.settings.columns]]
    if isinstance(spec.settings, Contours):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a clip without a voice
            array = np.array([np.nanmean(array, 0), np.nanstd(array, 0)])
    return array.ravel()


def _table(given: Table) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    try:
        return dict(
            tomllib.loads(f"table = {{{str(given).strip().removeprefix('{').removesuffix('}')}}}")["table"]
        )
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f"Cannot read the settings {given}. Write them as in a recipe, inside single quotes in a shell: "
            """'{ name = "mfcc", deltas = 2 }' or '{ trim = true, seconds = 4 }'."""
        ) from None


def _checked(kind: type[S], table: dict[str, Any], subject: str) -> S:
    for key in table:
        if key not in kind.model_fields:
            raise UsageError(f"{subject} is wrong: {unknown_choice('key', str(key), kind.model_fields)}")
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f" at {key}" for key in fault["loc"][:1])
        cause = fault.get("ctx", {}).get("error", fault["msg"])
        if fault["type"] == "missing":
            cause = f'it is missing. Write {{ name = "{table["name"]}", {fault["loc"][0]} = "..." }}'
        raise UsageError(f"{subject} is wrong{place}: {cause}.") from None
