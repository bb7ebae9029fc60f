"""Every part that a recipe can name. Parts import their code when they are built."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from nadakata.acoustic.settings import FeatureSettings
from nadakata.core.settings import Count, Settings, named
from nadakata.heads.networks.catalogue import Network
from nadakata.recipes.fusions import CnnFusion, LstmFusion, Mean, Stacking
from nadakata.recipes.plain_heads import Forest, Logistic, Ridge
from nadakata.starters.starter import Starter
from nadakata.text import sets as text_sets


class Ngrams(Settings):
    form: ClassVar[str] = "vector"
    name: Literal["ngrams"]
    weighting: Literal["tfidf", "bow"] = "tfidf"
    unit: Literal["word", "char"] = "word"
    sizes: Annotated[list[Count], Field(min_length=2, max_length=2)] = [1, 1]
    min_rows: Count = 1
    max_features: Count | None = 500_000
    stem: bool = True
    stop_words: bool = True

    @model_validator(mode="after")
    def _in_order(self) -> "Ngrams":
        if self.sizes[0] > self.sizes[1]:
            raise ValueError("sizes must be the shortest n-gram and then the longest, as in [1, 2]")
        return self

    @property
    def label(self) -> str:
        return "-".join([self.weighting, self.unit, *map(str, sorted(set(self.sizes)))])

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of `NgramCoder` and `NgramFeatures`."""
        same = self.model_dump(exclude={"name", "sizes", "min_rows"})
        return {"ngrams": (self.sizes[0], self.sizes[1]), "min_df": self.min_rows, **same}


def _spelt_out(value: Any) -> Any:
    """A named text set is short for `ngrams` with its settings."""
    value = named(value)
    if not (isinstance(value, dict) and str(value.get("name")) in text_sets.SETS):
        return value
    chosen = dict(text_sets.SETS[value["name"]])
    return value | {"name": "ngrams", "sizes": list(chosen.pop("ngrams")), **chosen}


FeaturePart = Ngrams | Starter | FeatureSettings
HeadPart = Ridge | Logistic | Forest | Network
FusionPart = Stacking | Mean | LstmFusion | CnnFusion

FeatureSetting = Annotated[FeaturePart, Field(discriminator="name"), BeforeValidator(_spelt_out)]
HeadSetting = Annotated[HeadPart, Field(discriminator="name"), BeforeValidator(named)]
FusionSetting = Annotated[FusionPart, Field(discriminator="name"), BeforeValidator(named)]


def by_name(parts: Any) -> dict[str, type[Settings]]:
    """The classes in one of the unions above."""
    return {name: part for part in get_args(parts) for name in get_args(part.model_fields["name"].annotation)}
