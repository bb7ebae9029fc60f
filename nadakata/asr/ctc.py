"""Speech models with a CTC head, such as wav2vec2, through transformers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import transformers
from torch import Tensor
from torchaudio.functional import forced_align, merge_tokens

from nadakata.asr.recognizer import AsrRequest, Encoding, OnClip, Pool, Written, lower_depth
from nadakata.asr.whisper.hallucinations import holds_a_word, is_surely_speech
from nadakata.core.audio import Audio
from nadakata.core.errors import UsageError
from nadakata.core.transcript import Keyword, Segment, Word
from nadakata.io.languages import ANY_OTHER
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.device import DeviceConfig
from nadakata.pretrained.encoders import load_model, load_part, loading, model_inputs
from nadakata.pretrained.threads import InferenceThreads


class CtcRecognizer:
    """A `Recognizer` with greedy CTC decoding and forced alignment.

    Clips go through one at a time, since padding changes what many of these models write.
    """

    def __init__(
        self, checkpoint: Checkpoint, device_config: DeviceConfig, threads: InferenceThreads
    ) -> None:
        self._threads, self._name = threads, checkpoint.name
        with loading(f"{checkpoint.name} is neither Whisper nor a CTC speech model"):
            model = load_model(transformers.AutoModelForCTC, checkpoint, unused=("masked_spec_embed",))
            self._prepare = load_part(transformers.AutoFeatureExtractor, checkpoint)
            self._tokenizer = load_part(transformers.AutoTokenizer, checkpoint)
        self._model = model.to(device_config.device, device_config.attention_dtype)
        self._blank: int = self._tokenizer.pad_token_id

    def knows(self, language: str) -> bool:
        """Whether it accepts the language. It tells none from another, so it cannot look for others."""
        return language != ANY_OTHER

    def encode(
        self, clips: Sequence[Audio], *, pool: Pool | None, whole: bool, on_clip: OnClip
    ) -> list[Encoding]:
        """Each clip's pooled lower layers, and its frames' log probabilities. Every layer always runs."""

        def run(clip: Audio) -> Encoding:
            result = self._model(
                **model_inputs(self._prepare, clip.samples, self._model), output_hidden_states=True
            )
            layers = [states[0] for states in result.hidden_states[1:]]
            pooled = None if pool is None else pool(layers[: lower_depth(len(layers))])
            on_clip(clip)
            return Encoding(pooled, result.logits[0].float().log_softmax(-1).cpu())

        return self._threads.map(run, clips)

    def transcribe(self, requests: Sequence[AsrRequest], outputs: Sequence[Tensor]) -> list[list[Written]]:
        """The segments of each window: one, or none if it holds no speech."""
        if any(request.hints for request in requests):
            raise UsageError(f"--hints needs a Whisper model, and {self._name} is not one.")
        transcribed = []
        for request, log_probs in zip(requests, outputs, strict=True):
            text = request.text
            if text is None:  # These models spell out any sound, so the voice detector decides alone.
                text = self._recognise(log_probs) if is_surely_speech(request) else ""
            words = self._time(text.split(), log_probs, request.audio) if text else ()
            language = request.languages[0] if text and len(request.languages) == 1 else None
            is_speech = text or holds_a_word(request.speech)
            transcribed.append([Written(request.segment(text, language, words))] if is_speech else [])
        return transcribed

    def spot_keywords(
        self, requests: Sequence[AsrRequest], written: Sequence[list[Written]], keywords: Sequence[Keyword]
    ) -> list[list[Segment]]:
        """The segments without any hit, since these models spell out what they hear."""
        return [[one.segment for one in own] for own in written]

    def _recognise(self, log_probs: Tensor) -> str:
        text = str(self._tokenizer.decode(log_probs.argmax(-1).tolist()))
        return " ".join(text.replace(self._tokenizer.unk_token, "").split())

    def _time(self, words: list[str], log_probs: Tensor, audio: Audio) -> tuple[Word, ...]:
        """The words' times, by forced alignment.

        A word that the model cannot spell, such as a number, takes the time between its neighbours.
        """
        spellings = [self._spell(word) for word in words]
        tokens = [token for spelling in spellings for token in spelling]
        if len(tokens) + sum(a == b for a, b in pairwise(tokens)) > len(log_probs):
            return ()
        spans = []
        if tokens:
            path, scores = forced_align(log_probs[None], torch.tensor([tokens]), blank=self._blank)
            spans = merge_tokens(path[0], scores[0].exp(), blank=self._blank)
        step, timed, first = audio.duration / len(log_probs), [], 0
        for word, spelling in zip(words, spellings, strict=True):
            own = spans[first : first + len(spelling)]
            start = own[0].start if own else spans[first - 1].end if first else 0
            end = own[-1].end if own else spans[first].start if first < len(spans) else len(log_probs)
            confidence = sum(span.score for span in own) / max(len(own), 1)
            timed.append(Word(word, audio.start + start * step, audio.start + end * step, confidence))
            first += len(spelling)
        return tuple(timed)

    def _spell(self, word: str) -> list[int]:
        """A word's tokens, in whichever letter case the model writes."""
        unusable = {self._tokenizer.unk_token_id, self._blank}
        spellings = (
            self._tokenizer.encode(form, add_special_tokens=False)
            for form in (word, word.upper(), word.lower())
        )
        return max(
            ([token for token in spelling if token not in unusable] for spelling in spellings), key=len
        )
