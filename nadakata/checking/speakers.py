"""Whether the rows can be split so that a model is tested on people whom it never heard."""

from collections.abc import Iterator

import pandas as pd

from nadakata.checking.finding import (
    Finding,
    Severity,
    about_rows,
    counted,
    listed,
    no_remarks,
    quoted,
    with_counts,
)
from nadakata.checking.survey import Linked, Survey
from nadakata.core.errors import UsageError
from nadakata.core.target import Target
from nadakata.evaluation.groups import Grouping, group_rows, speaker_groups
from nadakata.evaluation.links import speaker_key
from nadakata.evaluation.splits import WHO_COUNTS, assign_folds, check_splittable, leaking_rows

_FEW_SPEAKERS = 3


def find_speaker_faults(survey: Survey, linked: Linked, folds: int) -> Iterator[Finding]:
    """The findings on speakers who are unnamed, too few or on both sides of a split."""
    rows, target = survey.labelled, survey.target
    if target is None or not len(rows):
        return
    grouping = group_rows(
        linked.rows, linked.links, rows.label.factorize()[0] if target.classes else None, folds=folds
    )
    # Only a speaker's `group` can make `train` refuse, since other links give way.
    rows = rows.assign(group=speaker_groups(linked.rows), linked=grouping.groups)
    given_split = bool(rows.split.notna().any())
    found = [*_unnamed(rows), *_misspelt(rows), *_lone(rows, target, given_split=given_split)]
    found += _split_faults(rows, target) if given_split else _too_few(rows, folds)
    yield from found
    yield from _leaks(rows, grouping)
    too_rare = target.classes and not given_split and rows.label.value_counts().min() < folds
    if not too_rare and not any(finding.severity == "error" for finding in found):
        yield from _refusal(rows, target, folds)


def _leaks(rows: pd.DataFrame, grouping: Grouping) -> Iterator[Finding]:
    yield from about_rows(
        "warning",
        "remaining-leak",
        no_remarks(rows[grouping.leaking]),
        f"Both sides of a test can share {grouping.shared}, in {{rows}}.",
        "Keeping these rows together would leave too few groups, so the figures may flatter. Remove the "
        "copies, or add other speakers and texts.",
    )


def _unnamed(rows: pd.DataFrame) -> Iterator[Finding]:
    risk = "One person may then stand on both sides of a test, which flatters the figures."
    if rows.speaker.isna().all():
        severity: Severity = "warning" if rows.file.notna().any() else "note"
        advice = f"{risk} Add a speaker column, or name yours with --speaker-column."
        yield Finding(severity, "no-speakers", "No speakers are named.", advice)
    else:
        unnamed = no_remarks(rows[rows.speaker.isna()])
        yield from about_rows(
            "note", "no-speakers", unnamed, "The speaker is empty in {rows}.", f"{risk} Name them."
        )


def _misspelt(rows: pd.DataFrame) -> Iterator[Finding]:
    names = pd.Series(rows.speaker.dropna().unique(), dtype=object)
    keys = names.map(speaker_key)
    alike = names[keys.duplicated(keep=False)].groupby(keys)
    if pairs := [" beside ".join(map(quoted, same[:2])) for _, same in alike]:
        yield Finding(
            "note",
            "speaker-spelling",
            f"These look like one speaker, so splits keep them together: {listed(pairs)}.",
            "If they are one person, spell the name one way. If not, give them names that differ by more.",
        )


def _lone(rows: pd.DataFrame, target: Target, *, given_split: bool) -> Iterator[Finding]:
    if not target.classes or rows.group.nunique() == 1:
        return
    classes = rows.groupby("label", sort=False).group.agg(["nunique", "size"])
    if len(lone := classes["size"][(classes["nunique"] == 1) & (classes["size"] > 1)]):
        yield Finding(
            "warning" if given_split else "error",
            "one-speaker-class",
            f"Only one speaker has {with_counts(lone)}, so the voice gives the label away.",
            f"Add other speakers, or merge or remove the class. {WHO_COUNTS}",
            rows.speaker[rows.label.isin(lone.index)].map(
                lambda name: f"speaker {quoted(name)}" if name else ""
            ),
        )


def _too_few(rows: pd.DataFrame, folds: int) -> Iterator[Finding]:
    if (count := rows.group.nunique()) == 1:
        advice = f"Add other speakers or, to test on this one alone, remove the speaker column. {WHO_COUNTS}"
        yield Finding(
            "error", "few-speakers", "All rows come from one speaker, so none is left to test on.", advice
        )
    elif count < folds:
        advice = f"Add speakers, or use --folds {count}. {WHO_COUNTS}"
        yield Finding("error", "few-speakers", f"{count} speakers are too few for {folds} folds.", advice)


def _split_faults(rows: pd.DataFrame, target: Target) -> Iterator[Finding]:
    yield from about_rows(
        "error",
        "empty-split",
        no_remarks(rows[rows.split.isna()]),
        "The split is empty in {rows}.",
        "Write train or test in each, or remove the column to cross-validate.",
    )
    train, test = rows[rows.split == "train"], rows[rows.split == "test"]
    leaking = train[train.linked.isin(test.linked)]
    both = leaking.speaker[leaking.speaker.isin(test.speaker.dropna())]
    advice = "Training leaves these rows out. Put them on one side with the test rows that they match."
    if len(both):
        names = f"{counted(both.nunique(), 'speaker')} ({listed(map(quoted, both.unique()))})"
        message = f"Both sides of the split have {names}, with {counted(len(both), 'training row')}."
        yield Finding(
            "warning", "split-leak", message, advice, both.map(lambda name: f"speaker {quoted(name)}")
        )
    yield from about_rows(
        "warning",
        "split-leak",
        no_remarks(leaking.drop(both.index)),
        "A recording, a text or a name's spelling ties the test side to {rows} of the other.",
        advice,
    )
    if len(test) and target.classes and len(untested := train.label[~train.label.isin(test.label)]):
        message = f"No test row has {with_counts(untested.value_counts())}."
        yield Finding("warning", "untested-class", message, "Move some of their speakers to the test side.")
    if test.speaker.notna().all() and 0 < (count := test.speaker.nunique()) < _FEW_SPEAKERS:
        message = f"The test side has only {counted(count, 'speaker')}, so the figures are unsure."
        yield Finding("note", "few-speakers", message, "Test on more, or remove the split to cross-validate.")


def _refusal(rows: pd.DataFrame, target: Target, folds: int) -> Iterator[Finding]:
    """Whatever else `train` would say."""
    stratify, groups = target.classes is not None, rows.group.to_numpy()
    targets = rows.label.to_numpy(dtype=str if stratify else float)
    try:
        if rows.split.notna().any():
            leaking_rows(targets, groups, (rows.split == "test").to_numpy(), stratify=stratify)
        else:
            check_splittable(targets, groups, folds=folds, stratify=stratify)
            assign_folds(targets, groups, folds=folds, seed=0, stratify=stratify)
        if lost := sorted(set(target.classes or ()) - set(rows.label)):
            raise UsageError(
                f"No usable row is left in the class {quoted(lost[0])}. Mend its rows, or remove them."
            )
    except UsageError as error:
        yield Finding("error", "refused", "Training would refuse this sheet.", str(error))
