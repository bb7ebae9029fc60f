"""What a model remembers of its training."""

import json
import shutil

import pandas as pd
import pytest

import nadakata
from nadakata.starters import routing
from nadakata.starters import starter as part
from tests.limits.models import TEXTS
from tests.pretrained.test_text_classifier import save

PLUS = 'format_version = 1\n[branches.words]\nfeatures = "toxic"\nhead = "logistic"\n'


@pytest.fixture(scope="module")
def own_headers(examples, tmp_path_factory):
    """A sheet, and a model of words alone that was trained on it."""
    folder = tmp_path_factory.mktemp("headers")
    files = [str(file) for file in sorted((examples / "audio").iterdir())[: len(TEXTS)]]
    sheet = TEXTS.rename(columns={"text": "Ucapan"}).assign(Rekaman=files)
    (folder / "words.toml").write_text(PLUS.replace("toxic", "tfidf-word-1"))
    named = {"text_column": "ucapan", "file_column": "Rekaman"}
    nadakata.train(sheet, recipe=folder / "words.toml", out=folder / "model", folds=2, **named)
    return sheet, nadakata.load(folder / "model")


def test_a_like_sheet_is_scored_by_the_columns_of_training(own_headers):
    sheet, model = own_headers
    assert model.columns == {"file": "Rekaman", "text": "ucapan"}
    for like in (sheet, sheet.rename(columns={"Rekaman": "file"}), sheet.assign(text="thank you")):
        assert model.score(like).predicted.tolist() == TEXTS.label.tolist()
    assert "gone.wav: file not found" in model.score(pd.DataFrame({"Rekaman": ["gone.wav"]})).error[0]


def test_a_named_or_usual_column_still_serves(own_headers):
    sheet, model = own_headers
    assert model.score(TEXTS).predicted.tolist() == TEXTS.label.tolist()
    assert set(model.score(sheet.assign(other="you idiot"), text_column="other").predicted) == {"rude"}


def test_the_account_is_that_of_the_model_as_it_was_loaded(own_headers, tmp_path):
    own_headers[1].save(tmp_path / "model")
    model = nadakata.load(tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    assert len(model.predictions) == model.metrics["data"]["used"] == len(TEXTS)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a new revision of the English classifier into a Hugging Face cache of the test's own."""
    home = tmp_path / "hub" / "models--made--up"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for module in (part, routing):
        monkeypatch.setattr(module, "ENGLISH_CLASSIFIER", "made/up")
    (tmp_path / "plus.toml").write_text(PLUS)

    def publish(letter, **settings):
        save(folder := home / "snapshots" / (letter * 40), **settings)
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs" / "main").write_text(folder.name)
        return folder

    return publish


def test_a_model_keeps_to_the_classifier_that_it_was_trained_with(publish, tmp_path):
    first, sheet = publish("a"), TEXTS.assign(text=TEXTS.text.str.replace("idiot", "doof"), language="en")
    nadakata.train(sheet, recipe=tmp_path / "plus.toml", out=tmp_path / "model", folds=2, jobs=1)
    assert (
        json.loads((tmp_path / "model/model.json").read_text())["encoders"]["made/up"]["revision"] == "a" * 40
    )

    def scores(model):
        return nadakata.score(sheet, model=model, jobs=1).filter(regex="^p_").to_numpy().tolist()

    trained = scores(tmp_path / "model")
    second = publish("b", type_vocab_size=3)
    assert scores(nadakata.train(sheet, recipe=tmp_path / "plus.toml", folds=2, jobs=1)) != trained
    assert scores(tmp_path / "model") == trained
    shutil.copy(second / "model.safetensors", first)
    with pytest.raises(nadakata.UsageError, match="made/up no longer holds the weights"):
        scores(tmp_path / "model")


def test_a_classifier_that_training_never_used_is_not_needed(publish, tmp_path):
    texts = [f"{'dasar goblok' if i % 2 else 'terima kasih'} kamu {i}" for i in range(len(TEXTS))]
    sheet = TEXTS.assign(text=texts, language="id")
    model = nadakata.train(sheet, recipe=tmp_path / "plus.toml", folds=2)
    assert model.description.encoders == {}
    assert model.score(sheet).predicted.tolist() == TEXTS.label.tolist()
