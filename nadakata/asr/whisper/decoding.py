"""Decoding: the greedy loop over a batch, and beam searches for the windows that need more."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.decoder import DecoderState, FixedSteps, WhisperDecoder
from nadakata.asr.whisper.encoder import FRAME_SAMPLES, own_frames
from nadakata.asr.whisper.languages import likeliest, weigh_languages
from nadakata.asr.whisper.merging import Frames
from nadakata.asr.whisper.token_tree import Tokens, TokenTree
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.pretrained.device import overflow_error
from nadakata.pretrained.vad import FRAME

# Fast speech in a script that takes three tokens a letter stays under this.
_TOKENS_A_SECOND = 40
_BEAMS = 5
# With fewer, keyword spotting could rule out fewer trials without the audio.
_RIVALS = 64
_PHRASE_MARGIN = 3  # In the voice detector's frames.

_LONGEST_PHRASE = 40
# People do repeat themselves, so a loop must be both long and often round.
_LEAST_TOKENS = 32
_LEAST_ROUNDS = 4


@dataclass
class Hypothesis:
    """The text that the decoder wrote for one window, with all that is known of it.

    `log_probs`, `attention` and `rivals` have one more entry than `tokens`, for the end of the text. Each of
    the `rivals` has two rows: the likeliest tokens in that place, and their log probabilities. `languages`
    are the allowed ones' probabilities, and `language_probs` those of all. Where there is a choice,
    `phrase_language_probs` has the latter for each of several phrases. It `ran_away` if it looped or outgrew
    its limit.
    """

    languages: dict[str, float]
    no_speech: float
    tokens: list[int] = field(default_factory=list)
    log_probs: list[float] = field(default_factory=list)
    attention: list[np.ndarray] = field(default_factory=list)
    rivals: list[np.ndarray] = field(default_factory=list)
    ran_away: bool = False
    language_probs: dict[str, float] = field(default_factory=dict)
    phrase_language_probs: list[dict[str, float]] = field(default_factory=list)

    @property
    def language(self) -> str:
        """The language that it was decoded in."""
        return likeliest(self.languages)

    @property
    def mean_log_prob(self) -> float:
        """The mean log probability of its tokens and its end."""
        return sum(self.log_probs) / len(self.log_probs)

    def cut(self, tokens: int) -> None:
        """Keep only the first `tokens` tokens."""
        del self.tokens[tokens:], self.log_probs[tokens + 1 :], self.attention[tokens + 1 :]
        del self.rivals[tokens + 1 :]


class GreedyDecoder:
    """Detects each window's language, then takes the likeliest token at each step, or the given text's."""

    def __init__(self, decoder: WhisperDecoder, vocabulary: WhisperVocabulary) -> None:
        self._decoder, self._vocabulary = decoder, vocabulary
        self._device = decoder.device_config.device
        self._suppressed = torch.tensor(vocabulary.suppressed, dtype=torch.long, device=self._device)
        self.fixed_shapes = not decoder.device_config.on_cpu

    def __call__(
        self,
        requests: Sequence[AsrRequest],
        outputs: Sequence[Frames],
        tail_pairs: Tensor | None,
    ) -> list[Hypothesis]:
        """A hypothesis for each request. The requests' contexts must be of one length."""
        vocabulary, rows = self._vocabulary, len(requests)
        position = len(vocabulary.prompt("en", requests[0].context))
        room = len(self._decoder.positions) - position
        given = [None if r.text is None else vocabulary.encode(r.text)[:room] for r in requests]
        limits = [
            min(room, 16 + int(request.audio.duration * _TOKENS_A_SECOND)) if tokens is None else len(tokens)
            for request, tokens in zip(requests, given, strict=True)
        ]
        most_tokens = position + max(limits)
        state = DecoderState(self._decoder, outputs, tail_pairs, most_tokens, fixed=self.fixed_shapes)
        found = self._detect(state, requests)
        prompts = torch.tensor(
            [vocabulary.prompt(one.language, r.context) for one, r in zip(found, requests, strict=True)],
            device=self._device,
        )
        fed = 0 if requests[0].context else 1  # Detection has fed the first token already.
        logits, attention = state.step(
            prompts[:, fed:], torch.arange(fed, position).to(self._device), position
        )
        step = (
            FixedSteps(state, rows, most_tokens, self._device).step if self.fixed_shapes else state.step_one
        )
        clips, finished, forced = list(range(rows)), [False] * rows, self._forced(given, max(limits) + 1)
        frames = [own_frames(request.audio.samples) for request in requests]
        for written in range(max(limits) + 1):
            tokens, scored = self._choose(logits, forced[:, written], written)
            results = torch.cat([scored, attention], dim=1).cpu().numpy()  # A step's one wait for a GPU.
            if not np.isfinite(results).all():
                raise overflow_error(self._decoder.model_name)
            for clip, row in zip(clips, results, strict=True):
                if not finished[clip]:
                    requests[clip].on_token()
                    own, one = row[: scored.shape[1]].reshape(2, -1), found[clip]
                    one.log_probs.append(float(own[1, 0]))
                    one.rivals.append(own[:, 1:].copy())
                    one.attention.append(outputs[clip].spread(row[own.size :])[: frames[clip]])
                    finished[clip] = self._extend(one, int(own[0, 0]), limits[clip], given[clip] is None)
            if all(finished):
                break
            if not self.fixed_shapes and any(finished[clip] for clip in clips):
                kept = state.keep([not finished[clip] for clip in clips], position + written)
                clips, tokens, forced = [clips[row] for row in kept], tokens[kept], forced[kept]
            logits, attention = step(tokens, position + written)
        return found

    def _detect(self, state: DecoderState, requests: Sequence[AsrRequest]) -> list[Hypothesis]:
        vocabulary = self._vocabulary
        start = torch.full((len(requests), 1), vocabulary.start, device=self._device)
        logits, _ = state.step(start, start.new_zeros(1), 1)
        no_speech = logits.softmax(-1)[:, vocabulary.no_speech].tolist()
        found = [
            Hypothesis(
                weigh_languages(language_probs, request.languages), silent, language_probs=language_probs
            )
            for request, language_probs, silent in zip(
                requests, self._languages(logits), no_speech, strict=True
            )
        ]
        if vocabulary.multilingual:
            self._detect_in_phrases(state, requests, found)
        return found

    def _detect_in_phrases(
        self, state: DecoderState, requests: Sequence[AsrRequest], found: Sequence[Hypothesis]
    ) -> None:
        """Ask for the language again, attending to one phrase at a time. It takes no pass of the encoder."""
        counts = [
            len(one.phrases) if len(one.languages) != 1 and one.text is None and len(one.phrases) > 1 else 0
            for one in requests
        ]
        if not (most := max(counts)):
            return
        spans = np.tile([0, 1], (len(requests), most, 1))
        for row in np.flatnonzero(counts).tolist():
            phrases = np.add(requests[row].phrases, [-_PHRASE_MARGIN, _PHRASE_MARGIN])
            spans[row, : counts[row]] = phrases * FRAME // FRAME_SAMPLES
        logits = state.first_logits(self._vocabulary.start, spans)
        language_probs = self._languages(logits)
        for row, (hypothesis, count) in enumerate(zip(found, counts, strict=True)):
            hypothesis.phrase_language_probs = language_probs[row * most : row * most + count]

    def _languages(self, logits: Tensor) -> list[dict[str, float]]:
        languages = self._vocabulary.languages
        rows = logits[:, list(languages.values())].softmax(-1).tolist()
        return [dict(zip(languages, row, strict=True)) for row in rows]

    def _forced(self, given: Sequence[list[int] | None], length: int) -> Tensor:
        """Each row's given tokens and then the end, or -1 where the decoder is to choose: (rows, length)."""
        ends = [self._vocabulary.end] * length
        rows = [[-1] * length if text is None else (text + ends)[:length] for text in given]
        return torch.tensor(rows, device=self._device)

    def _choose(self, logits: Tensor, forced: Tensor, written: int) -> tuple[Tensor, Tensor]:
        """Each row's token. Then, in one row, that token and its rivals before their log probabilities."""
        end = self._vocabulary.end
        logits = logits[:, : end + 1]
        allowed = logits.index_fill(1, self._suppressed, -math.inf)
        if written == 0:
            allowed[:, end].fill_(-math.inf)
        # NumPy's is over ten times as fast as torch's on a CPU.
        best = torch.from_numpy(allowed.numpy().argmax(-1)) if allowed.is_cpu else allowed.argmax(-1)
        tokens = torch.where(forced < 0, best, forced)
        scored = torch.cat([tokens[:, None], logits.topk(_RIVALS).indices], dim=1)
        return tokens, torch.cat([scored.float(), logits.log_softmax(-1).gather(1, scored)], dim=1)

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


def beam_search(
    tree: TokenTree, vocabulary: WhisperVocabulary, greedy: Hypothesis, least: float
) -> Tokens | None:
    """The text with the highest mean log probability that a beam finds, up to twice as long as `greedy`.

    It gives up on a beginning as soon as no ending could bring it to `least`, so it may find none.
    """
    language, most_tokens = greedy.language, 2 * len(greedy.log_probs)
    prompt = tuple(vocabulary.prompt(language))
    beams: dict[Tokens, float] = {(): 0.0}
    finished: dict[Tokens, float] = {}
    for length in range(min(most_tokens, tree.longest - len(prompt))):
        banned = vocabulary.suppressed if length else [*vocabulary.suppressed, vocabulary.end]
        following = tree.likeliest_next([prompt + text for text in beams], _BEAMS, banned)
        longer = Counter[Tokens]()
        for (text, total), options in zip(beams.items(), following, strict=True):
            longer.update({(*text, token): total + log_prob for token, log_prob in options.items()})
        beams = dict(longer.most_common(_BEAMS))
        finished |= {
            text[:-1]: beams.pop(text) / len(text) for text in list(beams) if text[-1] == vocabulary.end
        }
        least = max([least, *finished.values()])
        beams = {text: total for text, total in beams.items() if total > least * most_tokens}
        if len(finished) >= _BEAMS or not beams:
            break
    return max(finished, key=finished.__getitem__, default=None)


def likeliest_digits(tree: TokenTree, vocabulary: WhisperVocabulary, language: str, count: int) -> str:
    """Beam search for `count` words, each of which must be a digit."""
    prompt = tuple(vocabulary.prompt(language))
    digits = [tuple(vocabulary.encode(str(digit))) for digit in range(10)]
    beams: list[Tokens] = [()]
    for endings in [digits] * count + [[(vocabulary.end,)]]:
        texts = [text + ending for text in beams for ending in endings]
        totals = np.array([sum(one) for one in tree.log_probs([(prompt, text) for text in texts])])
        beams = [texts[at] for at in np.argsort(-totals, kind="stable")[:_BEAMS]]
    return vocabulary.decode(beams[0][:-1])


def loop_start(tokens: Sequence[int]) -> int | None:
    """Where the repetition begins, if `tokens` end in a loop: the start of its second round."""
    if len(tokens) < _LEAST_TOKENS:
        return None
    for period in range(1, min(_LONGEST_PHRASE, len(tokens) // _LEAST_ROUNDS) + 1):
        length = max(_LEAST_TOKENS, period * _LEAST_ROUNDS)
        if tokens[-1] == tokens[-1 - period] and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return None
