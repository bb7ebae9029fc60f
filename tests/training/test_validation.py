from dataclasses import replace

import numpy as np
import pytest

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import UsageError
from nadakata.heads.estimator import ClassifierHead
from nadakata.model import predictor
from nadakata.model.branch import BranchInput
from nadakata.model.coverage import Coverage
from nadakata.model.weights import pack_predictor
from nadakata.training import clip_fitting, validation
from nadakata.training.branch_fitting import FitContext, fit_branch
from nadakata.training.fitter import Fitter
from nadakata.training.validation import train_and_test
from tests.made_up_clips import corpus, dataset, reloaded


def run(data):
    return train_and_test(data, seed=0, progress=False)


def final(data):
    return Fitter(data, 0).fit(data.trained)


def uar(outcome, system):
    return outcome.figures["systems"][system]["uar"]["value"]


def with_split(rows, tested=("s0", "s1", "s2")):
    return [replace(row, split="test" if row.speaker in tested else "train") for row in rows]


def test_fusion_beats_each_branch_when_either_can_flag():
    outcome = run(dataset(*corpus()))
    assert uar(outcome, "fusion") > 0.93
    assert max(uar(outcome, "words"), uar(outcome, "prosody")) < 0.85
    assert uar(outcome, "baseline") == 0.5


@pytest.mark.parametrize("scheme", [2, 3, 5, "given"])
def test_no_head_sees_a_row_or_speaker_that_it_helps_to_score(monkeypatch, scheme):
    rows, clips = corpus(100)
    data = dataset(with_split(rows), clips) if scheme == "given" else dataset(rows, clips, folds=scheme)
    tested = data.tested if scheme == "given" else data.folds == 0
    fit, seen = ClassifierHead.fit, []

    def spy(head, X, y, groups):
        seen.append(set(groups))
        return fit(head, X, y, groups)

    monkeypatch.setattr(ClassifierHead, "fit", spy)
    Fitter(data, 0).fit(~tested)
    assert set().union(*seen) == set(data.groups[~tested])
    assert not set().union(*seen) & set(data.groups[tested])


@pytest.mark.parametrize("scheme", [2, 5, "given"])
def test_nothing_about_the_other_test_rows_reaches_a_score(scheme):
    """Covers vocabulary, scaling, calibration and fusion alike, and the fits that folds share."""
    rows, clips = corpus(100)
    data = dataset(with_split(rows), clips) if scheme == "given" else dataset(rows, clips, folds=scheme)
    fold = data.folds == data.folds.max()
    kept = int(fold.argmax())
    others = corpus(100, seed=1)[1]
    changed = [others[i] if fold[i] and i != kept else clip for i, clip in enumerate(data.clips)]
    spoiled = replace(data, clips=changed, targets=np.where(fold, 1 - data.targets, data.targets))
    before, after = run(data).scores.values, run(spoiled).scores.values
    place = data.tested[:kept].sum()
    np.testing.assert_array_equal(before[:, place], after[:, place])
    assert not np.allclose(before, after)


def test_the_fusion_learns_only_from_unheard_speakers():
    """Each speaker has one label and a telling voice, which is perfect in training and useless after."""
    rows, clips = corpus(240, speakers=40)
    voices = np.random.default_rng(0).normal(size=(40, 2, 2, 100)).astype(np.float32)
    rows = [replace(row, label="ab"[i % 2]) for i, row in enumerate(rows)]
    clips = [replace(clip, features={"voice": voices[i % 40]}) for i, clip in enumerate(clips)]
    assert final(dataset(rows, clips)).predict(clips).values[0].max(axis=1).mean() < 0.9


def test_five_folds_take_sixteen_fits_of_a_branch(monkeypatch):
    fits = []
    monkeypatch.setattr(clip_fitting, "fit_branch", lambda *a, **k: fits.append(a) or fit_branch(*a, **k))
    run(dataset(*corpus(60)))
    assert len(fits) == 3 * 16


def test_one_branch_fits_one_fold_by_itself():
    data = dataset(*corpus())
    prepared = BranchInput(data.recipe.branches["words"], data.clips)
    tested, context = (
        np.flatnonzero(data.folds == 0),
        FitContext(data.target, data.targets, data.groups, True, 0),
    )
    branch, _ = fit_branch("words", prepared, data.folds != 0, context)
    rude = ["Idiot" in data.clips[row].transcript.text for row in tested]
    assert (branch.read(prepared, tested).scores()[rude].argmax(axis=1) == 1).all()


def test_shuffled_labels_score_at_chance():
    rows, clips = corpus(300)
    figures = []
    for seed in range(5):
        labels = np.random.default_rng(seed).permutation([row.label for row in rows]).tolist()
        shuffled = [replace(row, label=label) for row, label in zip(rows, labels, strict=True)]
        fusion = run(dataset(shuffled, clips)).figures["systems"]["fusion"]
        figures.append([fusion["uar"]["value"], fusion["auc"]["value"]])
    np.testing.assert_allclose(np.mean(figures, axis=0), 0.5, atol=0.03)


def test_a_rare_class_is_found_while_probabilities_stay_calibrated():
    rows, clips = corpus(800)
    random = np.random.default_rng(0)
    rare = random.random(len(rows)) < 0.1
    rows = [
        replace(row, label="toxic" if is_rare else "clean") for row, is_rare in zip(rows, rare, strict=True)
    ]
    clips = [
        ClipFeatures(features={"voice": random.normal(0.6 * r, size=(1, 2, 2)).astype("f4")}) for r in rare
    ]
    data = dataset(rows, clips)
    outcome = run(data)
    fusion = outcome.figures["systems"]["fusion"]
    assert outcome.scores.values[0, :, 1].mean() == pytest.approx(rare.mean(), abs=0.01)
    assert fusion["calibration_error"]["value"] < 0.03
    assert fusion["classes"]["toxic"]["recall"]["value"] > 0.6
    unbalanced = run(replace(data, recipe=data.recipe.model_copy(update={"balance": False})))
    assert unbalanced.figures["systems"]["fusion"]["classes"]["toxic"]["recall"]["value"] < 0.3


def test_reasons_name_what_moved_the_score():
    rows, clips = corpus()
    model = final(dataset(rows, clips))
    for row, clip, reason in zip(rows, clips, model.predict(clips).reasons, strict=True):
        assert "sound of the speech" not in reason
        if row.label == "toxic" and reason.startswith("for toxic"):
            cause = '"Idiot"' if "Idiot" in clip.transcript.text else "high average pitch"
            assert cause in reason.split(";")[0]


def test_rows_are_scored_from_the_branches_that_they_have():
    rows, clips = corpus()
    whole = next(clip for clip in clips if "Idiot" in clip.transcript.text)
    scores = final(dataset(rows, clips)).predict(
        [ClipFeatures(whole.transcript), replace(whole, transcript=None), ClipFeatures()]
    )
    assert np.isnan(scores.values[:, :, 0]).T.tolist() == [[0, 0, 1, 1], [0, 1, 0, 0], [1, 1, 1, 1]]
    np.testing.assert_array_equal(scores.values[0, 0], scores.values[1, 0])
    assert scores.values[0, 0, 1] > 0.9
    assert scores.reasons[2] is None


def test_a_class_that_has_no_audio_is_still_learnt():
    rows, clips = corpus(100)
    for number in range(20):
        text = f"win a prize now {number}"
        rows.append(replace(rows[0], span=None, text=text, label="scam", speaker=None))
        clips.append(ClipFeatures(replace(clips[0].transcript, text=text)))
    assert uar(run(dataset(rows, clips)), "fusion") > 0.85


@pytest.mark.parametrize(("with_audio", "cause"), [(0, "no training row"), (4, "too few")])
def test_a_branch_without_enough_rows_is_dropped(with_audio, cause):
    rows, clips = corpus(60)
    data = dataset(
        rows, [*clips[:with_audio], *(ClipFeatures(clip.transcript) for clip in clips[with_audio:])]
    )
    assert list(data.recipe.branches) == ["words"]
    assert cause in data.notes[0]


def test_a_given_split_loses_the_training_rows_that_would_leak():
    rows, clips = corpus(100)
    clips[5] = clips[0]
    data = dataset(with_split(rows), clips)
    assert {rows[index].speaker for index in data.indices[data.trained]} == {
        "s3",
        "s4",
        "s6",
        "s7",
        "s8",
        "s9",
    }
    assert "left out: 10" in data.notes[0]


def test_failed_rows_are_blamed_when_too_little_is_left():
    rows, clips = corpus(40)
    clips = [
        ClipFeatures(error="cannot decode") if row.label == "toxic" else c
        for row, c in zip(rows, clips, strict=True)
    ]
    with pytest.raises(UsageError, match="rows failed, the first with: cannot decode"):
        dataset(rows, clips)


def test_regression_in_any_unit():
    rows, clips = corpus()
    truth = [c.features["prosody"][0] + 8 * ("Idiot" in c.transcript.text) for c in clips]
    outcomes = [
        run(dataset([replace(r, label=str(unit * t + 5)) for r, t in zip(rows, truth, strict=True)], clips))
        for unit in (1, 1000)
    ]
    systems = outcomes[0].figures["systems"]
    assert systems["fusion"]["r2"]["value"] > 0.85 > systems["prosody"]["r2"]["value"]
    np.testing.assert_allclose(
        (outcomes[1].scores.values - 5) / 1000, outcomes[0].scores.values - 5, atol=0.02
    )
    assert outcomes[0].scores.reasons[int(np.argmax(truth))].startswith("higher: ")


@pytest.mark.parametrize("numbers", [False, True], ids=["classes", "numbers"])
@pytest.mark.parametrize("head", ['"ridge"', '"logistic"', '{ name = "forest", trees = 8 }'])
def test_every_head_scores_the_same_reloaded_and_in_any_batch(tmp_path, monkeypatch, head, numbers):
    recipe = tmp_path / "mixed.toml"
    recipe.write_text(
        f'format_version = 1\nfusion = {{ name = "mean", weights = {{ early = 3 }} }}\n'
        f'[branches.early]\nfeatures = ["ngrams", "pisr"]\nhead = {head}\n'
        f'[branches.voice]\nfeatures = "voice"\nhead = {head}\n'
    )
    rows, clips = corpus(80)
    if numbers:
        rows = [replace(row, label="2.5" if row.label == "toxic" else "0.5") for row in rows]
    data = dataset(rows, clips, recipe=recipe)
    fitted = final(data)
    expected = fitted.predict(clips)
    monkeypatch.setattr(predictor, "BATCH_ROWS", 7)
    again = reloaded(pack_predictor(replace(fitted, coverage=Coverage(("en",)))), data).predict(clips)
    np.testing.assert_allclose(again.values, expected.values, atol=1e-9)
    assert again.reasons == expected.reasons
    assert any('"Idiot"' in reason for reason in again.reasons)


def test_long_texts_are_scored_in_smaller_blocks_with_the_same_results(monkeypatch):
    rows, clips = corpus(40)
    fitted, sizes, read = final(dataset(rows, clips)), [], predictor.BranchInput
    expected = fitted.predict(clips)
    monkeypatch.setattr(predictor, "BranchInput", lambda one, own: sizes.append(len(own)) or read(one, own))
    monkeypatch.setattr(predictor, "_BATCH_CHARACTERS", 3 * min(len(one.transcript.text) for one in clips))
    again = fitted.predict(clips)
    assert max(sizes) <= 3
    np.testing.assert_allclose(again.values, expected.values, atol=1e-9)
    assert again.reasons == expected.reasons


def test_an_outcome_is_kept_until_anything_that_decides_it_changes(monkeypatch):
    data, runs = dataset(*corpus(60)), []
    outcome = run(data)
    monkeypatch.setattr(validation, "_train_and_test", lambda *_, **__: runs.append(1) or outcome)

    def cached(data, seed=0):
        return train_and_test(data, seed=seed, progress=False, cache=True)

    cached(data)
    again = cached(data)
    assert len(runs) == 1
    assert (again.weights, again.figures) == (outcome.weights, outcome.figures)
    np.testing.assert_array_equal(again.scores.values, outcome.scores.values)
    first, second, *rest = data.clips
    changes = [
        {"targets": data.targets[::-1]},
        {"groups": data.groups[::-1]},
        {"recipe": data.recipe.only(["words"])},
        {"target": data.target.with_positive("toxic")},
        {"clips": [replace(first, features=second.features), second, *rest]},
        {"clips": [replace(first, transcript=second.transcript), second, *rest]},
    ]
    for change in changes:
        cached(replace(data, **change))
    cached(data, seed=1)
    assert len(runs) == 2 + len(changes)


@pytest.mark.parametrize(("label", "kept"), [("clean", False), ("silence", True)])
def test_rows_without_speech_are_learnt_only_as_a_class_of_their_own(label, kept):
    rows, clips = corpus(60)
    for place in range(10):
        features = {**clips[place].features, "prosody": clips[place].features["prosody"] * np.nan}
        rows[place], clips[place] = replace(rows[place], label=label), ClipFeatures(features=features)
    data = dataset(rows, clips)
    assert (data.scores_silence, len(data.clips)) == (kept, 60 if kept else 50)
