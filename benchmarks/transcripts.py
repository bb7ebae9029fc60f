"""How right the transcripts are.

python benchmarks/transcripts.py one_word|word_times|noise|languages|hints|shortcuts [MODEL]
python benchmarks/transcripts.py sizes MODEL...
"""

import sys
import time
from collections import Counter
from contextlib import nullcontext
from difflib import SequenceMatcher
from unittest import mock

import numpy as np
from corpora import INDOWAVE_SENTENCE, corpus, describe_machine, short_english, timed, transcribe, warm_up
from speed import calls
from word_errors import count_errors, normaliser, paired_difference, rate

import nadakata
from nadakata.core.letters import letters_of
from nadakata.core.options import DEFAULT_ASR
from nadakata.pretrained.networks import resident_networks


def one_word(asr=DEFAULT_ASR):
    table = corpus("commands").query("label not in ('silence', 'unknown')").sample(300, random_state=0)
    for full_padding in (False, True):
        texts = transcribe(table.file, asr=asr, language="en", full_padding=full_padding).text
        right = np.mean(texts.map(letters_of).to_numpy() == table.label.to_numpy())
        print(f"full padding {full_padding}: {right:.1%} right, {sum(texts == '')} empty", flush=True)


def edge_error(words):
    """The mean distance of starts and ends from TIMIT's, over the words that match."""
    truth, errors = corpus("timit", "words.csv"), []
    truth = truth[truth.file.isin(words.file)]
    for file, true in truth.groupby("file"):
        found = words[words.file == file]
        spellings = ([letters_of(word) for word in table.word] for table in (true, found))
        for a, b, size in SequenceMatcher(None, *spellings, autojunk=False).get_matching_blocks():
            edges = ["start", "end"]
            errors += list(true[edges].to_numpy()[a : a + size] - found[edges].to_numpy()[b : b + size])
    return f"{1000 * np.abs(errors).mean():.0f} ms over {len(errors) / len(truth):.0%} of the words"


def word_times(asr=DEFAULT_ASR):
    table, seconds = corpus("timit"), {False: [], True: []}
    warm_up(asr=asr)
    for words in (False, True, False, True):
        found, took = timed(lambda words=words: transcribe(table.file, asr=asr, language="en", words=words))
        seconds[words].append(took)
    print(
        f"recognised: {edge_error(found)}; {min(seconds[False]):.1f} s, with words {min(seconds[True]):.1f} s"
    )
    print(f"aligned: {edge_error(nadakata.transcribe(table, align=True, asr=asr, cache=False))}")


def noise(asr=DEFAULT_ASR):
    for name, table in (
        ("noise", corpus("noise")),
        ("silence", corpus("commands").query("label == 'silence'")),
    ):
        texts = transcribe(table.file, asr=asr).text
        print(f"{name}: {sum(texts != '')} of {len(texts)} get text {[text for text in texts if text]}")


def languages(asr=DEFAULT_ASR):
    for name in ("indowave", "librispeech"):
        table = corpus(name)
        found = transcribe(table.file, asr=asr, language="id,en").language
        print(f"{name}: {np.mean(found == table.language):.1%} of {len(table)}", flush=True)


def hints(asr=DEFAULT_ASR):
    """Recall of swear words given as hints, and how often those hints then appear in clean speech."""
    swearing, clean = corpus("tapad").sample(150, random_state=0), short_english()[:100]
    listed = sorted(set(swearing.text))
    for given in (None, listed):
        texts = transcribe(swearing.file, asr=asr, language="en", hints=given).text
        recall = np.mean(texts.map(letters_of).to_numpy() == swearing.text.map(letters_of).to_numpy())
        texts = transcribe(clean.file, asr=asr, language="en", hints=given).text
        said, written = (Counter(normaliser()(" ".join(column)).split()) for column in (clean.text, texts))
        invented = [word for word in (written - said).elements() if word in listed]
        errors = rate(count_errors(clean.text, texts))
        print(f"{len(given or ())} hints: recall {recall:.0%}; clean WER {errors:.2f}, invented {invented}")
    words = corpus("commands").query("label not in ('silence', 'unknown')").sample(150, random_state=0)
    near = ["guess", "nose", "cup", "town", "lift", "light", "own", "cough", "shop", "goal"]
    for given in (None, near):
        texts = transcribe(words.file, asr=asr, language="en", hints=given).text
        print(f"{len(given or ())} near misses: written {texts.map(letters_of).isin(near).sum()} times")


def shortcuts(asr=DEFAULT_ASR):
    """What merging frames saves and costs, on one core."""
    tables = {
        "clips": (short_english(), "en"),
        "long": (corpus("long"), "en"),
        "calls": (calls(), "en"),
        "Indonesian": (corpus("indowave")[::2].assign(text=INDOWAVE_SENTENCE), "id"),
    }
    found = {}
    for merging in (False, True):
        resident_networks.cache_clear()
        with nullcontext() if merging else mock.patch("nadakata.asr.loading.merge_limits", return_value={}):
            warm_up(asr=asr, jobs=1)
        for name, (table, language) in tables.items():
            started = time.process_time()
            texts = transcribe(table.file, asr=asr, language=language, jobs=1).text
            seconds = time.process_time() - started
            errors = count_errors(table.text, texts, language)
            difference = paired_difference(errors, found.setdefault(name, errors))
            print(
                f"{name}, merging {merging}: {seconds:.1f} s, WER {rate(errors):.2f}, {difference}",
                flush=True,
            )


def sizes(*models):
    english, indonesian, timit = short_english()[::2], corpus("indowave")[::5], corpus("timit")[::4]
    for asr in models:
        warm_up(asr=asr)
        texts, seconds = timed(lambda asr=asr: transcribe(english.file, asr=asr, language="en").text)
        line = f"{asr}: English {english.duration.sum() / seconds:.0f} × real time, WER "
        line += f"{rate(count_errors(english.text, texts)):.1f}"
        if "wav2vec2" not in asr and not asr.endswith(".en"):
            texts, seconds = timed(lambda asr=asr: transcribe(indonesian.file, asr=asr, language="id").text)
            errors = count_errors([INDOWAVE_SENTENCE] * len(texts), texts, "id")
            line += f"; Indonesian {indonesian.duration.sum() / seconds:.0f} ×, WER {rate(errors):.1f}"
        words = transcribe(timit.file, asr=asr, language="en", words=True)
        print(f"{line}; word edges {edge_error(words)}", flush=True)


if __name__ == "__main__":
    print(describe_machine())
    checks = {
        check.__name__: check for check in (one_word, word_times, noise, languages, hints, shortcuts, sizes)
    }
    checks[sys.argv[1]](*sys.argv[2:])
