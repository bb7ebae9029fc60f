import json
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score
from typer.testing import CliRunner

import nadakata
from nadakata.cli.app import app
from nadakata.comparing import datasets, scheduler
from nadakata.comparing.variants import read_variants
from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.core.row import Row
from nadakata.evaluation.schemes import SCHEMES
from nadakata.recipes.tuned_on import TunedOn
from nadakata.report.comparison import sources_finding
from nadakata.training import branch_fitting, clip_fitting

BRANCHES = {
    "words": ("tfidf-word-1", '"logistic"'),
    "letters": ("tfidf-char-1", '"ridge"'),
    "prosody": ("pisr", '"logistic"'),
    "net": ("tfidf-word-1", '{ name = "dense", dense = 8, epochs = 3 }'),
}


@pytest.fixture
def recipe(tmp_path):
    def write(*branches, more=""):
        path = tmp_path / f"{'-'.join(branches)}{'-more' * bool(more)}.toml"
        tables = (
            f'[branches.{n}]\nfeatures = "{BRANCHES[n][0]}"\nhead = {BRANCHES[n][1]}\n' for n in branches
        )
        path.write_text(f"format_version = 1\n{''.join(tables)}{more}")
        return path

    return write


def messages(rows=120, *, telling=0.85):
    """The label is told by the order of one word's letters, so counts of letters cannot find it."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=rows)
    told = np.where(random.random(rows) < telling, labels, 1 - labels)
    fillers = ["".join(random.choice(list("bcdfghk"), 6)) for _ in range(rows)]
    texts = [f"{('stop', 'pots')[word]} {filler}" for word, filler in zip(told, fillers, strict=True)]
    speakers = [f"s{row % 8}" for row in range(rows)]
    names = np.array(["clean", "toxic"])[labels]
    return pd.DataFrame({"text": texts, "label": names, "speaker": speakers, "language": "de"})


def run(frame, recipes, **options):
    return nadakata.compare(
        frame, recipes, **{"folds": 3, "quick": True, "jobs": 1, "cache": False, **options}
    )


@pytest.fixture
def fits(monkeypatch):
    """The branch and the training rows of each fit."""
    made, fit_branch = [], clip_fitting.fit_branch

    def spy(name, data, training, *rest):
        made.append((name, tuple(np.flatnonzero(training))))
        return fit_branch(name, data, training, *rest)

    monkeypatch.setattr(clip_fitting, "fit_branch", spy)
    return made


def test_every_scheme_gives_a_row_whose_figures_follow_from_the_predictions(recipe, tmp_path):
    found = run(messages(), [recipe("letters"), recipe("words")], validation="all", out=tmp_path / "out")
    results, predictions = (
        pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in ("results", "predictions")
    )
    assert Counter(results["validation"]) == dict.fromkeys(SCHEMES, 2)
    assert results["error"].isna().all()
    for row in results.itertuples():
        own = predictions[predictions["validation"] == row.validation]
        pair = own["label"], own[f"predicted: {row.recipe}"]
        assert row.uar == pytest.approx(recall_score(*pair, average="macro"))
        assert row.macro_f1 == pytest.approx(f1_score(*pair, average="macro"))
        assert row.recall_toxic == pytest.approx(recall_score(*pair, pos_label="toxic"))
        assert row.mse == pytest.approx((pair[0] != pair[1]).mean())
        assert row.difference == pytest.approx(
            row.uar - results[results.validation == row.validation].uar.max()
        )
    words, letters = results.iloc[0], results.iloc[1]
    own = predictions[predictions["validation"] == "stratified"]
    assert words.precision_toxic == pytest.approx(
        precision_score(own["label"], own["predicted: words"], pos_label="toxic")
    )
    assert letters.difference_low < letters.difference < letters.difference_high < 0
    assert "“words” is clearly the best of 2" in repr(found)
    assert found.validations.query("measure == 'f1_toxic'")["k-fold"].tolist() == pytest.approx(
        results.query("validation == 'k-fold'")["f1_toxic"].tolist()[::-1]
    )
    assert json.loads((tmp_path / "out" / "comparison.json").read_text()) == found.figures
    assert (tmp_path / "out" / "plots" / "heat-map-of-f1-of-toxic.svg").exists()


@pytest.mark.parametrize("numbers", [False, True])
def test_the_default_scheme_gives_the_figure_of_train(recipe, numbers):
    frame, key = messages(), "rmse" if numbers else "uar"
    if numbers:
        frame["label"] = (frame["label"] == "toxic") + np.linspace(0, 0.5, len(frame))
    found = run(frame, [recipe("letters"), recipe("words")], quick=False)
    trained = nadakata.train(frame, recipe=recipe("words"), folds=3, jobs=1).metrics["systems"]["fusion"][key]
    best = found.results.iloc[0]
    assert (best.recipe, best[key], best[f"{key}_low"]) == (
        "words",
        pytest.approx(trained["value"]),
        pytest.approx(trained["low"]),
    )
    assert (found.results["difference"].iloc[1] > 0) == numbers
    amounts = [point["rows"] for point in found.figures["amounts"]["words"]]
    assert amounts == sorted(set(amounts)) and amounts[-1] == 80
    assert "Would more data help?" in found.report.html


def test_nothing_is_fitted_twice_yet_each_recipe_is_charged_for_it(recipe, fits):
    recipes = [recipe("words", "letters"), recipe("words")]
    found = run(messages(), recipes, validation=["stratified", "hold-out"], folds=4)
    assert len(fits) == len(set(fits)) == 2 * (4 + 6)
    assert (found.results["seconds"] > 0).all()


@pytest.mark.parametrize("heads", [1, 2])
def test_a_folds_matrix_is_kept_only_for_another_head(recipe, monkeypatch, heads):
    made, fit_columns = [], branch_fitting._fit_columns

    def spy(*arguments):
        alive = sum(earlier() is not None for earlier, _ in made)
        fitted = fit_columns(*arguments)
        made.append((weakref.ref(fitted[1]), alive))
        return fitted

    monkeypatch.setattr(branch_fitting, "_fit_columns", spy)
    run(messages(), recipe("words"), vary={"branches.words.head.c": [1, 2][:heads]}, folds=4)
    assert len(made) == 4 + 6
    assert made[-1][1] == (0 if heads == 1 else 9)


def test_a_label_that_only_the_speaker_tells_is_shown_to_flatter(recipe):
    frame = messages(240, telling=0.5)
    person = np.arange(240) % 20
    frame = frame.assign(speaker=person, label=np.where(person % 2, "toxic", "clean"))
    frame["text"] += [" " + "".join(chr(109 + int(digit)) for digit in f"{number:03}") for number in person]
    found = run(frame, recipe("words"), quick=False)
    row = found.results.iloc[0]
    assert row.uar < 0.7 < 0.95 < row.uar_ignoring_speakers
    assert row.flattery_low > 0.1
    assert "Would have flattered" in found.report.html
    assert "does not clearly beat always giving the same answer" in repr(found)


def test_a_split_columns_test_rows_are_never_learnt_from(recipe, fits):
    frame = messages()
    frame["split"] = np.where(frame["speaker"] < "s2", "test", "train")
    found = run(frame, recipe("words"), validation="all", quick=False)
    assert found.results[["validation", "rows"]].values.tolist()[:2] == [["hold-out", 30], ["stratified", 90]]
    assert {frame["split"][row] for _, rows in fits for row in rows} == {"train"}


def test_the_time_column_orders_the_rows(recipe):
    frame = messages()
    frame["time"] = pd.date_range("2024-01-01", periods=120)[::-1].strftime("%d/%m/%Y")
    assert run(frame, recipe("words"), validation="time").predictions["row"].tolist() == list(range(1, 91))
    frame.loc[3, "time"] = "soon"
    with pytest.raises(UsageError, match="'soon' is neither"):
        run(frame, recipe("words"), validation="time")
    assert len(run(frame, recipe("words")).results) == 1


def test_real_audio_keeps_the_rows_that_every_recipe_can_score(recipe, examples):
    frame = pd.read_csv(examples / "manifest.csv").dropna(subset="text", ignore_index=True)[:24]
    frame["file"] = [str(examples / file) for file in frame["file"]]
    frame.loc[:2, "file"] = None
    found = run(frame, [recipe("words"), recipe("prosody"), recipe("words", "prosody")])
    assert found.results["rows"].tolist() == [21] * 3
    assert "3 of 24 were left out, since they cannot be scored by “prosody”" in found.report.html
    assert {kind: one["system"] for kind, one in found.figures["sources"].items()} == {
        "words": "words", "voice": "prosody", "both": "words-prosody",
    }  # fmt: skip


def test_a_recipe_that_fails_fails_its_own_rows(recipe, tmp_path, monkeypatch):
    fit_branch = clip_fitting.fit_branch
    monkeypatch.setattr(
        clip_fitting,
        "fit_branch",
        lambda name, *rest: 1 / 0 if name == "letters" else fit_branch(name, *rest),
    )
    messages().to_csv(tmp_path / "in.csv", index=False)
    recipes = [f"--recipe={recipe(name)}" for name in ("prosody", "letters", "words")]
    ran = CliRunner().invoke(
        app, ["compare", str(tmp_path / "in.csv"), *recipes, f"--out={tmp_path}", "--jobs=1", "--no-cache"]
    )
    errors = pd.read_csv(tmp_path / "results.csv").set_index("recipe")["error"]
    assert (ran.exit_code, type(ran.exception)) == (1, SystemExit)
    assert (
        pd.isna(errors["words"]) and "division by zero" in errors["letters"] and "audio" in errors["prosody"]
    )
    assert "“letters” failed" in (tmp_path / "report.html").read_text()
    nothing = run(messages(), recipe("letters"), quick=False, validation="all", out=tmp_path)
    assert "No recipe could be trained" in nothing.report.html
    assert not (tmp_path / "confusion.csv").exists()


def test_networks_give_curves_and_a_useless_recipe_a_warning(recipe):
    found = run(
        messages(), recipe("net"), vary={"branches.net.head.epochs": np.array([2, 3])}, validation="hold-out"
    )
    assert found.curves.groupby("recipe")["epoch"].max().to_dict() == {"net, epochs=2": 2, "net, epochs=3": 3}
    assert "plots/macro-f1-by-epoch-of-net.svg" in found.report.plots
    frame = messages(telling=0.5).assign(label=["toxic"] * 16 + ["clean"] * 104)
    found = run(frame, recipe("words"), vary="balance=false")
    assert found.results["warnings"][0] == "It gave every test row the same class."
    assert found.results["warnings"][0] in found.report.html


@pytest.mark.parametrize("speakers", [3, 8])
def test_rows_that_tuned_a_recipe_test_no_recipe_or_are_said_to_flatter(recipe, speakers):
    frame = messages()
    seen = frame[frame["speaker"] < f"s{speakers}"]
    record = TunedOn.of(
        [Row(text=row.text, speaker=row.speaker) for row in seen.itertuples()], [ClipFeatures()] * len(seen)
    )
    table = f"[tuned_on]\nrows = {record.rows}\nsalt = '{record.salt}'\nmarks = '''{record.marks}'''"
    found = run(frame, [recipe("letters"), recipe("words", more=table)])
    if speakers == 8:
        assert "tuned on these rows" in repr(found) and "kept apart" not in repr(found)
    else:
        assert set(found.predictions["speaker"]) == set(frame["speaker"]) - set(seen["speaker"])
        assert "No recipe is tested on the 45 rows" in found.report.html


def test_a_comparison_that_was_stopped_goes_on_with_the_same_figures(recipe, monkeypatch, tmp_path, fits):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))
    recipes, fit_branch = [recipe("words"), recipe("letters")], clip_fitting.fit_branch
    whole = run(messages(), recipes, quick=False).results.drop(columns="seconds")
    needed = len(fits)

    def stop_near_the_end(*arguments):
        if len(fits) >= needed - 5:
            raise KeyboardInterrupt
        return fit_branch(*arguments)

    def fits_of(frame, **options):
        fits.clear()
        results = run(frame, recipes, quick=False, cache=True, **options).results.drop(columns="seconds")
        return len(fits), results.equals(whole)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(clip_fitting, "fit_branch", stop_near_the_end)
        fits_of(messages())
    count, same = fits_of(messages())
    assert same and 5 <= count < needed / 3
    assert fits_of(messages()) == (0, True)
    assert fits_of(messages(), seed=1)[0] == needed
    assert fits_of(messages().assign(text=lambda frame: frame.text + " again"))[0] == needed


def test_every_row_that_failed_is_named(recipe, tmp_path):
    frame = messages()
    frame.loc[[3, 9], ["text", "file"]] = [[None, "gone.wav"], [None, "lost.wav"]]
    found = run(frame, recipe("words"), out=tmp_path / "out", asr="openai/whisper-tiny")
    assert found.failed.index.tolist() == [3, 9]
    saved = pd.read_csv(tmp_path / "out" / "failed_rows.csv")
    assert all(file in error for file, error in zip(["gone.wav", "lost.wav"], saved.error, strict=True))
    run(messages(), recipe("words"), out=tmp_path / "out")
    assert not (tmp_path / "out" / "failed_rows.csv").exists()


def test_processes_give_the_same_figures(recipe, monkeypatch, fits):
    recipes = [recipe("words"), recipe("letters")]
    alone = run(messages(), recipes, validation="stratified,k-fold").results
    fitted_alone = len(fits)
    monkeypatch.setattr(scheduler, "WORTH_SPREADING_SECONDS", 0)
    spread = run(messages(), recipes, validation="stratified,k-fold", jobs=2).results
    assert len(fits) == fitted_alone
    pd.testing.assert_frame_equal(alone.drop(columns="seconds"), spread.drop(columns="seconds"))


def test_sweeps_multiply_and_pass_over_recipes_without_the_key(recipe):
    vary = [
        "branches.words.head=logistic,forest",
        "branches.words.head.c=.1, 10",
        "branches.prosody.features=psr",
    ]
    variants = read_variants(
        [recipe("words"), recipe("prosody")], [*vary, "branches.prosody.features=[isr,psr]"]
    )
    assert [variant.name for variant in variants] == [
        "words, head=logistic, c=.1", "words, head=logistic, c=10", "words, head=forest",
        "prosody, features=psr", "prosody, features=[isr,psr]",
    ]  # fmt: skip
    assert variants[0].recipe.branches["words"].head.c == 0.1
    assert [part.name for part in variants[-1].recipe.parts] == ["isr", "psr"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vary": "branches.wrds.head.c=1"}, "Did you mean 'words'"),
        ({"vary": "branches.words.head.c=1,-1"}, "c=-1 does not suit words"),
        ({"vary": "branches.words.features=tfidf-wrod-1"}, "Did you mean 'tfidf-word-1'"),
        ({"vary": "branches.words.head.c"}, "needs a key and its values"),
        ({"validation": "kfolds"}, "Did you mean 'k-fold'"),
        ({"validation": "loso"}, "needs a speaker column"),
        ({"recipe": ["default", "defualt"]}, "Did you mean 'default'"),
        ({"recipe": []}, "Name the recipes"),
    ],
)
def test_mistakes_are_named_before_any_work(recipe, monkeypatch, options, words):
    monkeypatch.setattr(datasets, "extract_datasets", pytest.fail)
    with pytest.raises(UsageError, match=words):
        run(messages().drop(columns="speaker"), recipe("words"), **options)


def test_the_manifest_is_never_overwritten(recipe, tmp_path):
    messages().to_csv(tmp_path / "results.csv", index=False)
    with pytest.raises(UsageError, match="would be overwritten"):
        run(tmp_path / "results.csv", recipe("words"), out=tmp_path / "new" / "..")


def test_a_recipe_tuned_on_the_train_rows_of_a_split_is_never_tested_on_them(recipe):
    frame = messages().assign(split=lambda table: np.where(table["speaker"] < "s6", "train", "test"))
    seen = [Row(text=row.text, speaker=row.speaker) for row in frame.query("split == 'train'").itertuples()]
    record = TunedOn.of(seen, [ClipFeatures()] * len(seen))
    table = f"[tuned_on]\nrows = {record.rows}\nsalt = '{record.salt}'\nmarks = '''{record.marks}'''"
    recipes = [recipe("letters"), recipe("words", more=table)]
    with pytest.raises(UsageError, match="was used to tune a recipe"):
        run(frame, recipes, validation="stratified")
    found = run(frame, recipes, validation="all", quick=False)
    assert list(found.figures["validations"]) == ["hold-out"] and "flatters" not in repr(found)


def test_equal_figures_are_said_to_tie(recipe):
    found = run(messages(), [recipe("words"), recipe("words", more="\n")])
    assert "ties with" in repr(found) and "does best" not in repr(found)
    same = {"figure": {"value": 0.8}}
    figures = found.figures | {"sources": {"words": same, "voice": same}}
    assert sources_finding(figures) == "The words tie with the voice."


def test_a_result_replaces_only_one_of_its_own_kind(recipe, tmp_path):
    frame, words, out = messages(), recipe("words"), tmp_path / "out"
    run(frame, [words], out=out).save(out)
    before = (out / "report.html").read_bytes()
    for command in (nadakata.train, nadakata.tune, nadakata.rank):
        with pytest.raises(UsageError, match="holds a result of `compare`"):
            command("never-read.csv", out=out)
    model = nadakata.train(frame, recipe=words, folds=3, jobs=1, out=tmp_path / "model")
    with pytest.raises(UsageError, match="holds a result of `compare`"):
        model.save(out)
    with pytest.raises(UsageError, match="holds a result of `train`"):
        run(frame, [words], out=tmp_path / "model")
    assert (out / "report.html").read_bytes() == before
