"""N-gram features as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nadakata.text.counts import Counts
from nadakata.text.ngram_coder import NgramCoder, Text


class NgramFeatures(NgramCoder, TransformerMixin, BaseEstimator):
    """Transcripts or strings in, a sparse float32 matrix out. The settings are those of `NgramCoder`.

    `fit` and `transform` also take the result of `count`, which makes folds cheap::

        counts = features.count(texts)
        train_matrix = features.fit_transform(counts[train])
        test_matrix = features.transform(counts[test])
    """

    def transform(self, X: Iterable[Text] | Counts) -> sparse.csr_matrix:
        """The sparse matrix of shape (rows, terms)."""
        check_is_fitted(self)
        return super().transform(X)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The n-gram of each column."""
        check_is_fitted(self)
        return self.terms_.copy()

    def sources(self, text: Text) -> dict[int, list[str]]:
        """For each column present in this row, the words or phrases, as written, that produced it."""
        check_is_fitted(self)
        found: dict[int, list[str]] = {}
        for word, columns in self.columns_by_word(text).items():
            for column in columns:
                found.setdefault(column, []).append(word)
        return found

    def state(self) -> dict[str, Any]:
        """What `fit` learnt."""
        check_is_fitted(self)
        return super().state()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
