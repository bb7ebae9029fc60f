import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.errors import UsageError
from nadakata.evaluation.breakdown import Breakdown
from nadakata.report.training import training_page

FLIPPED = [7, 50, 121]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "words.toml"
    path.write_text('format_version = 1\n[branches.words]\nfeatures = "tfidf-word-1"\nhead = "logistic"')
    return path


def messages(labels):
    """The words tell the label, except on the noisy line and in the flipped rows. Row 0 has no label."""
    random, rows = np.random.default_rng(0), np.arange(240)
    truth, noisy = random.integers(2, size=240), rows >= 180
    told = np.where(noisy, "vague", np.array(["good", "evil"])[truth])
    truth[FLIPPED] ^= 1
    return pd.DataFrame(
        {
            "text": [f"{word} {''.join(random.choice(list('bcdfghk'), 7))}" for word in told],
            "label": [None, *np.array(labels)[truth[1:]].tolist()],
            "speaker": rows % 10,
            "Line": np.where(noisy, "noisy", np.where(rows % 2, "Clear ", "clear")),
            "team": np.where(rows % 10 < 2, "small", "large"),
            "age": rows % 60 + 18,
            "id": rows,
            "language": "de",
        }
    )


@pytest.mark.parametrize(("labels", "key"), [(("clean", "toxic"), "uar"), ((0.5, 9.5), "rmse")])
def test_flipped_labels_and_the_badly_served_group_are_found(words, labels, key):
    by = ["line", "team", "age", "id", "language", "speaker"]
    model = nadakata.train(messages(labels), recipe=words, by=by, folds=3, jobs=1)
    metrics, page = model.metrics, training_page(model.metrics).html
    assert sorted(row["row"] - 1 for row in metrics["suspects"]["rows"][:3]) == FLIPPED
    columns = metrics["by_column"]
    clear, noisy = columns["Line"]["values"]
    assert (clear["value"], clear["rows"], noisy["rows"]) == ("clear", 179, 60)
    low, high = (noisy, clear) if key == "uar" else (clear, noisy)
    assert low[key]["high"] < high[key]["low"]
    assert [(team["groups"], team[key]["low"] is None) for team in columns["team"]["values"]] == [
        (8, False),
        (2, True),
    ]
    assert "fewer than 5 speakers have no interval" in page
    assert [band["value"] for band in columns["age"]["values"]][::4] == ["18 to 30", "67 to 77"]
    assert [name for name, table in columns.items() if "left_out" in table] == ["id", "language"]
    assert metrics["by_speaker"]["count"] == 10 and "speaker" not in columns
    if key == "uar":
        harmless = model.predictions.query("Line == 'noisy' and label == 'clean'")
        assert noisy["false_alarms"]["value"] == pytest.approx((harmless["predicted"] == "toxic").mean())


def test_an_unknown_column_is_named(words):
    with pytest.raises(UsageError, match="Did you mean 'team'"):
        nadakata.train(messages(("a", "b")), recipe=words, by="tean")


def test_of_thousands_of_speakers_the_clearly_worst_are_kept():
    random = np.random.default_rng(0)
    speakers = np.r_[np.arange(6000) % 3000, [7] * 30]
    targets = random.integers(2, size=len(speakers))
    wrong = random.random(len(speakers)) < np.where(speakers == 7, 0.8, 0.1)
    breakdown = Breakdown(targets, np.eye(2)[targets ^ wrong], speakers, classes="ab", positive=1, seed=0)
    table = breakdown.by_speaker(list(map(str, speakers)))
    assert (table["count"], len(table["values"]), table["values"][0]["value"]) == (3000, 30, "7")
    assert table["others"]["rows"] + sum(one["rows"] for one in table["values"]) == len(speakers)
