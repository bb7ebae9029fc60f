"""One thing that `check` found, and the words for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
_MOST_LISTED = 5
_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class Finding:
    """One problem of a sheet, with advice.

    With an error, rows fail or `train` refuses the sheet. With a warning, its figures may mislead. `details`
    has a remark, which may be empty, on each row concerned, by the rows' indices.
    """

    severity: Severity
    kind: str
    message: str
    advice: str
    details: pd.Series = field(default_factory=pd.Series)


def about_rows(
    severity: Severity, kind: str, details: pd.Series, message: str, advice: str
) -> Iterator[Finding]:
    """A finding, if there are any such rows. In `message`, {rows} stands for their count."""
    if len(details):
        yield Finding(
            severity, kind, message.replace("{rows}", counted(len(details), "row"), 1), advice, details
        )


def no_remarks(rows: pd.DataFrame | pd.Series) -> pd.Series:
    """The `details` of a finding that names these rows and says no more of them."""
    return pd.Series("", index=rows.index, dtype=object)


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2 classes"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def quoted(name: object) -> str:
    """A user's name in quotes, cut if it is long."""
    text = str(name)
    return f"'{text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + '…'}'"


def listed(names: Iterable[str], word: str = "and") -> str:
    """The first few names as a phrase, and how many more there are."""
    every: Sequence[str] = list(names)
    if len(every) > _MOST_LISTED + 1:
        every = [*every[:_MOST_LISTED], f"{len(every) - _MOST_LISTED:,} more"]
    return f" {word} ".join(filter(None, [", ".join(every[:-1]), every[-1]]))


def with_counts(counts: pd.Series) -> str:
    """Names with their numbers of rows, as a phrase."""
    return listed(f"{quoted(name)} ({counted(count, 'row')})" for name, count in counts.items())
