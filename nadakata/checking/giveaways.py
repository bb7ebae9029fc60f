"""Traits from which the label can be told without listening."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nadakata.checking.association import Link, by_threshold, by_values
from nadakata.checking.finding import Finding, listed, no_remarks, quoted
from nadakata.checking.survey import Survey
from nadakata.checking.traits import Trait, traits_of
from nadakata.core.target import Target, is_harmless

_MOST_CLASSES = 50
# A finding on the first is the likely cause of one on the second.
_EXPLAINS = {"The sample rate": "The bandwidth"}


def find_giveaways(survey: Survey) -> Iterator[Finding]:
    if survey.target is None or not len(survey.labelled):
        return
    targets, told = _targets(survey.labelled.label, survey.target), set[str]()
    for trait in traits_of(survey):
        if trait.subject not in told and (finding := _giveaway(trait, targets)):
            told |= {trait.subject, _EXPLAINS.get(trait.subject, "")}
            yield finding


def _targets(labels: pd.Series, target: Target) -> pd.DataFrame:
    """Sets of rows, under words that describe them: each class, or the high and the low numbers."""
    if target.classes:
        names = sorted(labels.value_counts().index[:_MOST_CLASSES], key=is_harmless)
        codes = pd.Index(names, dtype=object).get_indexer(labels)
        return pd.DataFrame(
            {f"are {quoted(name)}": codes == code for code, name in enumerate(names)}, labels.index
        )
    numbers = labels.astype(float)
    cuts = dict.fromkeys(numbers.quantile([0.5, 0.75, 0.25], interpolation="lower"))
    above = {f"have a label above {cut:g}": numbers > cut for cut in cuts}
    return pd.DataFrame(above | {f"have a label of {cut:g} or less": numbers <= cut for cut in cuts})


def _giveaway(trait: Trait, targets: pd.DataFrame) -> Finding | None:
    codes, values = pd.factorize(trait.values, sort=trait.ordered)
    if len(values) < 2:
        return None
    targets = targets.loc[trait.values.index]
    tries = max(targets.shape[1] - 1, 1)
    # Ordered values are also tried one by one, as when one class was cut to exactly three seconds.
    for search in (by_threshold, by_values) if trait.ordered else (by_values,):
        links = {
            words: link
            for words, target in targets.items()
            if 0 < target.sum() < len(target)
            and (link := search(codes, target.to_numpy(), least=trait.least, tries=tries))
        }
        if links:
            words = max(links, key=lambda one: round(links[one].strength, 2))
            return _finding(trait, links[words], targets[words], bounded=search is by_threshold)
    return None


def _finding(trait: Trait, link: Link, target: pd.Series, *, bounded: bool) -> Finding:
    telling = trait.values[link.rows]
    if not bounded:
        named = listed(map(trait.phrase, telling.value_counts(sort=True).loc[lambda n: n > 0].index), "or")
    elif telling.max() == trait.values.max():
        named = f"{trait.phrase(telling.min())} or more"
    else:
        named = f"{trait.phrase(telling.max())} or less"
    inside, outside = np.asarray(target[link.rows]), np.asarray(target[~link.rows])
    message = (
        f"{trait.subject} gives the label away: {inside.sum():,} of the {len(inside):,} rows "
        f"{trait.pattern.format(named)} {target.name}, "
        f"against {outside.sum():,} of the other {len(outside):,}."
    )
    return Finding(trait.severity, f"giveaway-{trait.kind}", message, trait.advice, no_remarks(telling))
