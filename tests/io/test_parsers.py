"""Whatever a file holds, its parser gives a result or an error that users are shown."""

import datetime as dt
import json
import math
from contextlib import suppress
from functools import wraps

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nadakata.censoring.cuts import read_cuts
from nadakata.core.errors import UsageError
from nadakata.core.options import SheetOptions
from nadakata.core.row import Span
from nadakata.io.tables.cells import Notation
from nadakata.io.tables.dates import time_ranks
from nadakata.io.tables.manifest import read_inputs
from nadakata.io.tables.transcript_files import read_transcript
from nadakata.io.word_lists import read_word_list
from nadakata.recipes.files import read_recipe

pytestmark = pytest.mark.filterwarnings("ignore::dateutil.parser.UnknownTimezoneWarning")
often = settings(max_examples=200)
accepted = []


def accepts_some(test):
    """Fails a property test in which nothing was added to `accepted`, as when every input is refused."""

    @wraps(test)
    def counting(*arguments, **keywords):
        accepted.clear()
        test(*arguments, **keywords)
        assert any(accepted)

    return counting


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=1), max_size=most).map("".join)


NUMBERS = ("0", "1", "12", "250", "999999999", "1e999", ".", ",", ":", "-", "−", " ", "²", "٣")
TYPED = made_of(
    *NUMBERS, "C:\\", "\\", "/", "..", "~/", '"', "\0", "s", "left", "test", "Total", "yes", most=5
)
STORED = st.one_of(
    TYPED, st.none(), st.booleans(), st.floats(), st.integers(), st.times(), st.datetimes(), st.timedeltas()
)
ROLES = ["file", "text", "transcript", "label", "speaker", "start", "end", "channel", "language", "split"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")

    def save(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return save


def check_manifest(source):
    with suppress(UsageError):
        manifest = read_inputs(source, SheetOptions(sidecars=True))
        assert len(manifest.table) == len(manifest.files) == len(manifest)
        for row in manifest.rows:
            assert row.error or row.span or row.text
            accepted.append(not row.error)
            assert row.span is None or 0 <= row.span.start < (row.span.end or math.inf)


@accepts_some
@often
@given(st.lists(made_of(*ROLES, *NUMBERS, "Total", '"', ",", ",", ";", "\t", "|", "\r"), max_size=6))
def test_delimited(saved, lines):
    check_manifest(saved("any.csv", "\n".join(lines)))
    check_manifest(saved("any.csv", "\n".join(["text\tfile\tlabel", *lines])))


@accepts_some
@given(st.sampled_from([b"", b"text\n", b"\xff\xfe", b"PAR1", b"PK\3\4"]), st.binary())
@example(b"text\n", b"halo")
def test_bytes(saved, start, rest):
    for suffix in ("csv", "jsonl", "xlsx", "xls", "ods", "parquet"):
        check_manifest(saved(f"any.{suffix}", start + rest))


@accepts_some
@given(st.lists(st.dictionaries(st.sampled_from(ROLES), TYPED | st.floats() | st.lists(TYPED)), max_size=3))
def test_json_lines(saved, rows):
    check_manifest(saved("any.jsonl", "\n".join(map(json.dumps, rows))))


@accepts_some
@often
@given(st.sampled_from(ROLES), st.lists(STORED, min_size=1, max_size=3))
def test_cells(role, cells):
    check_manifest(pd.DataFrame({"file": "a.wav", role: pd.Series(cells, dtype=object)}))


@given(st.integers(0, 10**7), st.sampled_from(".,"))
def test_a_time_reads_as_it_was_written(hundredths, mark):
    minutes, seconds = divmod(hundredths / 100, 60)
    ways = f"{hundredths / 100:.2f}", f"{minutes:.0f}:{seconds:05.2f}"
    for typed in (way.replace(".", mark) for way in ways):
        assert Notation.of([typed]).seconds(typed) == pytest.approx(hundredths / 100)


@accepts_some
@often
@given(st.lists(made_of(*NUMBERS, "2024", "31", "/", "Mei", "WIB", "T", "+", "pm", "Z") | STORED, max_size=3))
@example(["1 Mei 2024", "2 Mei 2024"])
def test_dates(cells):
    with suppress(UsageError):
        ranks = time_ranks(cells, "time")
        assert len(ranks) == len(cells)
        accepted.append((ranks > 0).any())


@given(st.lists(st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2060, 1, 1)), min_size=1, unique=True))
def test_dates_keep_their_order(moments):
    assert time_ranks([str(one) for one in sorted(moments)], "time").tolist() == list(range(len(moments)))


@accepts_some
@often
@given(
    made_of("00:01,5 --> 00:02,0\n", "1:2:3.4", " --> ", "\n", "\n\n", "<i>", "&#", "[Channel 1]", *NUMBERS)
)
@example("00:01,5 --> 00:02,0\nhalo")
def test_transcripts(saved, text):
    for name in ("any.srt", "any.vtt", "any.txt"):
        with suppress(UsageError):
            transcript = read_transcript(path := saved(name, text))
            assert transcript.during(Span(path)) == transcript.text
            accepted.append(transcript.cues)


@accepts_some
@given(made_of("word", "kata", "a", "\n", ",", ";", '"', "'", "#", " ", "- ", "1. "))
def test_word_lists(saved, text):
    for name in ("any.txt", "any.csv"):
        with suppress(UsageError):
            entries = read_word_list(saved(name, text), "--list", comments=True)
            assert all(entry.strip() for entry in entries)
            accepted.append(entries)


@accepts_some
@often
@given(st.lists(st.lists(TYPED, min_size=5, max_size=5).map(";".join), max_size=4))
@example(["x;0,5;1;;"])
def test_cuts(saved, lines):
    with suppress(UsageError):
        cuts = read_cuts(saved("any.csv", "\n".join(["word;start;end;channel;track", *lines])))
        assert all(0 <= cut.start < cut.end < math.inf for cut in cuts)
        accepted.append(cuts)


@accepts_some
@often
@given(
    st.sampled_from(
        ["description", "recall", "Fusion", "search.a", "tuned_on", "branches.a.augment.background"]
    ),
    made_of(*NUMBERS, *"[]{}=\"'“”‘’\\#\n", '"""', "True", "name", "choices", "mean", most=6),
)
def test_recipes(saved, key, value):
    start = 'format_version = 1\nbranches.a.features = "psr"\nbranches.a.head = "ridge"\n'
    for typed in (value, f'"{value}"'):
        with suppress(UsageError):
            assert read_recipe(saved("any.toml", f"{start}{key} = {typed}"))[1].branches
            accepted.append(True)
