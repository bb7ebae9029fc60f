"""Every awkward table, through every command that reads a sheet, gives the clean one's result."""

import openpyxl
import pandas as pd
import pytest

import nadakata
from nadakata.core.errors import UsageError

QUIET = {"jobs": 1, "progress": False}
TINY = {"asr": "openai/whisper-tiny", "language": "en", **QUIET}
WORDS = 'format_version = 1\n[branches.words]\nfeatures = "bow-word-1"\nhead = "logistic"\n'
TEXTS = ["Kamu tidak bayar, ya? Rp1.500.000 sekarang!", "NA", "=1+1 café “besok” saja", '<b>null</b> & "nan"']
IDS = ["007", "008", "009", "010"]
# Four rows are too few to tune on, or to learn anything from.
MORE = pd.DataFrame(
    {
        "text": [f"{word} {number}" for number in range(6) for word in ("kamu bayar", "besok saja")],
        "label": ["toxic", "clean"] * 6,
        "speaker": [f"s{number // 2}" for number in range(12)],
    }
)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    (path := tmp_path_factory.mktemp("recipe") / "words.toml").write_text(WORDS)
    return path


@pytest.fixture(scope="module")
def model(recipe):
    return nadakata.train(MORE, recipe=recipe, folds=2, **QUIET)


def own(result, name):
    """The user's own column, however they spelt its header."""
    return next(cells.tolist() for header, cells in result.items() if header.lower() == name)


def score(sheet, out, recipe, model):
    result = nadakata.score(sheet, model=model, report=out / "review.html", **QUIET)
    assert (own(result, "id"), result["text"].tolist()) == (IDS, TEXTS)
    assert "<b>null" not in (out / "review.html").read_text(encoding="utf-8")
    return result[["predicted", "p_toxic", "error"]]


def train(sheet, out, recipe, model):
    trained = nadakata.train(sheet, out=out, recipe=recipe, folds=2, **QUIET)
    assert (trained.description.classes, own(trained.predictions, "id")) == (["clean", "toxic"], IDS)
    assert "<b>null" not in (out / "report.html").read_text(encoding="utf-8")
    assert ",'=1+1" in (out / "predictions.csv").read_text(encoding="utf-8")
    return trained.predictions[["text", "p_toxic", "fold", "error"]]


def transcribe(sheet, out, recipe, model):
    result = nadakata.transcribe(sheet, out=out / "said.xlsx", **TINY)
    assert own(result, "id") == IDS and "stillness" in result["text"][3] and "night" not in result["text"][1]
    cells = [cell for row in openpyxl.load_workbook(out / "said.xlsx").active for cell in row]
    assert not any(cell.data_type == "f" for cell in cells)
    return result[["text", "language", "error"]]


def features(sheet, out, recipe, model):
    result = nadakata.features(sheet, "psr", **QUIET)
    assert (own(result, "id"), own(result, "speaker")) == (IDS, ["01", "1", "02", "02"])
    assert result["pitch_mean_hz"].nunique() == 4
    return result.filter(like="pitch")


def rank(sheet, out, recipe, model):
    nadakata.rank(sheet, "psr", out=out, folds=2, trees=3, **QUIET)
    return pd.read_csv(out / "features.csv")


def compare(sheet, out, recipe, model):
    result = nadakata.compare([sheet, MORE], [recipe], folds=2, **QUIET)
    return result.results.drop(columns=result.results.filter(like="seconds").columns)


def tune(sheet, out, recipe, model):
    nadakata.tune([sheet, MORE], out=out, recipe=recipe, folds=2, trials=1, **QUIET)
    predictions = pd.read_csv(out / "model/predictions.csv")
    return pd.concat([pd.read_csv(out / "trials.csv")["value"], predictions[["text", "p_toxic"]]], axis=1)


def censor(sheet, out, recipe, model):
    cuts = nadakata.censor(sheet, out=out, list=["stillness"], **TINY)
    assert set(cuts["word"]) == {"stillness"} and len(list(out.rglob("clean.flac"))) == 1
    return cuts.drop(columns="file")


def check(sheet, out, recipe, model):
    return nadakata.check(sheet, **QUIET).findings[["severity", "kind", "count"]]


SLOW = [rank, compare, tune]


@pytest.mark.parametrize("command", [score, train, transcribe, features, censor, check, *SLOW])
def test_every_table_gives_the_clean_result(command, awkward, tmp_path, recipe, model):
    def run(sheet):
        (out := tmp_path / sheet.name).mkdir()
        return command(sheet, out, recipe, model)

    clean, refused = awkward / "tables/clean.csv", awkward / "tables/refuse-extra-comma.csv"
    expected, others = run(clean), sorted(set(clean.parent.iterdir()) - {clean, refused})
    assert len(expected) and len(others) >= 8
    # The slow commands share the sheets out.
    for sheet in others[SLOW.index(command) :: len(SLOW)] if command in SLOW else others:
        pd.testing.assert_frame_equal(run(sheet), expected, obj=sheet.name)
    with pytest.raises(UsageError, match="line 2"):
        run(refused)


@pytest.mark.parametrize("split", [False, True])
def test_a_folder_with_one_subfolder_a_class_needs_no_manifest(data, tmp_path, split):
    for label, letter in (("Angry", "W"), ("sad", "T")):
        for number, file in enumerate(sorted((data / "emodb/audio").glob(f"*{letter}?.flac"))[:6]):
            part = ("train" if number < 4 else "test") if split else ""
            (folder := tmp_path / "clips" / part / label).mkdir(parents=True, exist_ok=True)
            (folder / file.name).symlink_to(file)
    (recipe := tmp_path / "r.toml").write_text(WORDS.replace("bow-word-1", "psr"))
    clips, options = tmp_path / "clips", {"folds": 2, **QUIET}
    trained = nadakata.train(clips, recipe=recipe, **options)
    assert trained.description.classes == ["Angry", "sad"]
    assert trained.predictions["predicted"].notna().sum() == (4 if split else 12)
    assert len(nadakata.compare(clips, [recipe], **options).results)
    assert len(nadakata.rank(clips, "psr", trees=3, **options).features) == 4
    assert len(nadakata.tune(clips, out=tmp_path / "tuned", recipe=recipe, trials=1, **options).trials) == 1
