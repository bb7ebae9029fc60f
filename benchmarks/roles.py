"""Telling the agent from the customer, and keeping each side's speech to that side.

python benchmarks/roles.py words     from written dialogues and robocalls
python benchmarks/roles.py calls     the six bank calls, in mono and in stereo
python benchmarks/roles.py voice     from the voice that recurs, in calls spliced from read speech
python benchmarks/roles.py insult    an insult spliced into one side of a mono call. Needs espeak-ng
python benchmarks/roles.py moved     one of a real speaker's turns spliced into the other's speech
python benchmarks/roles.py echo      what is left of echo and of the channel's own speech, and the time taken
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import DATA, corpus
from scipy.signal import butter, fftconvolve, sosfilt
from splicing import join, samples, write

import nadakata
from nadakata.acoustic.transforms.filters import telephone_band
from nadakata.core.audio import RATE, Audio
from nadakata.core.row import NO_PARTIES
from nadakata.core.transcript import Segment, Speaker, Transcript
from nadakata.io.audio.echo import find_echoes, without_echoes
from nadakata.pretrained.vad import FRAME, SpeechDetector, audible
from nadakata.roles.assignment import assign_roles

WRITTEN_CALLS = Path(__file__).parent.parent / "tests" / "roles" / "calls.txt"
INSULTS = ["You are a stupid idiot.", "Shut up, you bastard.", "You worthless moron."]
VOICES = [
    ("en-us+m3", "en-us+f3"),
    ("en-gb+f2", "en-us+m1"),
    ("en-us+m1", "en-gb+m7"),
    ("en-us+f4", "en-gb+f1"),
]
OTHER = {"agent": "customer", "customer": "agent"}


def outcome(told, truth):
    """Of a call, from its speakers' roles as they were `told`."""
    if any(one == OTHER[true] for one, true in zip(told, truth, strict=True)):
        return "wrong"
    return "right" if list(told) == list(truth) else "unknown"


def show(name, outcomes):
    counts = Counter(outcomes)
    print(
        f"{name}: " + ", ".join(f"{counts[key]} {key}" for key in ("right", "unknown", "wrong")), flush=True
    )


def told_from(turns):
    """The outcome for turns of (role, text)."""
    truth = list(dict.fromkeys(role for role, _ in turns))
    segments = tuple(Segment(text, 0, 1, speaker=truth.index(role) + 1) for role, text in turns)
    speakers = tuple(Speaker(number + 1) for number in range(len(truth)))
    said = assign_roles(Transcript("", segments=segments, speakers=speakers), NO_PARTIES)
    return outcome([speaker.role for speaker in said.speakers], truth)


def words(folder, options):
    sides = {"caller": "agent", "receiver": "customer"}
    dialogues = [
        [
            (sides[who], text)
            for who, text in re.findall(r"(caller|receiver): (.*?)(?= caller:| receiver:|$)", one)
        ]
        for one in pd.read_csv(DATA / "text/en-scam-dialogues.csv").query("type != 'wrong'").text
    ]
    show("sales, service and scam dialogues", map(told_from, dialogues))
    show("their first four turns", (told_from(turns[:4]) for turns in dialogues))
    robocalls = pd.read_csv(DATA / "text/en-robocalls.csv").text
    show("robocalls, which have one speaker", (told_from([("agent", text)]) for text in robocalls))


def true_turns():
    return corpus("calls", "turns.csv").replace({"role": {"caller": "customer"}}).sort_values("start")


def role_at(table, start, end):
    """The role of most of the words between two times."""
    middles = (table.start + table.end) / 2
    return next(iter(table.role[(start <= middles) & (middles <= end)].mode()), "unknown")


def speakers_outcome(table, truth):
    """Of a call of two, from its words and each one's true role. Most of a speaker's words decide."""
    speakers = (
        table.assign(truth=truth).groupby("speaker")[["role", "truth"]].agg(lambda cells: cells.mode()[0])
    )
    told = outcome(speakers.role, speakers.truth)
    return "wrong" if told == "right" and speakers.truth.nunique() < 2 else told


def calls(folder, options):
    turns = true_turns()
    for layout in "mono", "file":
        outcomes, right = [], []
        for call in corpus("calls").itertuples():
            table = nadakata.transcribe(
                DATA / "calls" / getattr(call, layout), words=True, diarize=True, **options
            )
            own, middles = turns[turns.file == call.file], ((table.start + table.end) / 2).to_numpy()[:, None]
            nearest = np.maximum(own.start.to_numpy() - middles, middles - own.end.to_numpy()).argmin(axis=1)
            truth = own.role.to_numpy()[nearest]
            outcomes.append(speakers_outcome(table, truth))
            right += list(table.role == truth)
        show(f"{layout.replace('file', 'stereo')}, {np.mean(right):.1%} of words on the right side", outcomes)


def over_a_line(sound, random):
    """The sound with a level, a tilt and a band of its own, as each telephone gives."""
    tilted = np.r_[sound[0], sound[1:] - random.uniform(-0.3, 0.7) * sound[:-1]].astype(np.float32)
    narrow = telephone_band(Audio(tilted)).samples
    return narrow / narrow.std() * random.uniform(0.03, 0.08)


def voice(folder, options):
    """Six agents make four calls each, to other people. Nothing in the words tells who is who."""
    random, read = np.random.default_rng(0), corpus("librispeech")
    files = {name: list(own.file) for name, own in read.groupby("speaker") if len(own) >= 12}
    people, rows, truths = random.permutation(list(files)), [], {}
    for agent in people[:6]:
        for number, customer in enumerate(random.choice(people[6:], 4, replace=False)):
            own = files[agent][3 * number : 3 * number + 3], random.choice(files[customer], 3, replace=False)
            sides = [
                over_a_line(np.concatenate([samples(one)[: 4 * RATE] for one in side]), random)
                for side in own
            ]
            order = random.permutation(2)
            turns = [
                turn
                for pair in zip(*(np.array_split(sides[at], 3) for at in order), strict=True)
                for turn in pair
            ]
            sound, starts = join(turns, 0.5)
            rows.append((write(folder / f"{agent}-{number}.wav", sound), agent, number))
            truths[rows[-1][0]] = starts, np.tile(np.array(list(OTHER))[order], 3)
    table = pd.DataFrame(rows, columns=["file", "agent", "number"])

    def of_call(file, own):
        starts, roles = truths[file]
        return speakers_outcome(own, roles[np.searchsorted(starts, (own.start + own.end) / 2) - 1])

    # Rows with one number have neither an agent nor, as a rule, a customer in common.
    for name, part, column in (
        ("four calls an agent", table, "agent"),
        ("two calls an agent", table[table.number < 2], "agent"),
        ("wrong names, where unknown is best", table, "number"),
    ):
        told = nadakata.transcribe(part, words=True, agent_column=column, **options)
        show(name, (of_call(file, own) for file, own in told.groupby("file")))


def insult(folder, options):
    """Each English call in two synthetic voices, with an insult from the agent and then from the customer."""
    random, outcomes = np.random.default_rng(0), []
    written = [call.strip().splitlines() for call in WRITTEN_CALLS.read_text().split("\n\n")[1:]]
    polite = [call for call in written[11:-2] if not re.search("idiot|deadbeat|arrest", " ".join(call))]

    def spoken(text, name):
        subprocess.run(["espeak-ng", "-v", name, "-s", "150", "-w", folder / "turn.wav", text], check=True)
        return samples(folder / "turn.wav")

    for number, call in enumerate(polite):
        voices = dict(zip("AC", VOICES[number % len(VOICES)], strict=True))
        for mark, role in ("A", "agent"), ("C", "customer"):
            lines = [*call]
            lines.insert(random.integers(1, len(call) + 1), f"{mark} {INSULTS[len(outcomes) % len(INSULTS)]}")
            sound = over_a_line(join([spoken(line[2:], voices[line[0]]) for line in lines], 0.2)[0], random)
            file = write(folder / f"{number}-{role}.wav", sound)
            told = [nadakata.score(file, role=side, **options).iloc[0] for side in (role, OTHER[role])]
            rude, other = (
                bool(re.search("stupid|idiot|bastard|moron|shut up", (one.text or "").lower()))
                for one in told
            )
            outcomes.append(
                "wrong" if other else "right" if rude and told[0].predicted == "toxic" else "unknown"
            )
    show("insults (unknown: misheard, or no verdict)", outcomes)


def moved(folder, options):
    """A turn of one to three seconds is said again, in the first pause after 15 s that follows the other."""
    turns, outcomes = true_turns(), []
    for call in corpus("calls").itertuples():
        own, sound = turns[turns.file == call.file], samples(DATA / "calls" / call.mono)
        starts, ends = own.start.to_numpy(), own.end.to_numpy()
        is_alone = ((starts[:, None] < ends) & (ends[:, None] > starts)).sum(axis=1) == 1
        for role, other in OTHER.items():
            turn = own[is_alone & (own.role == role) & (own.end - own.start).between(1, 3)].iloc[-1]
            at = own[is_alone & (own.role == other) & (own.end > 15)].end.iloc[0] + 0.1
            piece, cut = sound[int(turn.start * RATE) : int(turn.end * RATE)], int(at * RATE)
            file = write(folder / f"{role}.wav", join([sound[:cut], piece, sound[cut:]], 0.2)[0])
            table = nadakata.transcribe(file, words=True, diarize=True, **options)
            outcomes.append(outcome([role_at(table, at + 0.2, at + 0.2 + len(piece) / RATE)], [role]))
    show("moved turns", outcomes)


def delayed(sound, seconds):
    return np.r_[np.zeros(int(seconds * RATE)), sound][: len(sound)]


def in_room(sound):
    response = np.random.default_rng(0).normal(size=6400) * np.geomspace(1, 1e-3, 6400)
    response[0] = np.linalg.norm(response)
    return fftconvolve(sound, response / np.linalg.norm(response))[: len(sound)]


PATHS = {
    "none": lambda sound: 0 * sound,
    "crosstalk, -9 dB": lambda sound: 0.35 * sound,
    "crosstalk, -35 dB": lambda sound: 0.018 * sound,
    "a line's echo, -14 dB after 180 ms": lambda sound: (
        0.2 * delayed(sosfilt(butter(4, [300, 3400], "band", fs=RATE, output="sos"), sound), 0.18)
    ),
    "a speakerphone, -16 dB after 120 ms": lambda sound: 0.15 * delayed(in_room(sound), 0.12),
}


def echo(folder, options):
    """Five minutes of turns that often overlap. The first side is as loud as the other, or 16 dB softer."""
    random, minutes = np.random.default_rng(1), np.zeros((5, 2, 65 * RATE))
    files = iter(random.permutation(corpus("librispeech").file))
    for minute in minutes:
        now = side = 0
        while now < 60 * RATE:
            turn = samples(next(files))[RATE // 2 :][: int(random.uniform(1, 4) * RATE)]
            minute[side, now : now + len(turn)] += 0.05 * turn / turn.std()
            now, side = now + max(len(turn) + int(random.uniform(-0.8, 0.8) * RATE), RATE // 2), 1 - side

    def power(sound):
        return sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)

    for name, path in PATHS.items():
        for gain in 1, 0.15:
            before, after, lost, seconds = [], [], [], 0.0
            for own, other in minutes * [[gain], [1]]:
                heard = np.stack([own + path(other), other + path(own)]) + random.normal(
                    0, 2e-4, (2, len(own))
                )
                heard, started = heard.astype(np.float32), time.process_time()
                cleaned = without_echoes(heard, 0, find_echoes(heard))
                seconds += time.process_time() - started
                is_silent = np.convolve(power(own) > 0, np.ones(15), "same") == 0
                for shares, sound in (before, heard[0]), (after, cleaned):
                    shares += list(SpeechDetector()(audible(sound))[: len(is_silent)][is_silent] > 0.5)
                lost += list((power(cleaned) < power(own) / 10)[power(own) > (0.05 * gain) ** 2 / 10])
            print(
                f"{name}, gain {gain}: speech is found in {np.mean(before):.0%} of its silence before and "
                f"{np.mean(after):.1%} after; {np.mean(lost):.1%} of its own is lost; "
                f"{minutes[:, 0].size / RATE / seconds:.0f} times real time"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["words", "calls", "voice", "insult", "moved", "echo"])
    parser.add_argument("--asr")
    parser.add_argument("--speaker-model")
    parser.add_argument("--jobs", type=int)
    given = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        globals()[given.pop("study")](Path(scratch), given | {"language": "en", "progress": False})
