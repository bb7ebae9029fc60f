"""Judge texts by a pretrained classifier: cached, and with the words that drove each flag."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import regex

from nadakata.core.machine import choose_precision
from nadakata.io.cache import Cache, cache_key
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.networks import Networks

if TYPE_CHECKING:
    from nadakata.pretrained.text_classifier import TextClassifier


# Raise it whenever the same text would get another verdict.
_VERSION = 1
_TEXTS_A_BATCH = 1024
_MOST_OMISSIONS = 8
_LEAST_DROP = 0.5
_EDGES = regex.compile(r"^[^\p{L}\p{N}*$@]+|[^\p{L}\p{M}\p{N}*$]+$")

Verdict = tuple[float, dict[str, float]]
Respell = Callable[[str], str]


def classify(
    checkpoint: Checkpoint, texts: Sequence[str], respell: Respell | None, networks: Networks, cache: Cache
) -> list[Verdict]:
    """Each text's log-odds and attributions. `respell` gives what the classifier reads for a written word."""
    precision = choose_precision(networks.machine.device, networks.machine.precision)
    model = checkpoint.digest, checkpoint.settings("config.json"), precision
    method = cache_key("text classifier", _VERSION, *model, respell is not None)
    found = {text: tuple(json.loads(kept)) for text in set(texts) if (kept := cache.get(method + text))}
    if missing := [text for text in dict.fromkeys(texts) if text not in found]:
        verdicts = _Explainer(networks.load(_load, checkpoint), respell or str).read(missing)
        for text, verdict in zip(missing, verdicts, strict=True):
            found[text] = verdict
            cache.put(method + text, json.dumps(verdict).encode())
    return [found[text] for text in texts]


def _load(networks: Networks, checkpoint: Checkpoint) -> "TextClassifier":
    from nadakata.pretrained.text_classifier import TextClassifier

    return TextClassifier(checkpoint, networks.device_config, networks.threads.map)


class _Explainer:
    """Scores texts, and attributes each flag to words.

    A flag is credited to the words that are flagged alone, or else to those whose omission lowers it.

    Omission alone would cost a pass for each word, and finds nothing where two insults cover for each other.
    """

    def __init__(self, classifier: "TextClassifier", respell: Respell) -> None:
        self._classifier, self._respell = classifier, lru_cache(maxsize=1 << 16)(respell)
        self._alone: dict[str, float] = {}

    def read(self, texts: Sequence[str]) -> Iterator[Verdict]:
        """Each text's log-odds and attributions."""
        for first in range(0, len(texts), _TEXTS_A_BATCH):
            yield from self._batch([text.split() for text in texts[first : first + _TEXTS_A_BATCH]])

    def _batch(self, texts: list[list[str]]) -> Iterator[Verdict]:
        read = [self._as_read(words) for words in texts]
        scored = self._classifier.score(read)
        flagged = {
            at: texts[at][read[at].count(" ", 0, start) : read[at].count(" ", 0, end) + 1]
            for at, (log_odds, start, end) in enumerate(scored)
            if log_odds > 0
        }
        bare = {at: [_EDGES.sub("", word).lower() for word in words] for at, words in flagged.items()}
        new = list({word for words in bare.values() for word in words} - self._alone.keys())
        self._alone |= zip(new, self._log_odds([[word] for word in new]), strict=True)
        attributions = {
            at: {word: self._alone[word] for word in words if word and self._alone[word] > 0}
            for at, words in bare.items()
        }
        omissions = [(at, run) for at in flagged if not attributions[at] for run in _runs(len(flagged[at]))]
        shorter = [flagged[at][: run.start] + flagged[at][run.stop :] for at, run in omissions]
        for (at, run), log_odds in zip(omissions, self._log_odds(shorter), strict=True):
            drop = scored[at].log_odds - log_odds
            if drop >= _LEAST_DROP and (phrase := _EDGES.sub("", " ".join(flagged[at][run])).lower()):
                attributions[at][phrase] = drop
        for at, (log_odds, _, _) in enumerate(scored):
            yield (
                log_odds,
                {f'"{said}"': attribution for said, attribution in attributions.get(at, {}).items()},
            )

    def _as_read(self, words: list[str]) -> str:
        return " ".join(map(self._respell, words))

    def _log_odds(self, texts: list[list[str]]) -> list[float]:
        return [scored.log_odds for scored in self._classifier.score(list(map(self._as_read, texts)))]


def _runs(words: int) -> list[slice]:
    size = -(-words // _MOST_OMISSIONS)
    return [slice(first, first + size) for first in range(0, words, size)]
