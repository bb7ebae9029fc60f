import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.checking.association import by_threshold, by_values

CHANGES = {
    "sample-rate": lambda save, name, speech: save(f"{name}.flac", speech, rate=8000),
    "bandwidth": lambda save, name, speech: save(f"{name}.flac", _telephone(speech)),
    "format": lambda save, name, speech: save(f"{name}.wav", speech),
    "channels": lambda save, name, speech: save(f"{name}.flac", speech, layout="stereo"),
    "duration": lambda save, name, speech: save(f"{name}.flac", np.pad(speech, (0, 100_000))),
    "level": lambda save, name, speech: save(f"{name}.flac", speech / 10),
}


def _telephone(speech):
    spectrum = np.fft.rfft(speech)
    spectrum[len(spectrum) * 3400 // 8000 :] = 0
    return np.fft.irfft(spectrum)


def numbers(chosen):
    return (np.flatnonzero(chosen) + 1).tolist()


def texts(labels, **columns):
    rows = np.arange(len(labels))
    return pd.DataFrame(
        {"text": [f"text {row}" for row in rows], "label": labels, "speaker": rows // 3 % 7} | columns
    )


@pytest.mark.parametrize("trait", CHANGES)
def test_a_form_of_audio_that_one_class_has(trait, sheet, found, save, samples):
    angry = sheet.label == "anger"
    sheet.loc[angry, "file"] = [
        CHANGES[trait](save, row, samples(sheet.file[row])) for row in sheet.index[angry]
    ]
    assert found(sheet) == {f"warning giveaway-{trait}": numbers(angry)}


def test_a_form_that_both_classes_have_is_no_alarm(sheet, found, save, samples):
    for row in sheet.index[sheet.speaker < "11"]:
        sheet.loc[row, "file"] = save(f"{row}.wav", samples(sheet.file[row]) / 4, rate=8000)
    assert found(sheet) == {}


def test_the_sentence_gives_the_value_and_the_counts(sheet, save, samples):
    for row in sheet.index[sheet.label == "anger"][:16]:
        sheet.loc[row, "file"] = CHANGES["sample-rate"](save, row, samples(sheet.file[row]))
    assert nadakata.check(sheet, jobs=1).findings.message.tolist() == [
        "The sample rate gives the label away: 16 of the 16 rows at 8000 Hz are 'anger', "
        "against 4 of the other 24."
    ]


def test_one_fixed_length_among_others(sheet, found):
    angry = sheet.label == "anger"
    sheet["end"] = np.where(angry, 1.0, np.random.default_rng(0).uniform(0.6, 1.4, len(sheet)))
    assert set(numbers(angry)) <= set(found(sheet)["warning giveaway-duration"])


def test_cells_that_one_class_has(sheet, found):
    angry = sheet.label == "anger"
    words = [f"words {row}" for row in sheet.index]
    assert found(sheet.assign(language=np.where(angry, "de", "en"))) == {
        "warning giveaway-language": numbers(angry)
    }
    assert found(sheet.assign(text=np.where(angry, words, ""))) == {
        "warning giveaway-having-text": numbers(angry)
    }
    assert found(sheet.assign(text=words, file=sheet.file[angry])) == {
        "warning giveaway-having-audio": numbers(angry)
    }
    assert found(sheet.assign(text=sheet.label + np.array(["!", "?"] * 20))) == {
        "note giveaway-script": numbers(angry)
    }


def test_speakers_with_one_label_each_matter_less_when_they_are_many(found):
    labels = np.repeat(["ill", "well"], 120)
    assert set(found(texts(labels, speaker=np.arange(240) // 40))) == {"warning giveaway-speaker"}
    assert set(found(texts(labels, speaker=np.arange(240) // 6))) == {"note giveaway-speaker"}
    assert found(texts(labels, speaker=np.arange(240))) == {}


def test_one_speaker_with_one_label_among_fair_ones(found):
    table = texts(["toxic", "clean"] * 100 + ["toxic"] * 30)
    table.loc[200:, "speaker"] = 99
    assert found(table) == {"warning giveaway-speaker": list(range(201, 231))}


def test_columns_of_names_numbers_and_dates_but_not_ids(found):
    toxic, random = np.arange(60) >= 30, np.random.default_rng(0)
    labels = np.where(toxic, "toxic", "clean")
    harmless = {
        "id": np.arange(60),
        "case": 1000 + np.cumsum(random.integers(1, 99, 60)),
        "key": [f"k{row}" for row in range(60)],
        "age": random.integers(18, 80, 60),
        "tags": [[row] for row in range(60)],
    }
    assert found(texts(labels, **harmless)) == {}
    for column in (
        {"source": np.where(toxic, "web", "studio")},
        {"remark": np.where(toxic, "checked", "")},
        {"gain": [f"{gain:.2f} dB".replace(".", ",") for gain in random.uniform(0, 1, 60) + toxic]},
        {"time": pd.date_range("2024-01-01", periods=60)},
    ):
        assert found(texts(labels, **column)) == {"warning giveaway-column": numbers(toxic)}


def test_one_of_many_classes_and_numeric_labels(found):
    labels = np.array(list("abcdefgh") * 20)
    assert found(texts(labels, room=labels == "e")) == {"warning giveaway-column": numbers(labels == "e")}
    scores = np.random.default_rng(0).uniform(0, 1, 80).round(3)
    assert found(texts(scores, room=np.arange(80) % 2)) == {}
    assert set(found(texts(scores, room=scores > 0.5))) == {"warning giveaway-column"}


@pytest.mark.parametrize("rows", [8, 12, 20, 40, 200])
def test_chance_is_rarely_an_alarm(rows):
    random, alarms = np.random.default_rng(rows), 0
    for _ in range(250):
        target = random.permutation(rows) < rows // random.choice([2, 4])
        for values in (2, 4, rows // 2):
            alarms += bool(by_values(random.integers(0, values, rows), target, least=0.5, tries=1))
        alarms += bool(by_threshold(random.permutation(rows), target, least=0.5, tries=1))
    assert alarms <= 3  # of 1,000


def test_a_perfect_match_counts_from_twelve_rows():
    def is_found(rows):
        return by_values(np.arange(rows) % 2, np.arange(rows) % 2 == 1, least=0.5, tries=1) is not None

    assert [is_found(rows) for rows in (6, 10, 12, 14)] == [False, False, True, True]


def test_the_earlier_labels_in_a_review_s_export_are_no_alarm(found):
    labels = ["toxic", "clean"] * 21
    assert found(texts(labels, input_label=labels)) == {}
    assert list(found(texts(labels, source=labels))) == ["warning giveaway-column"]
