"""Saved files keep opening. The models here learnt from the synthetic examples, and are never made again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.recipes.definition.files import read_recipe


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_saved_model_opens_whole_and_scores_as_it_did(examples, version):
    folder = Path(__file__).parent / version
    model, saved = nadakata.load(folder), pd.read_csv(folder / "scores.csv")
    assert model.description.recipe == read_recipe(folder / "recipe.toml")[1]
    assert len(model.predictions) == model.metrics["data"]["used"] == 32
    scores = model.score(pd.DataFrame({"file": [examples / file for file in saved.file], "text": saved.text}))
    np.testing.assert_allclose(scores.filter(regex="p_"), saved.filter(regex="p_"), atol=1e-4)
