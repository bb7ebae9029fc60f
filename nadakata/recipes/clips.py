"""What a recipe needs of extraction, and the checkpoint that a model is bound to."""

from collections.abc import Sequence
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.needs import PROSODY, VOICE, Needs, versions
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.recipes.catalogue import Settings
from nadakata.recipes.features import TRANSCRIPT
from nadakata.recipes.recipe import Recipe
from nadakata.text import sets as text_sets


class CheckpointRecord(Settings):
    name: str
    revision: str
    digest: str


def needs_of(recipe: Recipe) -> Needs:
    return Needs(
        transcript=TRANSCRIPT in recipe.sources,
        word_times=False,
        features=frozenset(one for one in (PROSODY, VOICE) if one.key in recipe.sources),
        telephone=recipe.telephone,
    )


def feature_versions(recipe: Recipe) -> dict[str, int]:
    """The versions of whatever defines a column of the model. A better transcript changes none."""
    extracted = versions(Needs(transcript=False, word_times=False, features=needs_of(recipe).features))
    return extracted | ({"text": text_sets.VERSION} if TRANSCRIPT in recipe.sources else {})


def uses_checkpoint(recipe: Recipe, rows: Sequence[Row], options: Options) -> bool:
    heard = [row for row in rows if row.spans and not row.error]
    transcribes = any(row.text is None or options.retranscribe for row in heard)
    return ("voice" in recipe.sources and bool(heard)) or (TRANSCRIPT in recipe.sources and transcribes)


def find_recorded(record: CheckpointRecord, asr: str | Path | None) -> Checkpoint:
    """The checkpoint that a model was trained with. `asr` may say where a copy of it now is."""
    named = record.name if asr is None else str(asr)
    is_folder = Path(named).expanduser().is_dir()
    if asr is None and not record.revision and not is_folder:
        raise UsageError(f"This model needs the checkpoint that was in {named}. Say where it is with --asr.")
    # Another name on the hub is refused before it is downloaded.
    if is_folder or named == record.name or not record.revision:
        found = find_checkpoint(named, None if is_folder else record.revision or None)
        if found.digest == record.digest:
            return found
    raise UsageError(
        f"This model was trained with the checkpoint {record.name}, and {named} holds other weights. "
        "Use that checkpoint, or train again."
    )
