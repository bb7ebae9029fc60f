import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row, Span
from nadakata.core.transcript import Transcript
from nadakata.evaluation import similar_texts
from nadakata.evaluation.groups import group_rows
from nadakata.evaluation.links import Link, find_links, join_groups, speaker_key

SCRIPT = "we have noticed unusual activity on your account so please press one to speak with an officer today"


def sentence(seed, words=12):
    return " ".join(f"w{word}" for word in np.random.default_rng(seed).integers(10**5, size=words))


def recording(name, speaker=None, text=None, label=None, **part):
    return Row(Span(Path(name), **part), text, speaker=speaker, label=label)


def grouped(rows, clips=None, folds=2):
    classes = np.array([row.label for row in rows]) if rows[0].label else None
    return group_rows(rows, find_links(rows, clips or [ClipFeatures()] * len(rows)), classes, folds=folds)


def groups_of(*rows, clips=()):
    """Among strangers enough that no link is given up."""
    strangers = [Row(speaker=f"stranger {number}") for number in range(20)]
    clips = [*(clips or [ClipFeatures()] * len(rows)), *[ClipFeatures()] * 20]
    return grouped([*rows, *strangers], clips).groups[: len(rows)].tolist()


def test_one_clip_under_two_speakers_joins_all_their_rows():
    rows = map(recording, "12345", "aabbc")
    assert groups_of(*rows, clips=[ClipFeatures(fingerprint=audio) for audio in "vwxwz"]) == [0, 0, 0, 0, 1]


def test_text_is_compared_without_case_spacing_and_punctuation():
    texts = ["Kirim  uang\n", "kirim\u00a0UANG", "kirim uang!", " ", " ", "🙂", "😡"]
    assert groups_of(*(Row(text=text) for text in texts)) == [0, 0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "copy",
    [
        f"Hello. {SCRIPT}",
        SCRIPT.replace("one", "1"),
        SCRIPT[20:],
        f"{sentence(1, 30)} {SCRIPT} {sentence(2)}",
    ],
)
def test_near_copies_are_linked_whether_typed_or_recognised(copy):
    texts = [SCRIPT, copy, "we have noticed that your parcel is still waiting at the post office"]
    assert groups_of(*(Row(text=text, speaker=text) for text in texts)) == [0, 0, 1]
    assert groups_of(*map(recording, "123"), clips=[ClipFeatures(Transcript(text)) for text in texts]) == [
        0,
        0,
        1,
    ]


def test_near_copies_are_linked_in_a_script_without_spaces():
    text = "您的银行账户存在异常请立即按一联系客服人员"
    assert groups_of(Row(text=text), Row(text=f"你好，{text}"), Row(text=text[::-1])) == [0, 0, 1]


def test_short_stock_phrases_link_nothing():
    text = "Thank you very much."
    rows = [Row(text=text, speaker="a"), Row(text=text, speaker="b"), Row(text=text)]
    assert groups_of(*rows, recording("1", text=text), recording("2", text=text)) == [0, 1, 2, 3, 4]


def test_a_few_shared_words_link_rows_but_not_speakers():
    texts = ["I would like to check my account balance", "I would like to check my account number"]
    assert groups_of(*(Row(text=text) for text in texts)) == [0, 0]
    assert groups_of(*(Row(text=text, speaker=text) for text in texts)) == [0, 1]


def readings(label_of):
    """Each of 20 scripts is read by three speakers of its own."""
    return [recording(f"{i}", f"s{i}", sentence(i // 3), "ab"[label_of(i) % 2]) for i in range(60)]


def test_named_speakers_who_read_the_same_sentences_stay_apart():
    grouping = grouped(readings(lambda row: row))
    assert grouping.groups.tolist() == list(range(60)) and not grouping.leaks


def test_a_script_that_tells_the_label_links_its_readers():
    assert grouped(readings(lambda row: row // 3)).groups.tolist() == [row // 3 for row in range(60)]


def test_where_everybody_reads_every_script_speakers_stay_apart_and_the_leak_is_named():
    rows = [recording(f"{i}", f"s{i // 10}", sentence(i % 10), "ab"[i % 2]) for i in range(60)]
    grouping = grouped(rows)
    assert grouping.groups.tolist() == [row // 10 for row in range(60)]
    assert list(grouping.leaks) == [Link.SCRIPT]


def test_only_the_links_of_a_class_that_is_one_text_are_given_up():
    rows = [Row(text=sentence(i // 2), label="a") for i in range(20)] + [Row(text=SCRIPT, label="b")] * 10
    grouping = grouped(rows)
    assert grouping.groups.tolist() == [row // 2 for row in range(20)] + list(range(10, 20))
    assert np.flatnonzero(grouping.leaking).tolist() == list(range(20, 30))


def test_a_split_whose_training_rows_are_all_copies_keeps_them_and_names_the_leak():
    rows = [Row(text=sentence(i // 2) + "." * (i % 2), split=("train", "test")[i % 2]) for i in range(20)]
    grouping = grouped(rows)
    assert len(set(grouping.groups)) == 20 and grouping.leaking.all()


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [(["a", "b"], [0, 1]), ([None, None], [0, 0]), (["", "a"], [0, 0]), (["a", "b", None], [0, 0, 0])],
)
def test_a_file_links_its_turns_only_if_one_has_no_speaker(speakers, expected):
    turns = (recording("call.wav", name, start=5 * i, end=5 * i + 5.2) for i, name in enumerate(speakers))
    assert groups_of(*turns) == expected


@pytest.mark.parametrize("duplicate", [os.symlink, os.link, shutil.copy])
@pytest.mark.parametrize(
    ("one", "other"),
    [({"channel": 1}, {"channel": 2}), ({"end": 4}, {"start": 2, "end": 6}), ({}, {"start": 3})],
)
def test_channels_and_overlapping_spans_are_linked_under_any_path(tmp_path, duplicate, one, other):
    file, copy, another = (tmp_path / name for name in "abc")
    file.write_bytes(b"one call")
    another.write_bytes(b"2nd call")
    duplicate(file, copy)
    rows = recording(file, "a", **one), recording(copy, "b", **other), recording(another, "c", **other)
    assert groups_of(*rows) == [0, 0, 1]


def test_spellings_of_one_name_are_one_group_even_at_the_cost_of_a_fold():
    rows = [Row(speaker=name) for name in ("spk_01", "SPK 1", "spk_10", "spk-2", "Spk02")]
    assert grouped(rows, folds=5).groups.tolist() == [0, 0, 1, 2, 2]
    names = ["1-11", "11-1", "111", "राम", "रोम", "?", "!"]
    assert len(set(map(speaker_key, names))) == len(names)


def test_the_pairs_compared_grow_with_the_rows_even_if_all_are_alike(monkeypatch):
    compared, count = [], similar_texts._count_shared
    monkeypatch.setattr(similar_texts, "_count_shared", lambda s, p: compared.append(len(p)) or count(s, p))
    for size in (500, 2000):
        rows = [Row(text=f"{SCRIPT} {sentence(seed, 2)}") for seed in range(size)]
        assert not find_links(rows, [ClipFeatures()] * size)[Link.NEAR_TEXT].any()
    assert compared[1] < 5 * compared[0]


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("abcdefghijklmnop")), min_size=1))
def test_groups_are_the_connected_components(rows):
    links = np.array([[one[0] == other[0] or one[1] == other[1] for one in rows] for other in rows])
    assert join_groups(*zip(*rows, strict=True)).tolist() == connected_components(links)[1].tolist()
