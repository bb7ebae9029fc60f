"""Greedy decoding of one batch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from nadakata.asr.decoder import Decoding, WhisperDecoder
from nadakata.asr.languages import likeliest, weigh_languages
from nadakata.asr.loops import loop_start
from nadakata.asr.recognizer import Request
from nadakata.asr.stepping import FixedSteps, ShrinkingSteps
from nadakata.asr.vocabulary import Vocabulary
from nadakata.pretrained.whisper_encoder import own_frames

# Fast speech in a script that takes three tokens a letter stays under this.
_TOKENS_A_SECOND = 40


@dataclass
class Hypothesis:
    """`log_probs` and `attention` have one more entry than `tokens`, for the end of the text."""

    languages: dict[str, float]
    no_speech: float
    tokens: list[int] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    attention: list[np.ndarray] = field(default_factory=list)
    ran_away: bool = False

    @property
    def language(self) -> str:
        return likeliest(self.languages)

    @property
    def mean_log_prob(self) -> float:
        return sum(self.log_probs) / len(self.log_probs)

    def cut(self, tokens: int) -> None:
        del self.tokens[tokens:], self.log_probs[tokens + 1 :], self.attention[tokens + 1 :]


class Search:
    def __init__(self, decoder: WhisperDecoder, vocabulary: Vocabulary) -> None:
        self._decoder, self._vocabulary = decoder, vocabulary
        self._device = decoder.numerics.device
        self._suppressed = torch.tensor(vocabulary.suppressed, dtype=torch.long, device=self._device)
        self.fixed_shapes = not decoder.numerics.on_cpu

    def __call__(
        self,
        requests: Sequence[Request],
        outputs: Sequence[Tensor],
        tail_pairs: Tensor | None,
    ) -> list[Hypothesis]:
        """The requests' contexts must be of one length."""
        vocabulary, rows = self._vocabulary, len(requests)
        position = len(vocabulary.prompt("en", requests[0].context))
        room = len(self._decoder.positions) - position
        given = [None if r.text is None else vocabulary.encode(r.text)[:room] for r in requests]
        limits = [
            min(room, 16 + int(request.audio.duration * _TOKENS_A_SECOND)) if tokens is None else len(tokens)
            for request, tokens in zip(requests, given, strict=True)
        ]
        most_tokens = position + max(limits)
        decoding = Decoding(self._decoder, outputs, tail_pairs, most_tokens, fixed=self.fixed_shapes)
        found = self._detect(decoding, requests)
        prompts = torch.tensor(
            [vocabulary.prompt(one.language, r.context) for one, r in zip(found, requests, strict=True)],
            device=self._device,
        )
        fed = 0 if requests[0].context else 1  # Detection has fed the first token already.
        logits, attention = decoding.step(
            prompts[:, fed:], torch.arange(fed, position).to(self._device), position
        )
        steps = (
            FixedSteps(decoding, rows, most_tokens, self._device)
            if self.fixed_shapes
            else ShrinkingSteps(decoding)
        )
        clips, finished = list(range(rows)), [False] * rows
        for written in range(max(limits) + 1):
            tokens, log_probs = self._choose(logits, [given[clip] for clip in clips], written)
            for clip, token, log_prob, row in zip(
                clips, tokens.tolist(), log_probs.tolist(), attention.cpu().numpy(), strict=True
            ):
                if not finished[clip]:
                    found[clip].log_probs.append(log_prob)
                    found[clip].attention.append(row[: own_frames(requests[clip].audio.samples)])
                    finished[clip] = self._extend(found[clip], token, limits[clip], given[clip] is None)
            if all(finished):
                break
            if any(finished[clip] for clip in clips):
                kept = steps.keep([not finished[clip] for clip in clips], position + written)
                clips, tokens = [clips[row] for row in kept], tokens[kept]
            logits, attention = steps.step(tokens, position + written)
        return found

    def _detect(self, decoding: Decoding, requests: Sequence[Request]) -> list[Hypothesis]:
        vocabulary = self._vocabulary
        start = torch.full((len(requests), 1), vocabulary.start, device=self._device)
        logits, _ = decoding.step(start, start.new_zeros(1), 1)
        no_speech = logits.softmax(-1)[:, vocabulary.no_speech].tolist()
        heard = logits[:, list(vocabulary.languages.values())].softmax(-1).tolist()
        return [
            Hypothesis(
                weigh_languages(dict(zip(vocabulary.languages, row, strict=True)), request.languages), silent
            )
            for request, row, silent in zip(requests, heard, no_speech, strict=True)
        ]

    def _choose(
        self, logits: Tensor, given: Sequence[list[int] | None], written: int
    ) -> tuple[Tensor, Tensor]:
        end = self._vocabulary.end
        logits = logits[:, : end + 1]
        allowed = logits.index_fill(1, self._suppressed, -math.inf)
        if written == 0:
            allowed[:, end] = -math.inf
        tokens = allowed.argmax(-1)
        for row, text in enumerate(given):
            if text is not None:
                tokens[row] = text[written] if written < len(text) else end
        return tokens, logits.log_softmax(-1).gather(1, tokens[:, None])[:, 0]

    def _extend(self, hypothesis: Hypothesis, token: int, limit: int, free: bool) -> bool:
        """Add the token, and say whether the text is finished."""
        if token == self._vocabulary.end:
            return True
        loop = loop_start(hypothesis.tokens) if free else None
        if loop is not None or len(hypothesis.tokens) == limit:
            hypothesis.cut(limit if loop is None else loop)
            hypothesis.ran_away = True
            return True
        hypothesis.tokens.append(token)
        return False
