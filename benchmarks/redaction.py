"""How many personal values --redact removes, and how many amounts, times and dates it leaves.

python benchmarks/redaction.py text [--cases development] [--errors]
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from nadakata.redaction.detector import Detector
from nadakata.redaction.tokens import Utterance

CASES = Path(__file__).parent / "redaction_cases"
MARK = re.compile(r"\{(\S+) (.*?)\}|<(.*?)>")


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
    covered = {
        (one.utterance, at): one.kind
        for one in Detector().find(utterances)
        for at in range(one.start, one.end)
    }
    for kind, places in items:
        own = [
            covered.get((u, at))
            for u, start, end in places
            for at in range(start, end)
            if utterances[u].text[at].isalnum()
        ]
        yield kind, all(own) if kind else not any(own), set(filter(None, own))


def lines_of(file):
    return [line for line in file.read_text("utf-8").splitlines() if line and not line.startswith("#")]


def text(arguments):
    for file in sorted(CASES.glob(f"{arguments.cases}*.txt")):
        counts = Counter()
        for line in lines_of(file):
            for kind, is_right, tags in judge(line):
                counts["values" if kind else "plain"] += 1
                counts["removed" if kind else "kept"] += is_right
                is_named = bool(kind) and any(tag.startswith(kind) for tag in tags)
                counts["named"] += is_named
                if arguments.errors and not (is_right and (is_named or not kind)):
                    print("  tag " if is_right else "  left" if kind else "  lost", kind, *tags, "|", line)
        print(
            f"{file.name}: {counts['removed']} of {counts['values']} values removed, {counts['named']} "
            f"under the right tag; {counts['kept']} of {counts['plain']} amounts and dates kept"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["text"])
    parser.add_argument("--cases", default="test")
    parser.add_argument("--errors", action="store_true")
    arguments = parser.parse_args()
    globals()[arguments.what](arguments)
