"""The options that every command shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nadakata.core.machine import Machine

DEFAULT_ASR = "openai/whisper-small"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Keyword arguments of every workflow, named as on the command line."""

    file_column: str | None = None
    text_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None
    sidecars: bool = False
    channel: int | None = None
    language: str | Sequence[str] | None = None
    retranscribe: bool = False
    asr: str | Path | None = None
    hints: str | Path | Sequence[str] | None = None
    full_padding: bool = False
    device: str = "auto"
    precision: str = "auto"
    jobs: int | None = None
    cluster: str | None = None
    cache: bool = True
    progress: bool = True
    overwrite: bool = field(default=False, repr=False, compare=False)  # It makes no job another job.

    @property
    def machine(self) -> Machine:
        """For the work that stays here. With a cluster, a GPU that is named is the workers'."""
        is_theirs = self.cluster is not None and self.device.startswith("cuda")
        return Machine("auto" if is_theirs else self.device, self.jobs)
