"""What cuts the rows of a comparison into the splits of a scheme."""

from dataclasses import dataclass

import numpy as np

from nadakata.evaluation.groups import speaker_groups
from nadakata.evaluation.schemes import Cutter
from nadakata.io.tables.dates import time_ranks
from nadakata.training.corpus import Corpus


@dataclass(frozen=True, eq=False)
class Cutters:
    """Makes cutters for some of the corpus's rows. `times` ranks all of those."""

    corpus: Corpus
    times: np.ndarray | None
    folds: int
    seed: int

    @classmethod
    def of(cls, corpus: Corpus, *, by_time: bool, folds: int, seed: int) -> "Cutters":
        header, times = corpus.manifest.column("time"), None
        if by_time and header is not None:
            times = time_ranks(corpus.manifest.table[header].iloc[corpus.labelled].tolist(), header)
        return cls(corpus, times, folds, seed)

    def cutter(self, places: np.ndarray, groups: np.ndarray) -> Cutter:
        rows, target = [self.corpus.rows[place] for place in places], self.corpus.target
        return Cutter(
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

    def of_manifest(self) -> Cutter:
        """From what is known before any audio is read."""
        places = np.flatnonzero([not row.error for row in self.corpus.rows])
        return self.cutter(places, speaker_groups([self.corpus.rows[place] for place in places]))
