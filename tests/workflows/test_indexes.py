"""A result lines up with the DataFrame that it came from, whatever that one's index."""

import numpy as np
import pandas as pd
import pytest

import nadakata

SCAM, HARMLESS = "Sebutkan kode OTP Anda sekarang juga", "Terima kasih, sampai jumpa besok pagi"
INDEXES = {
    "named": lambda rows: rows.set_index("call"),
    "several levels": lambda rows: rows.set_index(["team", "call"]),
    "repeated": lambda rows: rows.set_index("team"),
    "also a column": lambda rows: rows.set_index("call", drop=False),
    "half named": lambda rows: rows.set_index("call", append=True),
    "filtered": lambda rows: rows.iloc[::-1].iloc[1:],
    "filtered and named": lambda rows: rows.rename_axis("row").iloc[::-1].iloc[1:],
    "the texts": lambda rows: rows.set_index("text"),
    "one of our names": lambda rows: rows.set_index("call").rename_axis("error"),
}


@pytest.fixture(params=INDEXES)
def frame(request):
    texts = [f"{text} {number}" for number in range(6) for text in (SCAM, HARMLESS)]
    rows = {"call": np.roll(range(12), 1), "team": list("abc") * 4, "text": texts}
    return INDEXES[request.param](pd.DataFrame(rows | {"label": ["scam", "clean"] * 6}))


def test_scores_land_on_their_own_rows(frame, monkeypatch):
    monkeypatch.setattr("nadakata.workflows.jobs.rows_per_batch", lambda _: 5)
    scores = nadakata.score(frame, model="scam-id")
    pd.testing.assert_index_equal(scores.index, frame.index)
    assert frame.assign(ours=scores.predicted).eval("ours == label").all() and scores["error"].isna().all()
    parts = list(nadakata.score(frame, model="scam-id", stream=True))
    assert len(parts) == 3
    pd.testing.assert_frame_equal(pd.concat(parts), scores)


def test_other_tables_keep_the_index_too(frame):
    tables = [nadakata.features(frame, "bow-word-1"), nadakata.transcribe(frame)]
    for table in [*tables, nadakata.train(frame, folds=2).predictions]:
        pd.testing.assert_index_equal(table.index, frame.index)
        assert table.label.tolist() == frame.label.tolist()


@pytest.mark.parametrize("frame", ["several levels"], indirect=True)
def test_a_file_has_a_named_index_as_columns(frame, tmp_path):
    scores = nadakata.score(frame, model="scam-id", out=tmp_path / "whole.csv", by="team")
    nadakata.score(frame, model="scam-id", out=tmp_path / "parts.csv", stream=True)
    nadakata.train(frame, folds=2, out=tmp_path / "model")
    for name in ("whole.csv", "parts.csv", "model/predictions.csv"):
        assert pd.read_csv(tmp_path / name, index_col=[0, 1]).index.equals(frame.index)
    assert scores.groupby("team").size().tolist() == [4, 4, 4] and len(scores.attrs["by"]) == 3


def test_a_transformer_keeps_the_index(frame, examples):
    files = pd.DataFrame({"file": [examples / "new" / "new-1.opus"] * 2}, index=frame.index[:2])
    measured = nadakata.AudioFeatures("pisr").set_output(transform="pandas").fit_transform(files)
    pd.testing.assert_index_equal(measured.index, files.index)


def test_a_column_of_recordings_keeps_its_index(examples):
    files = pd.Series(sorted((examples / "new").iterdir())[:2], index=[7, 3])
    assert nadakata.features(files, "pisr").file.to_dict() == files.map(str).to_dict()
