"""Rows in, clips out: each recording is decoded once and encoded once, and the results are kept."""

from collections.abc import Generator, Sequence
from contextlib import closing

from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.core.progress import log
from nadakata.core.row import Row
from nadakata.extraction.needs import Needs
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import HEARD, with_progress
from nadakata.extraction.rounds import extract_here
from nadakata.extraction.script import Script
from nadakata.extraction.spread import extract_on, pool_for
from nadakata.pretrained.checkpoint import Checkpoint


def extract(
    rows: Sequence[Row],
    needs: Needs,
    options: Options,
    *,
    checkpoint: Checkpoint | None = None,
    scripts: Sequence[Script | None] | None = None,
    warn: bool = True,
) -> Generator[Clip, None, None]:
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
