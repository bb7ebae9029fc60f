from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from nadakata.evaluation.groups import link_groups


def groups_of(*rows):
    columns = ([row.get(key) for row in rows] for key in ("speaker", "file", "audio", "text"))
    return link_groups(*columns).tolist()


def test_one_clip_under_two_speakers_joins_all_their_rows():
    rows = zip("aabbc", "12345", "vwxwz", strict=True)
    assert groups_of(*({"speaker": s, "file": Path(f), "audio": a} for s, f, a in rows)) == [0, 0, 0, 0, 1]


def test_text_is_compared_without_case_and_spacing():
    texts = ["Kirim  uang\n", "kirim\u00a0UANG", "kirim uang!", " ", " "]
    assert groups_of(*({"text": text} for text in texts)) == [0, 0, 1, 2, 3]


def test_recordings_of_one_sentence_are_not_linked():
    assert groups_of({"file": "1", "text": "ya"}, {"file": "2", "text": "ya"}, {"text": "ya"}) == [0, 1, 2]


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [(["a", "b"], [0, 1]), ([None, None], [0, 0]), (["", "a"], [0, 0]), (["a", "b", None], [0, 0, 0])],
)
def test_a_file_links_its_rows_only_if_one_has_no_speaker(speakers, expected):
    assert groups_of(*({"speaker": speaker, "file": "call.wav"} for speaker in speakers)) == expected


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("abcdefghijklmnop")), min_size=1))
def test_groups_are_the_connected_components(rows):
    links = np.array([[one[0] == other[0] or one[1] == other[1] for one in rows] for other in rows])
    found = groups_of(*({"speaker": speaker, "audio": audio} for speaker, audio in rows))
    assert found == connected_components(links)[1].tolist()
