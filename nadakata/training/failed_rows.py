"""The rows that a study had to leave out."""

from collections.abc import Mapping

import pandas as pd

from nadakata.io.results.cells import prefix_taken_columns
from nadakata.training.corpus import Corpus

FAILED = "failed_rows.csv"


def failed_rows(corpus: Corpus, errors: Mapping[int, str]) -> pd.DataFrame:
    """The user's columns, and `error`. `errors` are by the row's place among the corpus's."""
    places = sorted(errors)
    table = corpus.manifest.table.iloc[[corpus.labelled[place] for place in places]]
    return prefix_taken_columns(table, ["error"]).assign(error=[errors[place] for place in places])


def failure_note(failed: pd.DataFrame) -> list[str]:
    """One sentence, or none."""
    return [
        f"Rows that failed were left out: {len(failed):,}. The first: {first}"
        for first in failed["error"][:1]
    ]
