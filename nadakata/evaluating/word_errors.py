"""The word error rate of speech recognition, against a sheet's own transcripts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from nadakata.evaluation.intervals import Bootstrap, one_sided, ratio
from nadakata.evaluation.similar_texts import wording
from nadakata.text.language_id.for_tokens import language_of_words
from nadakata.text.tokens import Preparation, tokenize

# Only what does not change the sound: "Rp 50.000" is "lima puluh ribu rupiah", but slang stays slang.
_AS_SPOKEN = Preparation(unstretch=False, slang=False, stop_words=False, stem=False)


class WordErrors(NamedTuple):
    """How many `words` a transcript has, and the fewest edits that make the recognised text of it."""

    words: int
    substitutions: int
    deletions: int
    insertions: int

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions


def count_errors(reference: str, recognised: str, language: str | None) -> WordErrors:
    """The errors in one text. Case, punctuation, contractions and how numbers are written do not count."""
    language = language or language_of_words(wording(reference).split())
    wanted, found = _words(reference, language), _words(recognised, language)
    edits = Counter(edit.tag for edit in Levenshtein.editops(wanted, found))
    return WordErrors(len(wanted), edits["replace"], edits["delete"], edits["insert"])


def _words(text: str, language: str | None) -> list[str]:
    return wording(" ".join(token.form for token in tokenize(text, language, _AS_SPOKEN))).split()


def word_error_rate(errors: Sequence[WordErrors], groups: np.ndarray, seed: int) -> dict[str, Any]:
    """All the rows' errors over all their words, as a figure with its interval and the counts behind it."""
    counts, every = np.array(errors, dtype=float), np.ones(len(errors), bool)
    bootstrap = Bootstrap(groups, seed)
    rate = ratio(bootstrap.sums(every, counts[:, 1:].sum(axis=1)), bootstrap.sums(every, counts[:, 0]))[:, 0]
    figure = one_sided(rate, bootstrap.sample_size(every, counts[:, 0]))
    if not figure["value"]:  # Resamples of no error say nothing of how many there might be.
        figure |= {"low": None, "high": None}
    totals = dict(zip(WordErrors._fields, counts.sum(axis=0).astype(int).tolist(), strict=True))
    return {**figure, "rows": len(errors), **totals}
