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
    """The schemes that were named must be run. With `all`, so are the others that the rows allow."""

    named: tuple[str, ...]
    all: bool

    @classmethod
    def read(cls, validation: str | Sequence[str] | None) -> "SchemeChoice":
        given = [validation] if isinstance(validation, str) else validation or ()
        words = [word.strip() for text in given for word in text.split(",") if word.strip()]
        named = [scheme_name(word) for word in words if word.lower() != "all"]
        return cls(tuple(dict.fromkeys(named)), len(named) < len(words))

    @property
    def by_time(self) -> bool:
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
    """Makes cutters for some of the corpus's rows. `times` ranks all of those."""

    corpus: Corpus
    times: np.ndarray | None
    folds: int
    seed: int

    @classmethod
    def of(cls, corpus: Corpus, *, by_time: bool, folds: int, seed: int) -> "SplitterFactory":
        header, times = corpus.manifest.column("time"), None
        if by_time and header is not None:
            times = time_ranks(corpus.manifest.table[header].iloc[corpus.labelled].tolist(), header)
        return cls(corpus, times, folds, seed)

    def splitter(self, places: np.ndarray, groups: np.ndarray) -> Splitter:
        rows, target = [self.corpus.rows[place] for place in places], self.corpus.target
        return Splitter(
            targets=target.encode(rows),
            groups=groups,
            classes=target.classes,
            named=np.array([row.speaker is not None for row in rows]),
            reserved=np.array([row.split == "test" for row in rows]),
            spent=np.zeros(len(rows), dtype=bool),
            times=None if self.times is None else self.times[places],
            folds=self.folds,
            seed=self.seed,
        )

    def of_manifest(self) -> Splitter:
        """From what is known before any audio is read."""
        places = np.flatnonzero([not row.error for row in self.corpus.rows])
        return self.splitter(places, speaker_groups([self.corpus.rows[place] for place in places]))
