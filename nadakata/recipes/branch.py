"""One branch of a recipe, and which of the catalogue's parts can stand together in it."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from nadakata.acoustic.settings import FeatureSettings
from nadakata.acoustic.transforms.settings import Augmentation, Preparation
from nadakata.core.settings import Count, Settings
from nadakata.extraction.request import TRANSCRIPT, FeatureSpec
from nadakata.heads.networks.catalogue import NetworkPart
from nadakata.recipes.catalogue import (
    FeaturePart,
    FeatureSetting,
    HeadPart,
    HeadSetting,
    Ngrams,
    by_name,
)
from nadakata.starters.starter import Starter


class BranchRecipe(Settings):
    features: Annotated[list[FeatureSetting], Field(min_length=1)]
    head: HeadSetting
    prepare: Preparation | None = None
    augment: Augmentation | None = None
    oversample: Literal["smote", "adasyn"] | None = None
    keep: Count | None = None

    @field_validator("features", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]

    @model_validator(mode="after")
    def _parts_pair(self) -> Self:
        forms = {self.form_of(part): part for part in self.features}
        for form, part in forms.items():
            if form not in self.head.reads:
                raise ValueError(self._unreadable(part, form))
        if len(forms) > 1 or ("tokens" in forms and len(self.features) > 1):
            one, other = (part.label for part in (forms.values() if len(forms) > 1 else self.features[:2]))
            raise ValueError(
                f"the head '{self.head.name}' cannot read {one} and {other} side by side. "
                "Give each a branch of its own"
            )
        if "frames" in forms and len({getattr(part, "step", None) for part in self.features}) > 1:
            raise ValueError("frames that stand side by side need the same step")
        if self.form != "vector" and (key := "keep" if self.keep else self.oversample and "oversample"):
            raise ValueError(f"{key} needs one vector a row, and these features are {self.form}. Remove it")
        if not self.hears_audio and (self.prepare or self.augment):
            raise ValueError("prepare and augment alter audio, and this branch reads only words")
        return self

    def _unreadable(self, part: FeaturePart, form: str) -> str:
        able = [name for name, head in by_name(HeadPart).items() if form in getattr(head, "reads", ())]
        fields = type(part).model_fields
        change = ""
        if "summary" in fields:
            change = 'give it summary = "statistics", or ' if form == "frames" else "remove its summary, or "
        elif "layers" in fields:
            change = "remove its step, or " if form == "frames" else "give it step = 0.1, or "
        given = "timed frames" if form == "frames" else "one vector a row"
        return (
            f"the head '{self.head.name}' cannot read {part.label}, which gives {given}: "
            f"{change}use one of the heads {', '.join(able)}"
        )

    def form_of(self, part: FeaturePart) -> str:
        if isinstance(part, Ngrams) and "tokens" in self.head.reads:
            return "tokens"
        return "vector" if isinstance(part, Starter) else part.form

    @property
    def form(self) -> str:
        return self.form_of(self.features[0])

    @property
    def is_network(self) -> bool:
        return isinstance(self.head, NetworkPart)

    @property
    def hears_audio(self) -> bool:
        return any(map(hears_audio, self.features))

    @property
    def copies(self) -> int:
        return self.augment.copies if self.augment else 0

    def measure(self, part: FeatureSettings, copy: int = 0) -> FeatureSpec:
        if part.reads_text:
            return FeatureSpec(part)
        return FeatureSpec(part, self.prepare, self.augment if copy else None, copy)

    def source(self, part: FeaturePart, copy: int = 0) -> str:
        """Where a clip holds what `part` reads: in its transcript, or among its features by this name."""
        if isinstance(part, Ngrams):
            return TRANSCRIPT
        return part.key if isinstance(part, Starter) else self.measure(part, copy).key

    @property
    def sources(self) -> frozenset[str]:
        """What a row must have for this branch to score it."""
        return frozenset(map(self.source, self.features))


def hears_audio(part: FeaturePart) -> bool:
    return isinstance(part, FeatureSettings) and not part.reads_text
