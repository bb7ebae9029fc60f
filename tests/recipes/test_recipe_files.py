import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.errors import UsageError
from nadakata.recipes.definition import files as recipe_files
from nadakata.recipes.definition.files import read_recipe

DEFAULT = (Path(recipe_files.__file__).parents[1] / "builtin" / "default.toml").read_text()


def read(folder, text, encoding="utf-8"):
    (folder / "mine.toml").write_text(text, encoding=encoding)
    return read_recipe(folder / "mine.toml")


def test_default_has_three_branches():
    name, recipe = read_recipe("default")
    assert (name, list(recipe.branches)) == ("default", ["words", "prosody", "voice"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_is_the_same_recipe(tmp_path, encoding):
    assert read(tmp_path, DEFAULT.replace("\n", "\r\n"), encoding) == ("mine", read_recipe("default")[1])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("[branches.voice]", "[branchs.voice]", "Did you mean 'branches'"),
        ('head = "ridge"', 'haed = "ridge"', "at branches.voice: Unknown key 'haed'. Did you mean 'head'"),
        ('"ridge"', '"rigde"', "Unknown head 'rigde'. Did you mean 'ridge'"),
        ('"ridge"', '{ name = "ridge", alfa = 1 }', "Did you mean 'alpha'"),
        ('"ridge"', "{ alpha = 1 }", "'name' is missing"),
        (
            '"ridge"',
            '{ name = "ridge", alpha = -1 }',
            "branches.voice.head.alpha: Input should be greater than 0",
        ),
        ('["prosody"]', '["prosodi"]', "Unknown feature set 'prosodi'. Did you mean 'prosody'"),
        ('["prosody"]', "[]", "at least 1 item"),
        ('"char"', '"chars"', "Unknown unit 'chars'. Did you mean 'char'"),
        ("[2, 5]", "[5, 2]", "shortest n-gram and then the longest"),
        ('"stacking"', '"stack"', "Did you mean 'stacking'"),
        ('"stacking"', '"mean"\nweights = { word = 2 }', "Did you mean 'words'"),
        ("branches.voice", "branches.fusion", "'fusion' cannot name a branch"),
        ("format_version = 1", "format_version = 2", "Upgrade nadakata"),
        ("format_version = 1", "", "Begin the file with: format_version = 1"),
        ("[fusion]", "[fusion", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, right, wrong, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read(tmp_path, DEFAULT.replace(right, wrong))


@pytest.mark.parametrize(
    ("name", "message"), [("defualt", "Did you mean 'default'"), ("no.toml", "not exist")]
)
def test_an_unknown_recipe_is_named(name, message):
    with pytest.raises(UsageError, match=message):
        read_recipe(name)


@given(
    st.sampled_from([match.span() for match in re.finditer(r'"\w+"|\[\d, \d\]|\{.*\}|[\w.]+', DEFAULT)]),
    st.sampled_from(
        ["1", "true", '"x"', "[]", "{}", "[[1]]", "nan", "name", "{ name = 1 }", "{ name = [] }"]
    ),
)
def test_any_edit_gives_a_recipe_or_a_usage_error(tmp_path_factory, span, value):
    try:
        recipe = read(tmp_path_factory.mktemp("edit"), DEFAULT[: span[0]] + value + DEFAULT[span[1] :])[1]
    except UsageError as error:
        assert "mine.toml" in str(error)
    else:
        assert recipe.branches
