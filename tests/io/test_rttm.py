"""RTTM as tools write it and people edit it."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.errors import ClipError, UsageError
from nadakata.core.row import RttmFile, Span
from nadakata.core.transcript import Speaker, Transcript, Turn
from nadakata.io.rttm import NamedTurn, format_rttm, parse_rttm, read_turns

CLEAN = "SPEAKER my_call 1 0.5 2.25 <NA> <NA> José <NA> <NA>\nSPEAKER my_call 1 3 1 <NA> <NA> 2 <NA> <NA>\n"
TURNS = [NamedTurn("José", 0.5, 2.75), NamedTurn("2", 3, 4)]
CALL = Span(Path("calls/My call.wav"))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(" ", "\t").replace(".", ",").encode("cp1252"),
        CLEAN.replace("my_call", "my call.wav")
        .replace(" 1 0", " <NA> 0")
        .replace(" 1 3", " <NA> 3")
        .encode(),
        CLEAN.replace(" <NA> <NA>\n", " 0.9\n").encode("utf-8-sig"),
        CLEAN.replace(" <NA> <NA>\n", "\n").encode(),
        CLEAN.replace("\n", " checked by Ani\n").encode(),
        (";; notes\nSPKR-INFO my_call 1 <NA> <NA> <NA> unknown José <NA>\n\n" + CLEAN * 2).encode(),
        "\n".join(reversed(CLEAN.splitlines())).encode(),
    ],
)
def test_every_way_of_saving_gives_the_same_turns(tmp_path, saved):
    (file := tmp_path / "all.rttm").write_bytes(saved)
    assert read_turns(RttmFile(str(file), shared=True), CALL) == TURNS


def test_numbered_names_stay_apart():
    lines = "".join(f"SPEAKER a 1 {at} 1 <NA> <NA> Speaker {at} <NA> <NA>\n" for at in (1, 2))
    assert [turn.speaker for turn in parse_rttm(lines, "")["a"]] == ["Speaker 1", "Speaker 2"]


def test_a_span_takes_its_part_and_its_channel_even_where_channels_count_from_0(tmp_path):
    (file := tmp_path / "any.rttm").write_text(CLEAN.replace("1 0.5", "0 0.5"), encoding="utf-8")
    span = Span(Path("other.wav"), channel=1, start=1, end=9)
    assert read_turns(RttmFile(str(file)), span) == [NamedTurn("José", 1, 2.75, 1)]
    with pytest.raises(ClipError, match="no turns for a recording called 'other'"):
        read_turns(RttmFile(str(file), shared=True), span)


@pytest.mark.parametrize(
    "line", ["0.5 2 ani", "SPEAKER a 1 1 -2 <NA> <NA> b", "SPEAKER a 1 1e999 2 <NA> <NA> b"]
)
def test_a_bad_line_is_named(line):
    with pytest.raises(UsageError, match="f, line 3"):
        parse_rttm(CLEAN + line, "f")


@given(st.lists(st.tuples(st.integers(1, 2), st.integers(0, 10**7), st.integers(1, 10**5)), unique=True))
def test_written_turns_are_read_back(drawn):
    turns = tuple(Turn(who, start / 1000, (start + length) / 1000) for who, start, length in drawn)
    text = format_rttm(Transcript("", turns=turns, speakers=(Speaker(1), Speaker(2))), "a b")
    assert set(parse_rttm(text, "").get("a_b", ())) == {(str(t.speaker), t.start, t.end, None) for t in turns}


@given(st.lists(st.sampled_from([*CLEAN.split(), "\n", "nan", "-1", "٣", "A", "\0"]), max_size=25))
def test_any_text_gives_turns_or_a_usage_error(fields):
    with suppress(UsageError):
        found = parse_rttm(" ".join(["SPEAKER", *fields]), "")
        assert all(turn.start < turn.end for turns in found.values() for turn in turns)
