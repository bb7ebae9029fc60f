"""What extraction finds out about one row."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nadakata.core.row import Span
from nadakata.core.transcript import Transcript


@dataclass(frozen=True, eq=False)
class ClipFeatures:
    """A row's results, none of which depends on any other row.

    `features` maps an extractor's name to its array; it is empty when the row has no audio, and
    NaN marks a measure that could not be taken. `fingerprint` is equal for rows whose decoded audio
    is identical. A row with an `error` has nothing else.

    A long row that was cut up has its features in `stretches`, each of which knows its `span`. `evidence`
    holds, for a feature that is a starter's score, what made it up.
    """

    transcript: Transcript | None = None
    features: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    fingerprint: str | None = None
    duration: float = 0.0
    warnings: tuple[str, ...] = ()
    error: str | None = None
    span: Span | None = None
    stretches: tuple["ClipFeatures", ...] = ()
    evidence: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
