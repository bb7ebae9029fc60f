"""How many personal values --redact removes, and how many amounts, times and dates it leaves.

python benchmarks/redaction.py text [--cases development] [--errors]
python benchmarks/redaction.py speech [--every 4] [--language id]     needs ffmpeg with Flite, and espeak-ng
python benchmarks/redaction.py calls
python benchmarks/redaction.py speed
"""

import argparse
import re
import subprocess
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

import nadakata
from nadakata.redaction.detector import Detector
from nadakata.redaction.numbers import read_numbers
from nadakata.redaction.tokens import Utterance, tokenize

CASES = Path(__file__).parent / "redaction_cases"
MARK = re.compile(r"\{(\S+) (.*?)\}|<(.*?)>")
PHONE_RATE = 8000
# A value's sound counts as removed, and an amount's as kept, if less than this is on the wrong side of a cut.
SLIVER_SECONDS = 0.15


def read_case(line):
    """The utterances, and each marked item: its kind (None if it must stay) and its parts' places."""
    utterances, items, last_value = [], [], None
    for index, turn in enumerate(line.split(" // ")):
        text, done = "", 0
        for mark in MARK.finditer(turn):
            text += turn[done : mark.start()]
            place = index, len(text), len(text := text + (mark[2] or mark[3]))
            done = mark.end()
            if mark[1] == "+":
                last_value.append(place)
            else:
                items.append((mark[1], places := [place]))
                last_value = places if mark[1] else last_value
        utterances.append(Utterance(text + turn[done:]))
    return utterances, items


def judge(line):
    """For each marked item: its kind, whether it fared as it should, and the kinds of its tags.

    A value is removed only if none of its letters and digits is left, and an amount kept only if all are.
    """
    utterances, items = read_case(line)
    found = Detector().find(utterances)
    covered = {(one.utterance, at): one.kind for one in found for at in range(one.start, one.end)}
    for kind, places in items:
        letters = [(index, at) for index, start, end in places for at in range(start, end)]
        own = [covered.get((index, at)) for index, at in letters if utterances[index].text[at].isalnum()]
        yield kind, all(own) if kind else not any(own), set(filter(None, own))


def lines_of(file):
    return [line for line in file.read_text("utf-8").splitlines() if line and not line.startswith("#")]


def summary(outcomes):
    """Of (kind, whether it fared as it should)."""
    counts = Counter((bool(kind), bool(is_right)) for kind, is_right in outcomes)
    removed, kept = (f"{counts[one, True]} of {counts[one, True] + counts[one, False]}" for one in (1, 0))
    return f"{removed} values removed, {kept} amounts, times and dates kept"


def text(arguments):
    for file in sorted(CASES.glob(f"{arguments.cases}*.txt")):
        judged = [(*one, line) for line in lines_of(file) for one in judge(line)]
        named = sum(any(tag.startswith(kind) for tag in tags) for kind, _, tags, _ in judged if kind)
        print(f"{file.name}: {summary(one[:2] for one in judged)}; {named} values have the right tag")
        for kind, is_right, _, line in judged if arguments.errors else ():
            if not is_right:
                print("  left:" if kind else "  lost:", line)


def spoken(words, language, speaker, scratch):
    """Telephone samples, without the silence around them. Flite is the clearer, and has only English."""
    scratch.write_text(words, "utf-8")
    if language == "en":
        source, wave = (
            ["-f", "lavfi", "-i", f"flite=textfile={scratch}:voice={('rms', 'slt')[speaker]}"],
            None,
        )
    else:
        speak = ["espeak-ng", "-v", language + "+f3" * speaker, "-s", "150", "--stdout", "-f", scratch]
        source, wave = ["-i", "-"], subprocess.check_output(speak)
    to_phone = ["ffmpeg", "-v", "error", *source, "-ar", str(PHONE_RATE), "-f", "s16le", "-"]
    samples = np.frombuffer(subprocess.check_output(to_phone, input=wave), np.int16)
    loud = np.flatnonzero(np.abs(samples) > 100)
    return samples[loud[0] : loud[-1]] if len(loud) else samples[:0]


def record(line, language, file):
    """Speak a case in two voices, and return each item's kind and its parts' seconds."""
    (utterances, items), parts, seconds = read_case(line), [], {}
    kinds = {place: kind for kind, places in items for place in places}
    for index, (said, _) in enumerate(utterances):
        edges = sorted({0, len(said), *(edge for at, *own in kinds if at == index for edge in own)})
        for start, end in pairwise(edges):
            words = said[start:end]
            if kinds.get((index, start, end)) not in (None, "BIRTH", "EMAIL"):  # Digit by digit.
                words = re.sub(r"(?<=\d)(?=\d)", " ", re.sub(r"(?<=\d)[-. ](?=\d)", ", ", words))
            if any(map(str.isalnum, words)):
                first = sum(map(len, parts)) / PHONE_RATE
                parts += [
                    samples := spoken(words.lstrip(".,? "), language, index % 2, file.with_suffix(".txt")),
                    np.zeros(PHONE_RATE // 12, np.int16),
                ]
                seconds[index, start, end] = first, first + len(samples) / PHONE_RATE
        parts.append(np.zeros(PHONE_RATE // 2, np.int16))
    encode = f"ffmpeg -v error -f s16le -ar {PHONE_RATE} -i - -c:a pcm_mulaw".split()
    subprocess.run([*encode, file], input=np.concatenate(parts).tobytes(), check=True)
    return [(kind, [seconds[place] for place in places]) for kind, places in items]


def speech(arguments, folder):
    """The cases in synthetic telephone speech: is each item's sound inside the cuts?"""
    language = arguments.language
    lines = lines_of(CASES / f"{arguments.cases}-{language}.txt")[:: arguments.every]
    truth = {
        str(file): record(one, language, file) for n, one in enumerate(lines) if (file := folder / f"{n}.wav")
    }
    options = {"language": language, "jobs": arguments.jobs, "progress": False}
    nadakata.transcribe(list(truth), words=True, **options)  # A redacting run only reads the cache.
    cuts, outcomes = nadakata.censor(list(truth), out=folder / "redacted", redact=True, **options), []
    for file, items in truth.items():
        own = cuts[cuts.file == file].dropna(subset="start")
        for kind, parts in items:
            times = np.concatenate([np.arange(start, end, 0.01) for start, end in parts])[:, None]
            is_cut = ((times >= own.start.to_numpy()) & (times < own.end.to_numpy())).any(axis=1)
            wrong = 0.01 * np.sum(is_cut != bool(kind))
            outcomes.append((kind, wrong < SLIVER_SECONDS))
            if arguments.errors and wrong >= SLIVER_SECONDS:
                print(
                    f"  {kind}, {wrong:.2f} s:",
                    nadakata.transcribe(file, words=True, **options).word.str.cat(sep=" "),
                )
    print(f"{len(lines)} cases: {summary(outcomes)}")


def digit_runs(text):
    """The digits of each run of numbers that are no amount, time or date."""
    runs, end = [], -2
    for number in read_numbers(tokenize([Utterance(text)])):
        if number.sense is None:
            runs += [""] * (number.first > end + 1)
            runs[-1], end = runs[-1] + number.digits, number.end
    return runs


def calls(arguments, folder):
    """Real calls: can any two digits in a row of a redacted number still be heard?"""
    from corpora import corpus

    table, options = corpus("calls"), {"language": "en", "jobs": arguments.jobs, "progress": False}
    mono = [
        str(Path(file).parent / Path(name).name) for file, name in zip(table.file, table.mono, strict=True)
    ]
    for name, files in {"stereo": list(table.file), "mono": mono}.items():
        words = nadakata.transcribe(files, words=True, **options)
        cuts = nadakata.censor(files, out=folder / name, redact=True, **options).dropna(subset="start")
        found = 0
        for file, own in cuts.groupby("file"):
            said = words[words.file == file]
            middles = (said.start + said.end) / 2
            inside = [" ".join(said.word[middles.between(cut.start, cut.end)]) for cut in own.itertuples()]
            pairs = {
                run[at : at + 2] for one in inside for run in digit_runs(one) for at in range(len(run) - 1)
            }
            again = nadakata.transcribe(folder / name / Path(file).name, **options).text[0]
            left = [run for run in digit_runs(again) if any(pair in run for pair in pairs)]
            found += len(left)
            print(f"  {Path(file).name}: cut {inside}; still heard: {left}")
        print(
            f"{name}: {len(cuts)} cuts of {(cuts.end - cuts.start).sum():.0f} s, {found} runs of digits left"
        )


def speed(arguments):
    """The detector alone on dense text, and what --redact adds to transcribing the calls."""
    from corpora import corpus, timed, warm_up

    utterances = [one for line in lines_of(CASES / "development-en.txt") for one in read_case(line)[0]]
    for times in (10, 100):
        started = time.process_time()
        Detector().find(utterances * times)
        count = times * sum(len(one.text.split()) for one in utterances)
        print(f"{count:,} words: {count / (time.process_time() - started):,.0f} a second")
    files, options = list(corpus("calls").file), {"language": "en", "cache": False, "progress": False}
    warm_up(language="en")
    for name, more in {"plain": {}, "--words": {"words": True}, "--redact": {"redact": True}}.items():
        seconds = timed(lambda more=more: nadakata.transcribe(files, jobs=arguments.jobs, **options, **more))[
            1
        ]
        print(f"{name}: {seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["text", "speech", "calls", "speed"])
    parser.add_argument("--cases", default="test")
    parser.add_argument("--errors", action="store_true")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--language", default="en")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        globals()[given.what](given, *[Path(scratch)] * (given.what in ("speech", "calls")))
