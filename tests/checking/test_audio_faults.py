import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.extraction import audio_probe


def test_the_sheet_in_which_faults_are_planted_is_clean(sheet, found):
    assert found(sheet) == {}


@pytest.mark.parametrize("name", ["emodb/manifest.csv", "emodb/words-or-voice.csv", "indowave/manifest.csv"])
def test_a_clean_corpus_raises_no_alarm(name, data, found):
    assert found(data / name) == {}


def test_files_that_fail_are_told_apart_and_are_those_that_fail_elsewhere(
    sheet, found, awkward, save, samples
):
    refused = ["empty.wav", "error-page.mp3", "header-only.wav", "no-audio.mp4", "playlist.wav"]
    extra = [
        {"file": sheet.file[0].replace(".flac", ".WAV")},
        {"file": "/no/such/folder/a.wav"},
        {"file": sheet.file[0], "start": 99},
        {"file": sheet.file[0], "channel": 2},
        {"file": sheet.file[0], "start": "soon"},
        {"file": save("slow.wav", samples(sheet.file[0]), rate=1000)},
        *({"file": awkward / "audio" / "refuse" / name} for name in refused),
    ]
    sheet = pd.concat([sheet, pd.DataFrame(extra).assign(label="anger")], ignore_index=True)
    assert found(sheet) == {
        "error missing-file": [41, 42],
        "error start-past-end": [43],
        "error missing-channel": [44],
        "error bad-cell": [45],
        "error over-limit": [46],
        "error unreadable-file": [47, 48, 49, 50, 51],
    }
    checkup = nadakata.check(sheet, jobs=1)
    details = checkup.rows.set_index("row").detail
    assert details[41] == f"file not found, but there is {Path(sheet.file[0]).name}"
    assert details[45].startswith("start 'soon' is not")
    assert not checkup.ok
    failed = nadakata.features(sheet[39:], ["pisr"], jobs=1).error.notna()
    assert failed.tolist() == [False] + [True] * checkup.summary["failed"]


def test_poor_audio_is_found(sheet, found, save, samples, awkward):
    speech, special = [samples(file) for file in sheet.file[:5]], awkward / "audio" / "special"
    sheet.loc[0:7, "file"] = [
        save("clipped.wav", (6 * speech[0]).clip(-1, 1)),
        save("turned-down.flac", 0.3 * (6 * speech[1]).clip(-1, 1)),
        save("compressed.mp3", (8 * speech[2]).clip(-1, 1), rate=44_100),
        save("offset.wav", np.full(32_000, 0.2)),
        save("faint.wav", speech[4] / 3000),
        *(str(special / name) for name in ("hiss.flac", "20ms.wav", "cut-short.wav")),
    ]
    sheet.loc[8, "end"] = 1500
    sheet.loc[9, "text"] = "far too many words " * 30
    assert found(sheet) == {
        "warning clipped-audio": [1, 2, 3],
        "warning silent-audio": [4, 5],
        "warning steady-noise": [6],
        "warning short-audio": [7],
        "warning cut-short": [8],
        "warning end-past-end": [9],
        "warning text-too-long": [10],
    }


def test_silence_is_expected_in_a_class_of_that_name(sheet, found, save):
    noise = np.random.default_rng(0).normal(0, 1e-4, (10, 32_000))
    files = [save(f"{number}.wav", one) for number, one in enumerate(noise)]
    quiet = pd.DataFrame({"file": files, "speaker": sheet.speaker.unique()})
    assert "warning silent-audio" not in found([sheet, quiet.assign(label="_silence_")])
    assert len(found([sheet, quiet.assign(label="sad")])["warning silent-audio"]) == 10


def test_every_form_of_one_recording_is_read_and_all_but_the_poorest_are_copies(awkward, found):
    folder = awkward / "audio" / "same"
    rows = found(folder)
    assert set(rows) == {"warning duplicate-audio", "warning similar-audio", "note no-labels"}
    copies = rows["warning duplicate-audio"] + rows["warning similar-audio"]
    assert set(map(str, folder.iterdir())) - set(copies) <= {str(folder / "phone-gsm.wav")}


def test_copies_are_found_once_each_with_what_they_differ_in(sheet, save, samples, tmp_path):
    speech = [samples(file) for file in sheet.file[:6]]
    sheet = pd.concat([sheet, sheet[:6]], ignore_index=True)
    first = Path(sheet.file[0])
    sheet.loc[40:45, "file"] = [
        str(first.parent / ".." / first.parent.name / first.name),
        shutil.copy(sheet.file[1], tmp_path / "renamed.flac"),
        save("same.wav", speech[2]),
        save("softer.mp3", speech[3] / 2, rate=44_100),
        save("padded.wav", np.pad(speech[4], 5555), rate=8000),
        save("stereo.m4a", speech[5] / 2, rate=48_000, layout="stereo"),
    ]
    sheet.loc[41, "label"] = {"anger": "neutral", "neutral": "anger"}[sheet.label[1]]
    sheet.loc[43, "speaker"] = sheet.speaker[39]
    findings = nadakata.check(sheet, jobs=1).findings
    differences = findings.message.str.extract(r"different (\w+)")[0].fillna("")
    assert list(zip(findings.kind, differences, findings.rows, strict=True)) == [
        ("duplicate-file", "", [1, 41]),
        ("duplicate-audio", "labels", [2, 42]),
        ("duplicate-audio", "", [3, 43]),
        ("similar-audio", "speakers", [4, 44]),
        ("similar-audio", "", [5, 45, 6, 46]),
    ]


def test_two_takes_of_one_sentence_are_no_copies(data, found):
    takes = [data / "orders" / "audio" / f"{number:03}.opus" for number in (9, 17, 120, 143)]
    assert set(found(takes)) == {"note no-labels"}


def test_parts_overlap_unless_they_are_neighbours_windows_or_two_people(data, found):
    file = next((data / "long" / "audio").iterdir())
    parts = [
        (0, 4, "a"),
        (4, 8, "a"),
        (6, 10, "a"),
        (20, 26, "a"),
        (21, 25, "a"),
        (30, 36, "a"),
        (31, 33, "b"),
    ]
    table = pd.DataFrame(parts, columns=["start", "end", "speaker"]).assign(file=file)
    assert found(table) == {"note no-labels": [], "note overlapping-spans": [4, 5]}


@pytest.fixture
def long_speech(sheet, samples):
    return np.concatenate([samples(file) for file in sheet.file])


def test_a_long_recording_is_sampled_and_its_length_is_true(long_speech, save, monkeypatch):
    read, stream = [], audio_probe.stream_audio
    monkeypatch.setattr(
        audio_probe,
        "stream_audio",
        lambda *given, **how: (read.append(b) or b for b in stream(*given, **how)),
    )
    checkup = nadakata.check(save("long.flac", long_speech), jobs=1)
    assert sum(block.duration for block in read) < 14 < len(long_speech) / 16_000 / 5
    assert checkup.summary["hours"] * 3600 == pytest.approx(len(long_speech) / 16_000)
    assert "was sampled" in str(checkup)


def test_faults_of_long_recordings_are_found_from_samples(long_speech, save, found):
    cut, mostly_silent = save("cut.flac", long_speech[::-1]), np.zeros_like(long_speech)
    os.truncate(cut, Path(cut).stat().st_size // 2)
    mostly_silent[:32_000] = long_speech[:32_000]
    files = [save("a.wav", long_speech), save("a.flac", long_speech), save("a.mp3", long_speech / 2), cut]
    files += [save("silent.flac", 0 * long_speech), save("begins.flac", mostly_silent)]
    assert found(pd.DataFrame({"file": files})) == {
        "warning cut-short": [4],
        "warning duplicate-audio": [1, 2],
        "warning similar-audio": [1, 3],
        "warning silent-audio": [5],
        "note no-labels": [],
    }


def test_a_second_check_probes_only_what_changed_or_failed(sheet, found, save, samples, awkward, monkeypatch):
    sheet.loc[0, "file"] = save("own.wav", samples(sheet.file[0]))
    sheet.loc[1:2, "file"] = ["/gone.wav", str(awkward / "audio" / "special" / "cut-short.wav")]
    first, read, probe = found(sheet), [], audio_probe.probe_spans
    monkeypatch.setattr(audio_probe, "probe_spans", lambda spans: read.extend(spans) or probe(spans))
    assert found(sheet) == first == {"error missing-file": [2], "warning cut-short": [3]}
    assert len(read) == 2
    save("own.wav", np.zeros(32_000))
    assert found(sheet) == first | {"warning silent-audio": [1]}
    read.clear()
    found(sheet, cache=False)
    assert len(read) == len(sheet)


def test_workers_give_the_same_findings(sheet):
    sheet = pd.concat([sheet] * 3, ignore_index=True)
    sheet.loc[77, "file"] = "/gone.wav"
    alone, spread = (nadakata.check(sheet, jobs=jobs, cache=False) for jobs in (1, 2))
    pd.testing.assert_frame_equal(alone.rows, spread.rows)
    assert alone.summary == spread.summary
    assert alone.findings["count"].tolist() == [1, 119]
