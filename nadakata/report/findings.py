"""What was looked for in the rows' words, as `--by` and the review page count it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from nadakata.model.prediction import Finding


class Outcome(NamedTuple):
    """A kind, move or category that was found in a row, or with `missing` a required one that was not."""

    group: str
    name: str
    missing: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} not said" if self.missing else self.name


def possible_outcomes(rows: Iterable[Sequence[Finding]]) -> list[Outcome]:
    """Every outcome that these rows could have had, in the order of their findings."""
    looked_for = dict.fromkeys((one.group, one.name, one.required) for row in rows for one in row)
    return [
        Outcome(group, name, missing)
        for group, name, required in looked_for
        for missing in (False, True)[: 1 + required]
    ]


def outcomes_of(findings: Iterable[Finding]) -> list[Outcome]:
    """One row's outcomes."""
    return [Outcome(one.group, one.name, not one.found) for one in findings if one.found or one.required]


def outcome_headers(outcomes: Sequence[Outcome], taken: Collection[str]) -> dict[Outcome, str]:
    """A header for each count: NAME or NAME_missing, after its group's name where that header is `taken`."""
    headers: dict[Outcome, str] = {}
    for outcome in sorted(outcomes, key=lambda one: one.group != "category"):  # The user's names come first.
        header = outcome.name + "_missing" * outcome.missing
        while header in taken or header in headers.values():
            header = f"{outcome.group}_{header}"
        headers[outcome] = header
    return {outcome: headers[outcome] for outcome in outcomes}
