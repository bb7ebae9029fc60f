"""Reading a categories file."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.categories.files import Category, read_categories
from nadakata.core.errors import UsageError

CLEAN = """format_version = 1

[categories.promise_to_pay]
examples = ["saya bayar hari jumat", "I’ll pay at the café"]
not_examples = ["kapan bapak mau bayar"]
role = "customer"

[categories.Greeting]
phrases = ["Selamat pagi"]
within_seconds = 20.5
required = true
"""
READ = {
    "promise_to_pay": Category(
        examples=("saya bayar hari jumat", "I’ll pay at the café"),
        not_examples=("kapan bapak mau bayar",),
        role="customer",
    ),
    "Greeting": Category(phrases=("Selamat pagi",), within_seconds=20.5, required=True),
}
TYPED = {
    "clean": CLEAN.encode(),
    "notepad": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "curly quotes": re.sub('"(.*?)"', r"“\1”", CLEAN).encode(),
    "capitals": CLEAN.replace("true", "True")
    .replace("customer", "Customer")
    .replace("role", "Role")
    .encode(),
    "decimal comma": CLEAN.replace("20.5", "20,5").encode(),
    "quoted values": CLEAN.replace("20.5", '"20.5"').replace("true", '"true"').encode(),
    "one text": CLEAN.replace('["Selamat pagi"]', '" Selamat  pagi"').encode(),
    "a repeat": CLEAN.replace('"Selamat pagi"', '"Selamat pagi", "selamat pagi!"').encode(),
    "no version": CLEAN.replace("format_version = 1", "").replace("not_ex", "not-ex").encode(),
}
MISTAKES = [
    (
        "not_examples",
        "not_example",
        "In 'promise_to_pay': Unknown key 'not_example'. Did you mean 'not_examples'",
    ),
    ('"customer"', '"debtor"', "role should be 'agent' or 'customer', not 'debtor'"),
    ("20.5", "-3", "In 'Greeting': within_seconds should be greater than 0"),
    ("20.5", '"20 s"', "within_seconds should be a valid number, not '20 s'"),
    ("true", '"maybe"', "required should be a valid boolean"),
    ('["Selamat pagi"]', "[]", "In 'Greeting': it needs examples or phrases"),
    ('["Selamat pagi"]', '["pagi", "..."]', "phrases holds a text without any word"),
    ('["Selamat pagi"]', "[7]", "phrases must be a list of texts in quotes, and holds 7"),
    ('["Selamat pagi"]', "[selamat pagi]", "line 9, column 12). Texts need quotes"),
    ("kapan bapak mau bayar", "Saya bayar hari Jumat.", "is both looked for and among its not_examples"),
    ("required = true", "last_seconds = 5", "within_seconds or last_seconds"),
    ("Greeting", "Promise_To_Pay", "another category has that name"),
    ("Greeting", "promise_to_pay", "Each category needs a name of its own"),
    ("Greeting", "good day", "Write a name without spaces"),
    ("categories.Greeting", "category.Greeting", "Unknown key 'category'. Did you mean 'categories'"),
    ("categories.Greeting", "categories", "In 'phrases': it must be a table"),
    ("version = 1", "version = 2", "Upgrade nadakata"),
    (CLEAN, "", "are missing"),
]


@pytest.mark.parametrize("form", TYPED)
def test_a_file_reads_alike_however_it_was_typed(form, tmp_path):
    (file := tmp_path / "mine.toml").write_bytes(TYPED[form])
    assert read_categories(file) == READ


@pytest.mark.parametrize(("right", "wrong", "message"), MISTAKES)
def test_a_mistake_is_named(right, wrong, message, tmp_path):
    (file := tmp_path / "mine.toml").write_text(CLEAN.replace(right, wrong), "utf-8")
    with pytest.raises(UsageError, match=f"mine.toml.*{re.escape(message)}"):
        read_categories(file)


def test_all_mistakes_are_named_at_once():
    with pytest.raises(UsageError, match=r"In 'a': it needs.* In 'b': threshold"):
        read_categories({"a": {}, "b": {"phrases": "hello", "threshold": 50}})


SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8)
KEYS = st.sampled_from([*Category.model_fields, "categories", "format_version"])
VALUES = st.recursive(SCALARS, lambda one: st.lists(one, max_size=2) | st.dictionaries(KEYS, one, max_size=3))


@given(
    st.dictionaries(KEYS | st.text(max_size=4), VALUES, max_size=2) | SCALARS.filter(lambda one: one != "")
)
def test_anything_is_read_or_refused_clearly(content):
    with suppress(UsageError):
        assert all(one.examples or one.phrases for one in read_categories(content).values())
