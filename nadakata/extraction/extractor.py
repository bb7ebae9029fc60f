"""Rows in, clips out: each recording is decoded once and encoded once, and the results are kept."""

from collections.abc import Generator, Sequence
from contextlib import closing

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.alignment import Script
from nadakata.extraction.batches import extract_here
from nadakata.extraction.distributed import extract_on, pool_for
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import HEARD, with_progress
from nadakata.extraction.request import ExtractionRequest
from nadakata.pretrained.checkpoint import Checkpoint


def extract(
    rows: Sequence[Row],
    needs: ExtractionRequest,
    options: Options,
    *,
    checkpoint: Checkpoint | None = None,
    scripts: Sequence[Script | None] | None = None,
    warn: bool = True,
) -> Generator[ClipFeatures, None, None]:
    """A clip for each row, in order. A row that fails says why in its `error`.

    `scripts` share out the rows' given words among their windows, for alignment.
    """
    plan = Plan(needs, options, checkpoint)
    if pool := pool_for(rows, plan):
        clips = extract_on(pool, rows, plan, scripts, HEARD)
    else:
        clips = extract_here(rows, needs, options, checkpoint, scripts, HEARD)
    with closing(clips), closing(with_progress(clips, rows, plan)) as shown:
        for clip in shown:
            for warning in clip.warnings if warn else ():
                log.warning(warning)
            yield clip
