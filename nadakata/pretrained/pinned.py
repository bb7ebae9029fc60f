"""The pretrained checkpoints that a recipe uses, and that a model is bound to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from nadakata.acoustic.extractors import SpeechEncoder, TextEncoder, Voice
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.core.options import DEFAULT_ASR, Options
from nadakata.core.row import Row
from nadakata.core.settings import Settings
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.recipes.recipe import Recipe
from nadakata.recipes.request import request_of


class CheckpointRecord(Settings):
    name: str
    revision: str
    digest: str

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        return cls(name=checkpoint.name, revision=checkpoint.revision, digest=checkpoint.digest)


@dataclass(frozen=True)
class Checkpoints:
    """The speech model, if it is used, and the `encoders` by the names that the recipe gives them.

    Those of a trained model include the classifiers that its starters used.
    """

    asr: Checkpoint | None = None
    encoders: Mapping[str, Checkpoint] = field(default_factory=dict)


def may_use_asr(recipe: Recipe) -> bool:
    return request_of(recipe).transcript or any(isinstance(part, Voice) for part in recipe.parts)


def uses_asr(recipe: Recipe, rows: Sequence[Row], options: Options) -> bool:
    heard, needs = [row for row in rows if row.span and not row.error], request_of(recipe)
    transcribes = needs.transcript and any(row.text is None or options.retranscribe for row in heard)
    always = needs.word_times or any(isinstance(part, Voice) for part in recipe.parts)
    return transcribes or (always and bool(heard))


def encoder_names(recipe: Recipe) -> list[str]:
    return sorted({part.model for part in recipe.parts if isinstance(part, SpeechEncoder | TextEncoder)})


def find_checkpoints(recipe: Recipe, rows: Sequence[Row], options: Options) -> Checkpoints:
    asr = find_checkpoint(options.asr or DEFAULT_ASR) if uses_asr(recipe, rows, options) else None
    return Checkpoints(asr, {name: find_checkpoint(name) for name in encoder_names(recipe)})


def find_classifiers(recipe: Recipe, clips: Sequence[ClipFeatures]) -> dict[str, Checkpoint]:
    """Those that the recipe's starters gave any of these clips to. Others may never have been downloaded."""
    said = [part.transcript for clip in clips for part in clip.segments or [clip] if part.transcript]
    names = {name for starter in recipe.starters for name in starter.classifiers(said)}
    return {name: find_checkpoint(name) for name in sorted(names)}


def find_encoder(name: str, record: CheckpointRecord) -> Checkpoint:
    """The encoder that a model was trained with: where it was then, or else by its `name`."""
    found = find_checkpoint(record.name if Path(record.name).is_dir() else name, record.revision or None)
    if not found.matches(record.digest):
        raise UsageError(f"{name} no longer holds the weights that this model was trained with.")
    return found


def find_recorded(record: CheckpointRecord, asr: str | Path | None) -> Checkpoint:
    """The checkpoint that a model was trained with. `asr` may say where a copy of it now is."""
    named = record.name if asr is None else str(asr)
    is_folder = Path(named).expanduser().is_dir()
    if asr is None and not record.revision and not is_folder:
        raise UsageError(f"This model needs the checkpoint that was in {named}. Say where it is with --asr.")
    # Another name on the hub is refused before it is downloaded.
    if is_folder or named == record.name or not record.revision:
        found = find_checkpoint(named, None if is_folder else record.revision or None)
        if found.matches(record.digest):
            return found
    raise UsageError(
        f"This model was trained with the checkpoint {record.name}, and {named} holds other weights. "
        "Use that checkpoint, or train again."
    )
