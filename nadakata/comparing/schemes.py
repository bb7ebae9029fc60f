"""Which validation schemes a comparison runs, and the splitters that cut its rows for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nadakata.core.errors import UsageError
from nadakata.evaluation.groups import speaker_groups
from nadakata.evaluation.schemes import (
    BY_SPEAKER,
    BY_TIME,
    HOLD_OUT,
    K_FOLD,
    SCHEMES,
    STRATIFIED,
    Scheme,
    Splitter,
    scheme_name,
)
from nadakata.io.tables.dates import time_ranks
from nadakata.training.corpus import Corpus

_MOST_SPEAKERS_UNASKED = 30


@dataclass(frozen=True)
class SchemeChoice:
    """The value of `--validation`: the `named` schemes and, with `all`, any other that the rows allow."""

    named: tuple[str, ...]
    all: bool

    @classmethod
    def read(cls, validation: str | Sequence[str] | None) -> "SchemeChoice":
        """The choice that a name, a list of names or names between commas make."""
        given = [validation] if isinstance(validation, str) else validation or ()
        words = [word.strip() for text in given for word in text.split(",") if word.strip()]
        named = [scheme_name(word) for word in words if word.lower() != "all"]
        return cls(tuple(dict.fromkeys(named)), len(named) < len(words))

    @property
    def by_time(self) -> bool:
        """Whether time-ordered validation may be run."""
        return self.all or BY_TIME in self.named

    def cut(self, splitter: Splitter) -> tuple[list[Scheme], list[str]]:
        """The schemes and notes on them. The first leads the report; unless named, it is that of `train`."""
        usual = HOLD_OUT if splitter.reserved.any() else STRATIFIED if splitter.classes else K_FOLD
        schemes, notes = {name: splitter.cut(name) for name in self.named or [usual]}, []
        for name in [name for name in SCHEMES if self.all and name not in schemes]:
            if (
                name == BY_SPEAKER
                and (count := len(set(splitter.groups[splitter.named]))) > _MOST_SPEAKERS_UNASKED
            ):
                notes.append(
                    f"With {count:,} speakers {name} validation is slow, so it runs only when named."
                )
                continue
            try:
                schemes[name] = splitter.cut(name)
            except UsageError as error:
                notes.append(f"{name.capitalize()} validation was left out. {error}")
        if splitter.reserved.any() and schemes.keys() - {HOLD_OUT}:
            notes.append(
                "The test rows of the split column serve hold-out validation alone. The other schemes cut "
                "the training rows."
            )
        return list(schemes.values()), notes + [note for scheme in schemes.values() for note in scheme.notes]


@dataclass(frozen=True, eq=False)
class SplitterFactory:
    """Makes a splitter for any of the corpus's rows. `times` ranks all of those."""

    corpus: Corpus
    times: np.ndarray | None
    folds: int
    seed: int

    @classmethod
    def of(cls, corpus: Corpus, *, by_time: bool, folds: int, seed: int) -> "SplitterFactory":
        """The factory for `corpus`. Its time column is read only if `by_time`."""
        header, times = corpus.manifest.column("time"), None
        if by_time and header is not None:
            times = time_ranks(corpus.manifest.table[header].iloc[corpus.labelled].tolist(), header)
        return cls(corpus, times, folds, seed)

    def splitter(self, indices: np.ndarray, groups: np.ndarray) -> Splitter:
        """The splitter of the corpus's rows at `indices`, whose groups are `groups`."""
        rows, target = [self.corpus.rows[index] for index in indices], self.corpus.target
        return Splitter(
            targets=target.encode(rows),
            groups=groups,
            classes=target.classes,
            named=np.array([row.speaker is not None for row in rows]),
            reserved=np.array([row.split == "test" for row in rows]),
            spent=np.zeros(len(rows), dtype=bool),
            times=None if self.times is None else self.times[indices],
            folds=self.folds,
            seed=self.seed,
        )

    def of_manifest(self) -> Splitter:
        """The splitter of all rows, from what is known before any audio is read."""
        indices = np.flatnonzero([not row.error for row in self.corpus.rows])
        return self.splitter(indices, speaker_groups([self.corpus.rows[index] for index in indices]))
