"""The commands' functions take audio in memory, and give what they give for its files."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.io import wavfile

import nadakata
from nadakata.core.errors import UsageError
from nadakata.core.options import SheetOptions
from nadakata.io.tables.manifest import read_inputs

RATE = 8000
RECIPE = 'format_version = 1\n[branches.sound]\nfeatures = ["spectral"]\nhead = "logistic"\n'


def tone(hertz, seconds=0.6):
    times = np.arange(int(RATE * seconds)) / RATE
    noise = np.random.default_rng(hertz).normal(0, 300, len(times))
    return (8000 * np.sin(2 * np.pi * hertz * times) * np.hanning(len(times)) + noise).astype(np.int16)


def wav_bytes(samples):
    wavfile.write(buffer := io.BytesIO(), RATE, samples)
    return buffer.getvalue()


def spectral(inputs, **keywords):
    return nadakata.features(inputs, "spectral", progress=False, **keywords)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("audio") / "tone.wav").write_bytes(wav_bytes(tone(300)))
    return path


@pytest.fixture(scope="module")
def expected(file):
    return spectral(file).drop(columns="file")


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, wav_bytes, lambda one: {"array": one / 2**15}]
)
def test_one_item_gives_the_row_of_its_file(form, expected):
    table = spectral(form(tone(300)), sample_rate=RATE)
    assert table.pop("file").tolist() == ["item 0"]
    assert_frame_equal(table, expected, check_exact=True)


def test_a_bad_item_fails_alone_in_a_list_and_is_refused_by_itself(file, expected):
    table = spectral([tone(300), file, None, b"RIFF", io.BytesIO(file.read_bytes())])
    assert table["file"].tolist() == ["item 0", str(file), "item 2", "item 3", "item 4"]
    assert table["error"].isna().tolist() == [False, True, False, False, True]
    assert table["error"][0].startswith("item 0: an array of samples needs its sample rate")
    assert (table.loc[[1, 4], expected.columns].to_numpy() == expected.to_numpy()).all()
    with pytest.raises(UsageError, match="sample_rate="):
        spectral(tone(300))


def test_a_dataframe_keeps_its_index_and_its_cells_and_is_written_with_names(file, expected, tmp_path):
    cells = [tone(300), file.read_bytes(), {"bytes": None, "path": str(file)}, np.zeros((9, 9)), tone(300)]
    frame = pd.DataFrame(
        {"audio": cells, "sampling_rate": [RATE, None, None, RATE, None]}, index=list("vwxyz")
    )
    frame["clean"] = [{"array": tone(200), "sampling_rate": RATE}] * 5
    frame["vector"] = [[1, 2]] * 5
    table = spectral(frame, sample_rate=16_000, out=tmp_path / "out.csv")
    assert table.index.tolist() == list("vwxyz") and frame["audio"]["v"] is cells[0]
    same = (table[expected.columns].to_numpy() == expected.to_numpy()).all(axis=1)
    assert same.tolist() == [True, True, True, False, False]
    assert table["error"].notna().tolist() == [False, False, False, True, False]
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["file"].tolist() == ["<audio 1>", "<audio 2>", str(file), "<audio 4>", "<audio 5>"]
    assert (written["clean"][0], written["vector"][0]) == ("<audio 1>", "[1, 2]")


def test_the_rows_of_one_long_array_share_one_copy_of_it():
    frame = pd.DataFrame({"call": [tone(300, 3)] * 3, "start": [0, 1, 2], "end": [1, 2, 3]})
    rows = read_inputs(frame, SheetOptions(file_column="call", sample_rate=RATE, sidecars=True)).rows
    assert [row.span.start for row in rows] == [0, 1, 2] and len({id(row.source) for row in rows}) == 1


def test_a_datasets_audio_serves_where_its_files_are_not_here(file, tmp_path):
    audio = [{"bytes": wav_bytes(tone(200)), "path": "a.wav"}]
    pd.DataFrame({"file": ["/elsewhere/a.wav"], "audio": audio}).to_parquet(sheet := tmp_path / "set.parquet")
    manifest = read_inputs(sheet, SheetOptions())
    assert manifest.rows[0].source.content == audio[0]["bytes"] and manifest.files == ["a.wav"]
    manifest = read_inputs(pd.DataFrame({"file": [file], "audio": audio}), SheetOptions())
    assert manifest.rows[0].source == file and manifest.table["audio"].tolist() == ["<audio 1>"]


def test_training_checking_and_reviewing_work_on_arrays_and_keep_copies_together(tmp_path):
    pitches = [*range(200, 320, 10), *range(900, 1020, 10), 200]
    frame = pd.DataFrame(
        {"audio": list(map(tone, pitches)), "label": ["low" if one < 500 else "high" for one in pitches]}
    )
    frame.at[24, "audio"] = wav_bytes(tone(200))
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    keywords = {"sample_rate": RATE, "progress": False}
    model = nadakata.train(frame, recipe=recipe, out=tmp_path / "model", folds=3, **keywords)
    predictions = pd.read_csv(tmp_path / "model" / "predictions.csv")
    assert predictions["audio"].tolist() == [f"<audio {row}>" for row in range(1, 26)]
    assert predictions["fold"][0] == predictions["fold"][24]
    assert "<audio 25>" in str(nadakata.check(frame, **keywords).rows.to_dict())
    table = model.score([tone(255), tone(955)], report=(page := tmp_path / "review.html"), **keywords)
    assert table["predicted"].tolist() == ["low", "high"]
    assert page.read_text().count("T2dnUw") >= 2  # "OggS" in base64
    assert json.dumps("item 1") in page.read_text()


def test_what_needs_a_file_says_so(tmp_path):
    content = wav_bytes(tone(300))
    for inputs in (content, pd.DataFrame({"audio": [content]})):
        with pytest.raises(UsageError, match="takes no audio in memory"):
            nadakata.censor(inputs, out=tmp_path / "out.wav")
    with pytest.raises(UsageError, match="item 0 is audio in memory"):
        nadakata.transcribe(content, out=tmp_path / "{name}.srt")
