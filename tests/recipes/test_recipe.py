"""Changing a recipe by dotted keys."""

import re

import pytest

from nadakata.core.errors import UsageError
from nadakata.recipes.files import read_recipe

DEFAULT = read_recipe("default")[1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"branches.voice.features": "mfcc"}, "cannot read mfcc, which gives timed frames: give it summary"),
        ({"branches.prosody.head": "cnn2d"}, "use one of the heads ridge"),
        ({"branches.words.head": "lstm"}, "Give each a branch of its own"),
        ({"branches.words.augment.copies": 2}, "reads only words"),
        ({"branches.voice": {"features": "mfcc", "head": "lstm", "keep": 5}}, "keep needs one vector"),
        ({"branches.voice.prepare.trimm": True}, "Did you mean 'trim'"),
        ({"branches.voice.features": "tfidf-wrd-1"}, "Did you mean 'tfidf-word-1'"),
        ({"branches.wrds.head.c": 1.0}, "Did you mean 'words'"),
        ({"branches.words.features.stem": False}, "say which item"),
        ({"fusion": {"name": "cnn", "stp": 0.1}}, "Did you mean 'step'"),
        ({"false_alarms": 0.1, "recall": 0.9}, "Choose one"),
    ],
)
def test_an_impossible_recipe_is_named_with_a_way_out(values, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        DEFAULT.with_values(values)


def test_a_part_with_a_new_name_drops_the_old_settings():
    changed = DEFAULT.with_values({"branches.words.head.name": "forest", "branches.words.head.trees": 7})
    assert changed.branches["words"].head.trees == 7
    assert DEFAULT.with_values({"branches.words.head": "logistic"}) == DEFAULT
