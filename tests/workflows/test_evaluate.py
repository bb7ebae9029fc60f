"""`evaluate`: a finished model on labelled rows."""

import json
import shutil
import subprocess
import sys

import jiwer
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import nadakata
from nadakata.cli.evaluation import suggest_evaluating
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.evaluating.thresholds import ThresholdRows
from nadakata.evaluating.word_errors import count_errors
from nadakata.recipes.tuned_on import TunedOn
from nadakata.starters.starter import KINDS
from nadakata.starters.trained import rows_file
from tests.conftest import ROOT

TINY = {"asr": "openai/whisper-tiny", "jobs": 1}
NEUTRAL = "table river window garden letter morning yellow pocket station winter market bridge paper".split()  # noqa: SIM905


def made_up(seed, rows=120, names="spk"):
    """A quarter are rude, and the telling word is often missing or misleads."""
    random = np.random.default_rng(seed)
    rude = np.arange(rows) % 4 == 0
    cues = np.where(random.random(rows) < np.where(rude, 0.8, 0.15), "idiot", "please")
    texts = [" ".join([*random.choice(NEUTRAL, 9), cue]) for cue in cues]
    speakers = [f"{names}{row // 8}" for row in range(rows)]
    labels = np.where(rude, "rude", "clean")
    return pd.DataFrame({"text": texts, "label": labels, "speaker": speakers, "language": "en"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate") / "rudeness"
    nadakata.train(made_up(0), out=folder, folds=2, jobs=1)
    return folder


@pytest.fixture
def new():
    return made_up(1, names="other")


def test_the_figures_are_those_of_the_verdicts_that_score_gives(folder, new):
    evaluation, scores = nadakata.evaluate(new, model=folder), nadakata.score(new, model=folder)
    figures, flagged, rude = (
        evaluation.metrics["systems"]["fusion"],
        scores.predicted == "rude",
        new.label == "rude",
    )
    assert (flagged & (scores.p_rude < 0.5)).any()  # The verdicts are balanced, and not the likeliest class.
    assert evaluation.predictions.predicted.tolist() == scores.predicted.tolist()
    assert figures["uar"]["value"] == pytest.approx(balanced_accuracy_score(new.label, scores.predicted))
    assert figures["auc"]["value"] == pytest.approx(roc_auc_score(rude, scores.p_rude))
    assert evaluation.metrics["flagging"]["false_alarms"]["value"] == pytest.approx(flagged[~rude].mean())
    assert evaluation.predictions.correct.mean() == pytest.approx(figures["accuracy"]["value"])
    assert evaluation.metrics["intervals"]["groups"] == new.speaker.nunique()
    assert evaluation.predictions.trained_on.isna().all()


def test_it_repeats_the_test_of_a_split_column(new):
    rows = pd.concat([made_up(0).assign(split="train"), new.assign(split="test")], ignore_index=True)
    model = nadakata.train(rows, jobs=1)
    metrics = nadakata.evaluate(new, model=model).metrics
    for name in ("uar", "macro_f1", "auc", "calibration_error"):
        assert metrics["systems"]["fusion"][name] == pytest.approx(model.metrics["systems"]["fusion"][name])
    assert metrics["trained_on"]["rows"] == 0


@pytest.mark.parametrize(("aim", "wanted"), [("false_alarms", 0.1), ("recall", 0.9)])
def test_the_suggested_threshold_gives_the_rates_that_it_claims(folder, new, aim, wanted):
    decision = nadakata.evaluate(new, model=folder, **{aim: wanted}).metrics["decision"]
    again = nadakata.evaluate(new, model=folder, threshold=str(decision["threshold"])).metrics["flagging"]
    assert {name: figure["value"] for name, figure in again.items()} == pytest.approx(
        decision["on_these_rows"]
    )
    assert again[aim]["value"] >= wanted if aim == "recall" else 0.05 < again[aim]["value"] <= wanted


def test_held_out_rates_show_a_threshold_that_fits_only_the_rows_that_chose_it():
    odds, groups = np.concatenate([np.linspace(-3, 0, 90), np.linspace(5, 6, 10)]), np.arange(100) // 10
    chosen = ThresholdRows(odds, np.zeros(100, bool), groups).choose("false_alarms", 0.01, seed=0)
    assert chosen["on_these_rows"] == {"false_alarms": 0.01, "recall": None}
    assert chosen["false_alarms"] == 0.1


def test_tied_scores_do_not_pass_the_threshold():
    rows = ThresholdRows(np.array([-2.0] * 40 + [3.0] * 5), np.arange(45) >= 40, np.arange(45))
    assert rows.choose("false_alarms", 0.05, seed=0)["on_these_rows"] == {"false_alarms": 0, "recall": 1}


def test_trained_rows_and_speakers_are_named(folder, new, tmp_path):
    rows = new.copy()
    rows.loc[2, "text"] = made_up(0).text[5].upper() + "!"
    rows.loc[8:15, "speaker"] = "SPK_03"
    evaluation = nadakata.evaluate(rows, model=folder)
    marks, seen = evaluation.predictions.trained_on.dropna().to_dict(), evaluation.metrics["trained_on"]
    assert marks == {2: "row"} | dict.fromkeys(range(8, 16), "speaker")
    assert (seen["first_rows"][0]["row"], seen["speakers"], seen["others"]["rows"]) == (3, ["SPK_03"], 111)
    assert "flatter" in evaluation.finding
    assert "spk3" not in (folder / "training_rows.json").read_text()

    shutil.copytree(folder, earlier := tmp_path / "earlier")
    stored = json.loads((earlier / "training_rows.json").read_text())
    (earlier / "training_rows.json").write_text(json.dumps(stored | {"weights_sha256": "0"}))
    evaluation = nadakata.evaluate(rows, model=earlier)
    assert evaluation.metrics["trained_on"]["known_from"] == "predictions"
    assert evaluation.predictions.trained_on.dropna().to_dict() == marks

    (earlier / "predictions.csv").unlink()
    assert "no record of its training rows" in nadakata.evaluate(rows, model=earlier)._repr_html_()


def test_labels_that_are_not_classes_are_listed_and_can_be_mapped(folder, new):
    expected = nadakata.evaluate(new, model=folder).metrics["systems"]
    for yes, no in [(1, 0), (True, False), ("Ya", "tidak"), ("RUDE", "Clean")]:
        rows = new.assign(label=new.label.map({"rude": yes, "clean": no}))
        assert nadakata.evaluate(rows, model=folder).metrics["systems"] == expected
    rows = new.assign(label=new.label.map({"rude": "kasar", "clean": "sopan"}))
    with pytest.raises(nadakata.UsageError, match=r"'sopan' \(90 rows\), 'kasar' \(30 rows\).*--label-map"):
        nadakata.evaluate(rows, model=folder)
    for label_map in ({"Kasar": "rude", "*": "clean"}, "kasar=rude,sopan=clean", ["kasar=1", "sopan=no"]):
        assert nadakata.evaluate(rows, model=folder, label_map=label_map).metrics["systems"] == expected
    with pytest.raises(nadakata.UsageError, match="Did you mean 'rude'"):
        nadakata.evaluate(rows, model=folder, label_map="kasar=rdue")
    with pytest.raises(nadakata.UsageError, match=r"'ksar', which no row has, so \* would take 'kasar'"):
        nadakata.evaluate(rows, model=folder, label_map=["ksar=rude", "*=clean"])
    only = nadakata.evaluate(rows, model=folder, label_map=["kasar=rude", "sopan="])
    assert (only.metrics["data"]["used"], only.metrics["data"]["left_out"]) == (30, 90)
    assert only.metrics["decision"] is None
    assert "no scored row has another label" in only._repr_html_()


def test_a_model_of_numbers(new):
    def numbered(rows):
        return rows.assign(label=rows.text.str.count("idiot") * 2.5 + rows.text.str.count("river") / 4)

    model, rows = nadakata.train(numbered(made_up(0)), folds=2, jobs=1), numbered(new)
    evaluation = nadakata.evaluate(rows, model=model)
    rmse = np.sqrt(((model.score(rows).predicted - rows.label) ** 2).mean())
    assert evaluation.metrics["systems"]["fusion"]["rmse"]["value"] == pytest.approx(rmse)
    assert "typically off by" in evaluation._repr_html_()
    with pytest.raises(nadakata.UsageError, match="not numbers: 'clean'"):
        nadakata.evaluate(new, model=model)


def test_the_command_counts_every_row_and_keeps_to_the_rules_on_overwriting(folder, new, tmp_path):
    odd = pd.DataFrame(
        {
            "text": ["Das ist heute wirklich ein sehr schöner Tag für uns alle", None, "please"],
            "file": [None, "missing.wav", None],
            "label": ["rude", "rude", None],
            "language": ["de", "en", "en"],
        }
    )
    pd.concat([new, odd]).to_csv(sheet := tmp_path / "rows.csv", index=False)
    command = [
        sys.executable,
        "-m",
        "nadakata",
        "evaluate",
        sheet,
        "--model",
        folder,
        "--out",
        out := tmp_path / "out",
    ]
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8")
    assert done.returncode == 1, done.stderr
    assert "On 120 of 122 rows" in done.stdout
    assert "2 labelled 'rude' would go unflagged" in done.stdout
    data = json.loads((out / "metrics.json").read_text())["data"]
    assert [data[key] for key in ("rows", "used", "unlabelled", "failed", "not_covered")] == [
        123,
        120,
        1,
        1,
        1,
    ]
    assert pd.read_csv(out / "predictions.csv").correct.isna().sum() == 2

    assert "none of the rows" in nadakata.evaluate(odd, model=folder, out=out).finding
    with pytest.raises(nadakata.UsageError, match="is an input"):
        nadakata.evaluate(new, model=folder, out=folder, overwrite=True)
    with pytest.raises(nadakata.UsageError, match="result of `evaluate`"):
        nadakata.train(new, out=out)
    (out / "predictions.csv").write_text("mine")
    with pytest.raises(nadakata.UsageError, match="was edited"):
        nadakata.evaluate(new, model=folder, out=out)
    assert (out / "predictions.csv").read_text() == "mine"


def test_scoring_with_a_starter_leads_to_the_command(folder, capsys):
    suggest_evaluating([str(folder)])
    assert capsys.readouterr().err == ""
    suggest_evaluating([str(folder), "scam-id"])
    assert "nadakata evaluate LABELLED.csv --model scam-id" in capsys.readouterr().err


def test_a_starters_record_holds_its_training_lines():
    lines = pd.read_csv(min((ROOT / "starters/lines").glob("en*.csv"))).query("labels == 'clean'").text
    rows = [Row(text=max(lines[:20], key=len)), Row(text="The yellow station is past the winter market.")]
    for name in KINDS:
        record = TunedOn.model_validate_json(rows_file(name).read_bytes())
        assert record.matches(rows, [ClipFeatures()] * 2)[0].tolist() == [True, False]


def test_a_released_model_knows_its_rows_by_its_predictions():
    model = nadakata.load(ROOT / "tests/formats/v1")
    rows = pd.read_csv(ROOT / "examples/manifest.csv").dropna().head(2)
    rows["file"] = [ROOT / "examples" / file for file in rows.file]
    assert nadakata.evaluate(rows, model=model, wer=False, jobs=1).predictions.trained_on.eq("row").all()


def test_recordings_are_known_in_another_codec_and_their_words_are_checked(
    data, tmp_path, write_wav, decoded
):
    timit = pd.read_csv(data / "timit/manifest.csv").query("duration < 3").drop_duplicates("text").head(12)
    timit = timit[["file", "text"]].assign(
        file=[data / "timit" / one for one in timit.file], label=["clean", "rude"] * 6
    )
    (recipe := tmp_path / "words.toml").write_text(
        'format_version = 1\n[branches.words]\nfeatures = "tfidf-word-1"\nhead = "logistic"'
    )
    model = nadakata.train(timit[:8], recipe=recipe, folds=2, language="en", **TINY)
    for place, row in enumerate(timit[7:].itertuples()):
        (tmp_path / "calls" / row.label).mkdir(parents=True, exist_ok=True)
        file = write_wav(tmp_path / "calls" / row.label / f"{place}.wav", decoded(row.file).samples / 2)
        file.with_suffix(".txt").write_text(row.text)
    given, again = (
        nadakata.evaluate(
            tmp_path / "calls", model=model, sidecars=True, retranscribe=choice, language="en", **TINY
        )
        for choice in (False, True)
    )
    table = given.predictions
    rate = jiwer.wer(
        *(
            [" ".join(jiwer.RemovePunctuation()(one.lower()).split()) for one in table[name]]
            for name in ("text", "recognised")
        )
    )
    assert given.metrics["wer"]["value"] == pytest.approx(rate, abs=0.05)
    assert given.metrics["wer"] == again.metrics["wer"]
    assert again.predictions.text.tolist() == table.recognised.tolist()
    assert any("--retranscribe" in note for note in given.metrics["notes"])
    unnamed = nadakata.evaluate(tmp_path / "calls", model=model, language="en", **TINY).predictions
    assert [str(file)[-5:] for file in unnamed.file[unnamed.trained_on == "row"]] == ["0.wav"]


@pytest.mark.parametrize(
    ("reference", "recognised", "language", "errors"),
    [
        ("bayar lima puluh ribu rupiah besok", "Bayar Rp 50.000 besok.", "id", (6, 0, 0, 0)),
        ("I do not owe twenty five dollars", "I don't owe $25!", None, (7, 0, 0, 0)),
        ("pay the bill now", "pay a bill", "en", (4, 1, 1, 0)),
        ("hello", "", "en", (1, 0, 1, 0)),
        ("今天天气好", "今天天气很好。", "zh", (5, 0, 0, 1)),
    ],
)
def test_only_what_sounds_different_is_an_error(reference, recognised, language, errors):
    assert count_errors(reference, recognised, language) == errors
