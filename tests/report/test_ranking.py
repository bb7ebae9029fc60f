"""The ranking report gives a feature one importance, and says what each other figure beside its name is."""

import numpy as np
import pandas as pd
import pytest

import nadakata


@pytest.fixture(scope="module")
def ranking():
    """`tone` and `twin` always make a group. Each `near` is so close to the limit that folds disagree."""
    random, rows = np.random.default_rng(0), 160
    causes = random.normal(size=(4, rows))
    columns = {"tone": causes[0], "twin": causes[0] + random.normal(0, 0.1, rows)}
    for number, cause in enumerate(causes[1:]):
        noise = random.normal(size=rows)
        noise -= np.polyval(np.polyfit(cause, noise, 1), cause)
        columns |= {
            f"cause {number}": cause,
            f"near {number}": 0.695 * cause / cause.std() + 0.719 * noise / noise.std(),
        }
    table = pd.DataFrame(columns).assign(
        text=[f"row {row}" for row in range(rows)],
        label=np.where(causes.sum(axis=0) > 0, "toxic", "clean"),
        speaker=np.arange(rows) // 16,
    )
    return nadakata.rank(table, columns=list(columns), trees=12, folds=2, shuffles=19, jobs=1)


def test_a_group_of_one_has_its_features_importance(ranking):
    features = ranking.features
    alone = features[~features.group.duplicated(keep=False)]
    assert len(alone) >= 2
    assert alone.group_importance.tolist() == pytest.approx(alone.importance.tolist())


def test_the_page_tells_a_groups_importance_from_its_members(ranking, browser):
    with browser.new_page(offline=True) as page:
        page.set_content(ranking.report.html)
        groups = page.locator("#groups tbody th").all_inner_texts()
        headers = page.locator("#features thead th").all_inner_texts()
        cells = page.locator("#features tbody tr:has(th:has-text('tone')) > *").all_inner_texts()
        explanation = page.inner_text("#features p")
    assert any("tone" in name and name.endswith("(group of 2)") for name in groups)
    shown = {header.split("\n")[0]: cell.split("\n")[0] for header, cell in zip(headers, cells, strict=True)}
    tone = ranking.features.set_index("feature").loc["tone"]
    assert float(shown["Importance alone"]) == pytest.approx(100 * tone.importance, abs=0.06)
    assert float(shown["With its group"]) == pytest.approx(100 * tone.group_importance, abs=0.06)
    assert "two importances" in explanation
