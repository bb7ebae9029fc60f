"""Score recordings or texts with a trained model."""

from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.io.manifest import Inputs
from nadakata.workflows.model import Model, load


def score(
    inputs: Inputs,
    *,
    model: Model | str | Path | None = None,
    out: str | Path | None = None,
    positive: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`Model.score`, with a model or the folder of one."""
    if model is None:
        raise UsageError(
            "Scoring needs a model. Train one with `nadakata train MANIFEST --out DIR`, then add --model DIR."
        )
    trained = model if isinstance(model, Model) else load(model)
    return trained.score(inputs, out=out, positive=positive, **options)
