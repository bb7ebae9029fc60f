"""A call's figures, from turns whose right figures can be worked out by hand."""

import math
import random

import numpy as np
import pytest

from nadakata.acoustic.conversation import DESCRIPTIONS, measure_call
from nadakata.core.transcript import Speaker, Transcript
from tests.made_up_calls import diarised

ROLES = ("agent", "customer")
CALL = [
    (1, 2, 6, "good morning this is the bank how are you"),
    (2, 7, 9, "I lost my card"),
    (1, 11, 15, "I am sorry to hear that"),
    (2, 13, 13.5, "yes"),  # A backchannel.
    (1, 16, 20, "let me block it at once"),
    (2, 19, 22, "no wait I found it"),  # An interruption.
    (1, 30, 32, "very well goodbye"),
]


def columns(said, seconds=40.0, **how):
    return measure_call(diarised(said, **how), 0.0, seconds).columns()


def known(values, prefix):
    return {
        name.removeprefix(prefix): value
        for name, value in values.items()
        if name.startswith(prefix) and not math.isnan(value)
    }


def test_every_figure_of_a_stereo_call():
    values = columns(CALL, roles=ROLES, stereo=True)
    assert list(values) == list(DESCRIPTIONS)
    assert known(values, "agent_") == pytest.approx(
        {
            "talk_time_s": 14,
            "talk_fraction": 14 / 19.5,
            "longest_monologue_s": 9,
            "speaking_rate_words_per_min": 24 * 60 / 14,
            "answer_delay_s": 5,
            "interruptions": 0,
        }
    )
    assert known(values, "customer_") == pytest.approx(
        {
            "talk_time_s": 5.5,
            "talk_fraction": 5.5 / 19.5,
            "longest_monologue_s": 3,
            "speaking_rate_words_per_min": 10 * 60 / 5.5,
            "answer_delay_s": 1,
            "interruptions": 1,
        }
    )
    assert known(values, "call_") == pytest.approx(
        {
            "duration_s": 40,
            "speakers": 2,
            "speaker_changes_per_min": 6,
            "silence_s": 22,
            "silence_fraction": 0.55,
            "longest_silence_s": 8,
            "overlap_s": 1.5,
            "interruptions": 1,
        }
    )
    assert not known(values, "side")


def test_sides_without_roles_go_by_number():
    named, numbered = (columns(CALL, roles=roles, stereo=True) for roles in (ROLES[::-1], ["unknown"] * 2))
    assert known(numbered, "side1_") == known(named, "customer_")
    assert known(numbered, "side2_") == known(named, "agent_")
    assert not known(numbered, "agent_") and not known(numbered, "customer_")


def test_a_side_whose_role_alone_is_in_doubt_keeps_its_figures():
    values = columns(CALL, roles=["agent", "unknown"])
    assert (values["agent_talk_time_s"], values["side2_talk_time_s"]) == (14, 5.5)
    assert not known(values, "customer_")


def test_a_shared_channel_claims_no_overlap_and_counts_cutting_in():
    said = [(1, 0, 4, "you have to"), (2, 4, 7, "I said no"), (1, 7, 7.4, "hm"), (2, 7.5, 9, "never")]
    values = columns([*said, (1, 10, 12, "all right")], roles=ROLES)
    assert math.isnan(values["call_overlap_s"])
    assert (values["customer_interruptions"], values["agent_interruptions"]) == (1, 0)
    assert (values["customer_longest_monologue_s"], values["agent_answer_delay_s"]) == (5, 1)


def test_turns_from_another_tool_may_overlap_on_one_channel():
    said = diarised(CALL)
    named = tuple(Speaker(number, name=f"spk{number}") for number in (1, 2))
    call = measure_call(Transcript(said.text, None, said.segments, (), said.turns, named), 0, 40)
    assert call.figures["overlap_s"] == 1.5


def test_a_short_answer_or_a_hold_ends_a_monologue():
    said = [(1, 0, 4, "is that right"), (2, 5, 5.3, "yes"), (1, 6, 9, "one moment"), (1, 60, 62, "done")]
    values = columns(said, 62, roles=ROLES)
    assert (values["agent_longest_monologue_s"], values["customer_answer_delay_s"]) == (4, 1)
    assert values["call_longest_silence_s"] == 51


@pytest.mark.parametrize(("role", "own", "other"), [("agent", "agent", "customer"), (None, "side1", "side2")])
def test_one_speaker_has_all_the_talk(role, own, other):
    values = columns([(1, 1, 5, "please leave a message")], 10, roles=[role])
    assert (values[f"{own}_talk_fraction"], values["call_overlap_s"], values["call_silence_s"]) == (1, 0, 6)
    assert known(values, f"{other}_") == dict.fromkeys(
        ["talk_time_s", "talk_fraction", "longest_monologue_s", "interruptions"], 0
    )


@pytest.mark.parametrize("seconds", [0.0, 30.0])
def test_no_speech_is_all_silence(seconds):
    values = measure_call(Transcript(""), 0, seconds).columns()
    assert (values["call_silence_s"], values["call_speakers"], values["side1_talk_time_s"]) == (seconds, 0, 0)
    assert math.isnan(values["side1_talk_fraction"]) and math.isnan(values["agent_talk_time_s"])


def test_speakers_of_one_role_are_one_side_and_a_stranger_is_neither():
    said = [(1, 0, 4, "a"), (2, 5, 7, "b"), (3, 8, 10, "c"), (4, 11, 13, "d")]
    values = columns(said, roles=["agent", "customer", "agent", "unknown"])
    assert (values["agent_talk_time_s"], values["agent_talk_fraction"], values["call_speakers"]) == (
        6,
        0.6,
        4,
    )
    among_four = columns([(1, 0, 1, "a"), (2, 2, 5, "b"), (3, 6, 7, "c"), (4, 8, 13, "d")])
    assert (among_four["side1_talk_time_s"], among_four["side2_talk_time_s"]) == (3, 5)


@pytest.mark.parametrize("turns", [1, 5, 30, 10_000])  # The last is over five hours.
def test_the_times_are_those_of_counting_frames(turns):
    chance, said, at = random.Random(turns), [], 50
    for _ in range(turns):
        at += chance.randint(0, 40)
        said.append((chance.randint(1, 2), at / 10, (at + chance.randint(1, 60)) / 10, "word"))
    frames = np.zeros((2, at + 100), bool)
    for speaker, start, end, _ in said:
        frames[speaker - 1, round(10 * start) : round(10 * end)] = True
    frames = frames[:, 52:]  # The row begins after the recording does.
    values = measure_call(diarised(said, roles=ROLES, stereo=True), 5.2, at / 10 + 10).columns()
    names = ["agent_talk_time_s", "customer_talk_time_s", "call_overlap_s", "call_silence_s"]
    counted = [*frames.sum(axis=1), frames.all(axis=0).sum(), (~frames.any(axis=0)).sum()]
    assert [values[name] for name in names] == pytest.approx(np.array(counted) / 10, abs=1e-6)
