"""Saved files keep opening. `v1/` was trained on the synthetic examples, and is never made again."""

from pathlib import Path

import numpy as np
import pandas as pd

import nadakata
from nadakata.recipes.recipe_files import read_recipe

V1 = Path(__file__).parent / "v1"


def test_a_version_1_model_opens_whole_and_scores_as_it_did(examples):
    model, saved = nadakata.load(V1), pd.read_csv(V1 / "scores.csv")
    assert model.description.recipe == read_recipe(V1 / "recipe.toml")[1]
    assert len(model.predictions) == model.metrics["data"]["used"] == 32
    scores = model.score(pd.DataFrame({"file": [examples / file for file in saved.file], "text": saved.text}))
    np.testing.assert_allclose(scores.filter(regex="p_"), saved.filter(regex="p_"), atol=1e-4)
