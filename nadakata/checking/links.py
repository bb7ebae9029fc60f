"""The links between a sheet's rows, from the same look at their audio for `check` and for training."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nadakata.acoustic.fingerprints import SILENT_DB, find_copies
from nadakata.checking.survey import Survey
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.evaluation.links import Links, find_links, join_pairs


@dataclass(frozen=True, eq=False)
class Linked:
    """The rows of the survey's `table` as `train` has them, and their links."""

    table: pd.DataFrame
    rows: Sequence[Row]
    links: Links


def link_survey(survey: Survey) -> Linked:
    """Of the rows that `train` would use or, without labels, of all that can be read."""
    table = survey.labelled if len(survey.labelled) else survey.read
    places = table.index.to_numpy()
    wanted = set(places.tolist())
    rows = [row for place, row in enumerate(survey.manifest.rows) if place in wanted]
    # `train` leaves out silent rows, which therefore link nobody, unless silence is a class.
    silent = table.file.notna() & (table.level_db < SILENT_DB)
    is_a_class = bool((silent.groupby(table.label).mean() > 0.5).any())
    linking = table.file.notna() & (~silent | is_a_class)
    blank = ClipFeatures()
    clips = [
        ClipFeatures(fingerprint=str(digest)) if links else blank
        for digest, links in zip(table.digest, linking, strict=True)
    ]
    records = survey.sounds.records
    recoded = join_pairs(len(records), find_copies(records, places[table.file.notna()]))
    return Linked(table, rows, find_links(rows, clips, recoded[places]))
