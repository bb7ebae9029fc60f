"""The likelihood of many texts for one window, in one pass of the decoder over the tokens that they share."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from nadakata.asr.whisper.decoder import WhisperDecoder
from nadakata.asr.whisper.encoder import HEAD_WIDTH
from nadakata.asr.whisper.kv_cache import by_head, frame_bias
from nadakata.asr.whisper.merging import Frames
from nadakata.pretrained.device import check_finite

Tokens = tuple[int, ...]

_NODES_AT_ONCE = 256


class TokenTree:
    """A prefix tree of texts, with the decoder's state at each node.

    Each node is a text, and attends to its own beginnings alone. Tokens above `end` are never scored.
    """

    def __init__(self, decoder: WhisperDecoder, output: Frames, tail_pairs: Tensor | None, end: int) -> None:
        self._decoder, self._end = decoder, end
        pairs = [block.cross_pairs(output.states) for block in decoder.blocks]
        if tail_pairs is not None:
            pairs = [torch.cat(both) for both in zip(tail_pairs, pairs, strict=True)]
        self._cross_pairs = [by_head(one).contiguous() for one in pairs]
        self._bias = decoder.device_config.place(frame_bias([output], tail_pairs is not None, len(output)))
        self._past = [pairs[:, :, :0] for pairs in self._cross_pairs]
        self._lines: dict[Tokens, list[int]] = {(): []}  # The numbers of each text's nodes.
        self._states: list[Tensor] = []

    @property
    def longest(self) -> int:
        """The most tokens that a text can have."""
        return len(self._decoder.positions)

    def log_probs(self, texts: Sequence[tuple[Tokens, Tokens]]) -> list[list[float]]:
        """For each beginning and ending, the log-probability of every token of the ending."""
        questions = [(start + rest[:at], token) for start, rest in texts for at, token in enumerate(rest)]
        answers = iter(self._next_tokens(questions) if questions else ())
        return [list(islice(answers, len(rest))) for _, rest in texts]

    def likeliest_next(
        self, texts: Sequence[Tokens], count: int, banned: Sequence[int]
    ) -> list[dict[int, float]]:
        """For each text, the `count` likeliest next tokens with their log-probabilities."""
        self._grow(texts)
        states = torch.stack([self._states[self._lines[text][-1]] for text in texts])
        log_probs = self._decoder.logits(states).float()[:, : self._end + 1].log_softmax(-1)
        log_probs[:, list(banned)] = -math.inf
        values, tokens = log_probs.topk(count)
        return [dict(zip(*row, strict=True)) for row in zip(tokens.tolist(), values.tolist(), strict=True)]

    def _next_tokens(self, questions: Sequence[tuple[Tokens, int]]) -> list[float]:
        texts = {text: None for text, _ in questions}
        self._grow(texts)
        indices = {text: index for index, text in enumerate(texts)}
        states = torch.stack([self._states[self._lines[text][-1]] for text in texts])
        rows, tokens = torch.tensor([(indices[text], token) for text, token in questions]).T.to(states.device)
        found = torch.empty(len(questions), device=states.device)
        for first in range(0, len(states), _NODES_AT_ONCE):
            logits = self._decoder.logits(states[first : first + _NODES_AT_ONCE])[:, : self._end + 1]
            check_finite(logits, self._decoder.model_name)
            asked = (first <= rows) & (rows < first + _NODES_AT_ONCE)
            found[asked] = logits.float().log_softmax(-1)[rows[asked] - first, tokens[asked]]
        return found.tolist()

    def _grow(self, texts: Iterable[Tokens]) -> None:
        new = []
        for text in texts:
            known = next(length for length in range(len(text), -1, -1) if text[:length] in self._lines)
            for length in range(known + 1, len(text) + 1):
                self._lines[text[:length]] = [*self._lines[text[: length - 1]], len(self._lines) - 1]
                new.append(text[:length])
        for first in range(0, len(new), _NODES_AT_ONCE):
            self._states += self._feed(new[first : first + _NODES_AT_ONCE])

    def _feed(self, texts: Sequence[Tokens]) -> Tensor:
        decoder, count = self._decoder, len(texts)
        x = decoder.embeddings[[text[-1] for text in texts]] + decoder.positions[[len(t) - 1 for t in texts]]
        hidden = torch.full((count, len(self._states) + count), -math.inf)
        for row, text in zip(hidden, texts, strict=True):
            row[self._lines[text]] = 0
        hidden = decoder.device_config.place(hidden)
        for number, block in enumerate(decoder.blocks):
            qkv = block.qkv(block.attention_norm(x)).view(count, 3, -1, HEAD_WIDTH).permute(1, 2, 0, 3)
            self._past[number] = torch.cat([self._past[number], qkv[1:]], dim=2)
            x += block.attention_out(_attend(qkv[0], self._past[number], hidden))
            queries = block.cross_query(block.cross_norm(x)).view(count, -1, HEAD_WIDTH).transpose(0, 1)
            x += block.cross_out(_attend(queries, self._cross_pairs[number], self._bias))
            x += block.feed_forward(x)
        return decoder.final_norm(x)


def _attend(queries: Tensor, pairs: Tensor, bias: Tensor) -> Tensor:
    mixed = functional.scaled_dot_product_attention(queries[None], pairs[:1], pairs[1:], bias, scale=1.0)
    return mixed[0].transpose(0, 1).flatten(1)
