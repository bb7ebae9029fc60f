"""The trained starters: a logistic regression over n-grams, a sentence embedding and the word lists.

`starters/build.py` in the repository trains each with `nadakata.train`, and keeps its arrays in `weights/`.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from nadakata.acoustic.settings import Meaning
from nadakata.core.errors import UsageError
from nadakata.core.target import log_softmax
from nadakata.core.transcript import Transcript
from nadakata.fusion.decision import log_odds_of, simes_peak
from nadakata.heads.inputs import standardise
from nadakata.heads.scorers import LinearScorer
from nadakata.pretrained.pinned import Checkpoints
from nadakata.starters.abuse import unmask_english
from nadakata.starters.list_hits import COLUMNS, Hits, hit_matrix, list_hits
from nadakata.starters.starter import KINDS, TAILS, Judgement
from nadakata.text.ngram_coder import NgramCoder
from nadakata.text.passages import passages, without_punctuation, without_values

WEIGHTS = Path(__file__).with_name("weights")
_MASK = re.compile(r"[a-z][\d*$@#]")

# Gives the texts' embeddings, a row a text.
Embed = Callable[[Meaning, Sequence[str]], np.ndarray]


class TrainedStarter:
    """The classifier of `toxic` or of `scam`. Its classes are `clean` and the starter's `KINDS`."""

    def __init__(self, positive: str, file: Path) -> None:
        arrays = load_file(file)
        self._settings = json.loads(arrays.pop("settings").tobytes())
        self._kinds, self._lists = KINDS[positive], self._settings["lists"]
        self._tail = TAILS[positive]
        self._meaning = Meaning.model_validate(self._settings["meaning"])
        self._mean, self._scale = arrays["mean"], arrays["scale"]
        self._coders = [
            NgramCoder(**own["arguments"]).load_state({"terms": own["terms"], "idf": arrays[f"idf {index}"]})
            for index, own in enumerate(self._settings.pop("ngrams"))
        ]
        blocks = [*(f"ngrams {index}" for index in range(len(self._coders))), "meaning", "lists"]
        self._scorers = [LinearScorer(arrays[name].astype(np.float64), np.zeros(1)) for name in blocks]
        self._bias = arrays["bias"]

    def check(self, checkpoints: Checkpoints) -> None:
        """Raise UsageError unless the sentence encoder at hand is the one that it learnt from."""
        if not checkpoints.named(self._meaning.model).matches(self._settings["digest"]):
            raise UsageError(
                f"{self._meaning.model} does not hold the weights that the starters learnt from."
            )

    def judge(self, texts: Sequence[tuple[str, str]], embed: Embed) -> list[Judgement]:
        """A judgement for each text and its language, from those of its passages."""
        written = [_passages_of(text) for text, _ in texts]
        read = [
            [(as_read(passage), language) for passage in own]
            for own, (_, language) in zip(written, texts, strict=True)
        ]
        rows = {one: row for row, one in enumerate(dict.fromkeys(one for own in read for one in own))}
        hits = [list_hits(self._lists, *one) for one in rows]
        logits = self._logits(list(rows), hits, embed)
        judgements = []
        for quotes, own, (_, language) in zip(written, read, texts, strict=True):
            indices = [rows[one] for one in own]
            judgements.append(self._pool(quotes, logits[indices], [hits[row] for row in indices], language))
        return judgements

    def _logits(self, texts: Sequence[tuple[str, str]], hits: Sequence[Hits], embed: Embed) -> np.ndarray:
        """Of shape (texts, 1 + kinds), with `clean` first."""
        transcripts = [Transcript(*one) for one in texts]
        blocks = [
            *(coder.transform(transcripts) for coder in self._coders),
            standardise(embed(self._meaning, [text for text, _ in texts]), self._mean, self._scale),
            hit_matrix(self._lists, hits),
        ]
        return sum((one.scores(X) for one, X in zip(self._scorers, blocks, strict=True)), self._bias)

    def _pool(self, quotes: list[str], logits: np.ndarray, hits: list[Hits], language: str) -> Judgement:
        """One text's judgement. A kind's score is its passage's, times its odds against the likeliest."""
        odds = -log_odds_of(logits, 0)
        shares = np.exp(logits[:, 1:] - logits[:, 1:].max(axis=1, keepdims=True))
        scores = (1 - np.exp(log_softmax(logits)[:, :1])) * shares
        kinds = {
            kind: (float(own.max()), quotes[int((odds + np.log(share + 1e-30)).argmax())])
            for kind, own, share in zip(self._kinds, scores.T, shares.T, strict=True)
        }
        worst, attributions = int(odds.argmax()), {}
        if odds[worst] > 0:
            kind = int(shares[worst].argmax())
            weights = dict(zip(COLUMNS[self._lists], self._scorers[-1].weights, strict=True))
            for column, (strength, words) in hits[worst].items():
                if (push := strength * (weights[column][1 + kind] - weights[column][0])) > 0:
                    attributions[f'"{words}"'] = float(push)
            lead = max([float(odds[worst]), *attributions.values()])
            attributions = {f'{self._kinds[kind]}: "{quotes[worst]}"': lead} | attributions
        return Judgement(simes_peak(odds, *self._tail), language, attributions, kinds)


def as_read(text: str) -> str:
    """A text as the starters learn and read it. The encoder would not know a masked word such as "sh1t"."""
    words = without_punctuation(without_values(text)).split()
    return " ".join(unmask_english(word) if _MASK.search(word) else word for word in words)


def rows_file(positive: str) -> Path:
    """The file with the hashes of the lines that trained the starter which flags this class."""
    return WEIGHTS / f"{positive}.rows.json"


@cache
def trained_starter(positive: str) -> TrainedStarter:
    """The shipped classifier that flags the class `positive`."""
    return TrainedStarter(positive, WEIGHTS / f"{positive}.safetensors")


def _passages_of(text: str) -> list[str]:
    """The passages that hold a letter. Double quotes are left out, since reasons put them around it."""
    words = text.replace('"', " ").split()
    found = (" ".join(words[one]) for one in passages(words))
    return [passage for passage in found if any(map(str.isalpha, as_read(passage)))]
