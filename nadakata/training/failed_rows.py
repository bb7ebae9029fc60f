"""The rows that a study had to leave out."""

from collections.abc import Mapping

import pandas as pd

from nadakata.io.results.cells import prefix_taken_columns
from nadakata.training.corpus import Corpus

FAILED = "failed_rows.csv"


def failed_rows(corpus: Corpus, errors: Mapping[int, str]) -> pd.DataFrame:
    """The user's columns, and `error`. `errors` are by the row's index among the corpus's."""
    indices = sorted(errors)
    table = corpus.manifest.table.iloc[[corpus.labelled[index] for index in indices]]
    return prefix_taken_columns(table, ["error"]).assign(error=[errors[index] for index in indices])


def failure_note(failed: pd.DataFrame) -> list[str]:
    """One sentence, or none."""
    return [
        f"Rows that failed were left out: {len(failed):,}. The first: {first}"
        for first in failed["error"][:1]
    ]
