"""Roles from what is stated, from a recurring voice and from the words."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.errors import ClipError
from nadakata.core.row import NO_PARTIES, Parties
from nadakata.core.transcript import Segment, Speaker, Transcript
from nadakata.io.role_names import labelled_lines, role_named
from nadakata.roles.assignment import are_both_sides, assign_roles, keep_side, may_be_two
from tests.made_up_calls import diarised

CALLS = [
    [(line[0], line[2:]) for line in call.strip().splitlines()]
    for call in Path(__file__).with_name("calls.txt").read_text("utf-8").split("\n\n")[1:]
]
CLERK, CALLER = "Thank you for calling. How can I help you?", "I lost my debit card."


def told(*texts, parties=NO_PARTIES, speakers=None):
    speakers = speakers or [Speaker(number + 1) for number in range(len(texts))]
    segments = [
        Segment(text, at, at + 1, one.channel, speaker=one.number)
        for at, (text, one) in enumerate(zip(texts, speakers, strict=True))
    ]
    return assign_roles(Transcript(" ".join(texts), "en", tuple(segments), speakers=tuple(speakers)), parties)


def roles(*texts, **known):
    said = told(*texts, **known)
    assert [one.role for one in said.segments] == [one.role for one in said.speakers]
    return [one.role for one in said.speakers]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0][1][:20])
def test_the_words_tell_whoever_speaks_first_and_however_they_are_punctuated(call):
    agent, customer = (" ".join(text for who, text in call if who == mark) for mark in "AC")
    assert roles(agent, customer) == ["agent", "customer"]
    assert roles(*(re.sub(r"[.,?!]", "", one).upper() for one in (customer, agent))) == ["customer", "agent"]


@pytest.mark.parametrize(
    "texts",
    [
        ("Nice weather today.", "Yes, lovely."),
        ("You stupid idiot, shut up.", "Okay."),
        ("Dasar goblok kamu.", "Iya."),
        (f"{CLERK} {CALLER} I'd like to order a new one. What's your name? I was charged twice.",),
    ],
    ids=["small talk", "an insult", "umpatan", "two taken for one"],
)
def test_doubt_is_unknown_and_gives_no_side(texts):
    said = told(*texts)
    assert {(one.role, one.role_source) for one in said.speakers} == {("unknown", None)}
    with pytest.raises(ClipError, match="the agent cannot be told from the customer"):
        keep_side(said, "agent")


def test_a_statement_beats_the_words_but_a_channel_says_nothing_of_a_mono_call():
    sides = [Speaker(1, 1), Speaker(2, 2)]
    said = told(CLERK, CALLER, parties=Parties(agent_channel=2), speakers=sides)
    assert [(one.role, one.role_confidence, one.role_source) for one in said.speakers] == [
        ("customer", 1.0, "stated"),
        ("agent", 1.0, "stated"),
    ]
    assert roles(CLERK, CALLER, parties=Parties(agent_channel=2)) == ["agent", "customer"]
    assert roles(CLERK, CALLER, speakers=[Speaker(1, name="Nasabah"), Speaker(2, name="B")]) == [
        "customer",
        "agent",
    ]


def test_a_voice_that_recurs_beats_the_words_unless_both_recur():
    ani, budi, citra, dodi = ((*[0.0] * at, 1.0, *[0.0] * (3 - at)) for at in range(4))

    def call(*voices):
        return tuple(Speaker(number + 1, embedding=voice) for number, voice in enumerate(voices))

    others = Parties(other_calls=(call(citra, budi), call(budi, dodi)))
    said = told(CLERK, CALLER, parties=others, speakers=call(ani, budi))
    assert [(one.role, one.role_source) for one in said.speakers] == [
        ("customer", "voice"),
        ("agent", "voice"),
    ]
    again = Parties(other_calls=(call(budi, ani),))
    assert roles("Hello.", "Hi.", parties=again, speakers=call(ani, budi)) == ["unknown", "unknown"]


def test_two_agents_are_one_side_and_a_stray_voice_is_left_out_with_a_warning():
    second = "This is Pat from the billing department. Can you confirm your account?"
    said, warning = keep_side(told(CLERK, CALLER, second, "Woof."), "agent")
    assert said.text == f"{CLERK} {second}"
    assert "speaker 4" in warning


def test_a_side_that_surely_never_speaks_has_no_words():
    assert keep_side(told(CLERK), "customer")[0].text == ""
    assert "only one voice was found" in keep_side(told(CLERK), "agent")[1]


def test_the_words_show_that_one_voice_is_two_people():
    assert may_be_two(told(f"{CLERK} {CALLER}"))
    assert not may_be_two(told(CLERK))
    assert are_both_sides(told(CALLER, CLERK))
    assert not are_both_sides(told(f"{CLERK} {CALLER}", "Okay."))
    assert not are_both_sides(told(CLERK, "Can you confirm your account?"))


def test_a_text_that_could_not_be_timed_is_not_taken_for_silence():
    with pytest.raises(ClipError, match="could not be timed"):
        keep_side(Transcript("Pay up, you fool."), "agent")


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Agent", "AGEN 2", "customer", "Nasabah"]), st.text("abc .,?", max_size=12)
        ),
        min_size=1,
    ),
    st.sampled_from(["{}: {}", "[{}] {}", "{} :{}"]),
    st.sampled_from(["\n", "\r\n", " "]),
)
def test_labelled_lines_come_back(lines, form, joint):
    text = joint.join(form.format(*line) for line in lines)
    assert labelled_lines(text) == [(role_named(name), said.strip()) for name, said in lines]
    assert labelled_lines(f"I told the {text}") == []


@pytest.mark.parametrize(
    ("second", "agent", "source"), [(7, 2, "stated"), (10.5, 2, "stated"), (60, 1, "words")]
)
def test_a_time_at_which_the_agent_talks_overrules_the_words(second, agent, source):
    said = assign_roles(diarised([(1, 0, 4, CLERK), (2, 5, 9, CALLER)]), Parties(agent_at=second))
    assert [(one.number, one.role_source) for one in said.speakers if one.role == "agent"] == [
        (agent, source)
    ]
    assert {one.role for one in said.speakers} == {"agent", "customer"}
