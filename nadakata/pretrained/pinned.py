"""Finding the checkpoints that a job needs: for a trained model, the very ones that it learnt from."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Self

from nadakata.core.errors import UsageError
from nadakata.core.options import DEFAULT_ASR
from nadakata.core.settings import Settings
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint


class CheckpointRecord(Settings):
    """What model.json keeps of a checkpoint."""

    name: str
    revision: str
    digest: str

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        """The record of a checkpoint that has been found."""
        return cls(name=checkpoint.name, revision=checkpoint.revision, digest=checkpoint.digest)


class Checkpoints:
    """Finds each checkpoint once, when it is first needed, and downloads it if it must.

    `asr` names the speech model, or says where a copy of the one in `asr_record` now is. `records` pins
    encoders and classifiers by the names that a recipe gives them.
    """

    def __init__(
        self,
        asr: str | Path | None = None,
        asr_record: CheckpointRecord | None = None,
        records: Mapping[str, CheckpointRecord] | None = None,
    ) -> None:
        self._asr, self._asr_record, self._records = asr, asr_record, records or {}
        self._found: dict[str, Checkpoint] = {}

    @classmethod
    def of(cls, asr: Checkpoint | None, named: Mapping[str, Checkpoint]) -> Self:
        """Checkpoints that have been found already."""
        checkpoints = cls()
        checkpoints._found = dict(named)
        if asr:
            checkpoints.asr = asr
        return checkpoints

    @cached_property
    def asr(self) -> Checkpoint:
        """The speech recogniser's checkpoint."""
        if self._asr_record:
            return _find_asr(self._asr_record, self._asr)
        return find_checkpoint(self._asr or DEFAULT_ASR)

    def named(self, name: str) -> Checkpoint:
        """The checkpoint of the encoder or classifier that a recipe calls `name`."""
        if name not in self._found:
            record = self._records.get(name)
            self._found[name] = _find_encoder(name, record) if record else find_checkpoint(name)
        return self._found[name]


def _find_encoder(name: str, record: CheckpointRecord) -> Checkpoint:
    """The encoder that a model was trained with: where it was then, or else by its `name`."""
    found = find_checkpoint(record.name if Path(record.name).is_dir() else name, record.revision or None)
    if not found.matches(record.digest):
        raise UsageError(f"{name} no longer holds the weights that this model was trained with.")
    return found


def _find_asr(record: CheckpointRecord, asr: str | Path | None) -> Checkpoint:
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
