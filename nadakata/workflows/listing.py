"""The shape of the tables that `transcribe` and `features` give."""

from collections.abc import Collection

import pandas as pd

from nadakata.io.results.pass_through import named_apart
from nadakata.io.sheets.manifest import Manifest


def listing(
    manifest: Manifest, results: pd.DataFrame, places: list[int], *, without: Collection[str] = ()
) -> pd.DataFrame:
    """`file`, then `results`, then the user's other columns but the roles in `without`.

    `places` says which row of the manifest each result comes from.
    """
    files = pd.Series(manifest.files, name="file", dtype=object).iloc[places]
    ours = pd.concat([files.reset_index(drop=True), results], axis=1)
    dropped = [column for role in ("file", *without) if (column := manifest.column(role)) is not None]
    theirs = manifest.table.drop(columns=dropped).iloc[places].reset_index(drop=True)
    table = pd.concat([ours, named_apart(theirs, [*ours.columns, "error"])], axis=1)
    return table.set_axis(manifest.table.index) if places == list(range(len(manifest))) else table
