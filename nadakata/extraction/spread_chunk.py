"""What a worker does with a chunk of rows. It may be on another machine, with other files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, RunError
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.alignment import Script
from nadakata.extraction.batches import extract_here
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import Heard
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.workers.inside import own_cores

_SAME_PATHS = (
    "Every worker must read the same files under the same paths as the machine that runs the command."
)


@dataclass(frozen=True)
class Chunk:
    """`keys` are the rows' cache keys as the sender found them, which cover files' bytes and models.

    `precision` is the number type in those keys. A worker that chooses another keys its results by its own.
    """

    rows: Sequence[Row]
    scripts: Sequence[Script | None]
    keys: Sequence[Mapping[str, str]]
    precision: str
    needs: ExtractionRequest
    options: Options
    checkpoint: Checkpoint | None


@dataclass(frozen=True)
class Done:
    """`entries` are for the sender's cache."""

    clips: Sequence[ClipFeatures]
    entries: Mapping[str, bytes]


def extract_chunk(chunk: Chunk) -> Done:
    options = replace(chunk.options, jobs=own_cores())
    checkpoint = chunk.checkpoint and _own_copy(chunk.checkpoint)
    needs = replace(
        chunk.needs, checkpoints={name: _own_copy(one) for name, one in chunk.needs.checkpoints.items()}
    )
    plan = Plan(needs, options, checkpoint)
    plan.precision = chunk.precision
    for row, keys in zip(chunk.rows, chunk.keys, strict=True):
        _check_same(row, keys, plan)
    cache = _NotingCache(options.cache)
    clips = list(extract_here(chunk.rows, needs, options, checkpoint, chunk.scripts, Heard(), cache))
    return Done(clips, cache.entries if options.cache else {})


class _NotingCache(Cache):
    def __init__(self, enabled: bool) -> None:
        super().__init__(enabled)
        self.entries: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        if (value := super().get(key)) is not None:
            self.entries[key] = value
        return value

    def put(self, key: str, value: bytes) -> None:
        self.entries[key] = value
        super().put(key, value)


def _own_copy(checkpoint: Checkpoint) -> Checkpoint:
    if not (checkpoint.revision or checkpoint.folder.is_dir()):
        raise RunError(f"The model's folder {checkpoint.folder} is not there. {_SAME_PATHS}")
    found = find_checkpoint(checkpoint.name, checkpoint.revision or None)
    if found.digest != checkpoint.digest:
        raise RunError(f"The model {checkpoint.name} has other weights there. {_SAME_PATHS}")
    return found


def _check_same(row: Row, keys: Mapping[str, str], plan: Plan) -> None:
    """The sender could read the row, so a failure here is the cluster's, and would recur in every row."""
    try:
        same = plan.keys(row) == keys
    except ClipError as error:
        raise RunError(f"{error}. {_SAME_PATHS}") from None
    if not same:
        what = f"{row.span.source}, or a model that reads it," if row.span else "A model"
        raise RunError(f"{what} has other content there. {_SAME_PATHS}")
