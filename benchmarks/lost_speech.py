"""Whether all speech is written, and in its own language.

python benchmarks/lost_speech.py splices|lone_words|emotions|librispeech [SEED [COUNT]]
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from corpora import INDOWAVE_SENTENCE, corpus, describe_machine, short_english, transcribe, warm_up
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq
from splicing import samples, write
from word_errors import count_errors, normaliser, rate

import nadakata
from nadakata.core.audio import RATE
from nadakata.core.letters import letters_of

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# What each kind of splice holds, and the --language that it is read with.
KINDS = [
    (("digits", "en"), "id,en"),
    (("en", "en"), "en"),
    (("id", "en"), "id,en"),
    (("digits", "en"), None),
    (("de", "en"), None),
]
_LEAST_LIKENESS = 65


def trimmed(sound):
    """Without the quiet at its ends, so that a pause is as long as it is said to be."""
    level = np.convolve(sound**2, np.ones(320), "same")
    loud = np.flatnonzero(level > level.max() / 1000)
    return sound[max(0, loud[0] - 480) : loud[-1] + 480]


def spliced(pieces, pauses):
    gaps = [np.zeros(int(pause * RATE), np.float32) for pause in pauses]
    return np.concatenate([part for pair in zip(pieces, gaps, strict=True) for part in pair])


def make_splices(seed, count):
    """Yields each splice's samples, its pieces as (source, text), and its --language."""
    rng, commands = np.random.default_rng(seed), corpus("commands")
    commands["text"] = [Path(file).name.split("_")[0] for file in commands.file]
    digits = commands[commands.text.isin(DIGITS)]
    sentences = {
        "en": pd.concat([corpus("librispeech"), corpus("timit")]).query("duration <= 5"),
        "id": corpus("indowave").assign(text=INDOWAVE_SENTENCE),
        "de": corpus("emodb").query("duration <= 4"),
    }

    def piece(source):
        rows = (
            digits.sample(4, random_state=rng)
            if source == "digits"
            else sentences[source].sample(random_state=rng)
        )
        sounds = [trimmed(samples(file)) for file in rows.file]
        sounds = [sound / np.abs(sound).max() for sound in sounds]
        sound = spliced(sounds, [*rng.uniform(0.1, 0.6, len(rows) - 1), 0])
        return sound * rng.uniform(0.25, 0.8), (source, " ".join(rows.text))

    for number in range(count):
        sources, language = KINDS[number % len(KINDS)]
        sounds, said = zip(*map(piece, rng.permutation(sources).tolist()), strict=True)
        sound = spliced(sounds, [rng.uniform(0.2, 1.8), 0.2])
        yield (sound + rng.normal(0, 3e-4, len(sound))).astype(np.float32), said, language


def is_written(source, said, text):
    """Three of four digits in order, or a passage much like the sentence. A translation is not."""
    if source == "digits":
        spelt = re.sub(r"\d", lambda digit: f" {DIGITS[int(digit[0])]} ", text.lower())
        return LCSseq.similarity(said.split(), re.findall("[a-z]+", spelt)) >= 3
    if source == "en":  # Whisper writes "22" for "twenty-two".
        said, text = normaliser()(said), normaliser()(text)
    said, text = letters_of(said), letters_of(text)
    return fuzz.partial_ratio(said, text.ljust(len(said))) >= _LEAST_LIKENESS


def splices(seed=1, count=200):
    with tempfile.TemporaryDirectory() as folder:
        made = pd.DataFrame(
            [
                (write(f"{folder}/{number}.wav", sound), said, language or "")
                for number, (sound, said, language) in enumerate(make_splices(seed, count))
            ],
            columns=["file", "said", "language"],
        )
        lost = 0
        for language, rows in made.groupby("language"):
            texts = transcribe(rows.file, language=language or None).text
            for number, said, text in zip(rows.index, rows.said, texts, strict=True):
                if not all(is_written(*piece, text) for piece in said):
                    lost += 1
                    print(f"{number}, --language {language or 'absent'}: {said} as {text!r}", flush=True)
    print(f"{lost} of {count} splices lose a piece")


def indonesian_words(seed, count):
    """Each word of some IndoWave clips, cut out at its aligned edges. Even seeds get the even speakers."""
    table = corpus("indowave").assign(text=INDOWAVE_SENTENCE)
    table = table[table.speaker.astype(int) % 2 == seed % 2].sample(count // 5, random_state=seed)
    words = nadakata.transcribe(table[["file", "text", "language"]], align=True).dropna(subset="word")
    for word in words.itertuples():
        yield np.pad(samples(word.file)[int(word.start * RATE) : int(word.end * RATE)], RATE // 5)


def english_words(seed, count):
    return corpus("commands").query("label != 'silence'").sample(count, random_state=seed).file


def lone_words(seed=1, count=200):
    with tempfile.TemporaryDirectory() as folder:
        cut = [write(f"{folder}/{n}.wav", word) for n, word in enumerate(indonesian_words(seed, count))]
        for language, files in (("id", cut), ("en", english_words(seed, count))):
            found = transcribe(files, language="id,en").language
            right, written = sum(found == language), found.notna().sum()
            print(f"{language}: {right} of {len(found)} words are called so; {written} get text", flush=True)


def emotions():
    for name, table in (
        ("emodb", corpus("emodb").query("label == 'fear'")),
        ("indowave", corpus("indowave")),
    ):
        empty = table.file[transcribe(table.file).text.to_numpy() == ""]
        print(f"{name}: {len(empty)} of {len(table)} get no text {list(empty)}", flush=True)


def librispeech():
    """Word errors, and CPU time, which other programs disturb less than the clock."""
    table = short_english()
    warm_up()
    for language in ("en", "id,en"):
        started = time.process_time()
        texts = transcribe(table.file, language=language).text
        seconds = time.process_time() - started
        print(f"{language}: WER {rate(count_errors(table.text, texts)):.2f} in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    print(describe_machine())
    checks = {check.__name__: check for check in (splices, lone_words, emotions, librispeech)}
    checks[sys.argv[1]](*map(int, sys.argv[2:]))
