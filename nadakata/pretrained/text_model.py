"""A text encoder such as BERT or a sentence transformer, through transformers."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.frozen import load_encoder, load_part, loading
from nadakata.pretrained.lanes import InferenceThreads
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.numerics import Numerics, check_finite

_MOST_TOKENS = 512
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


class TextModel:
    def __init__(self, checkpoint: Checkpoint, numerics: Numerics) -> None:
        self._checkpoint, self._numerics = checkpoint, numerics
        with loading(f"{checkpoint.name} cannot be used as a text encoder"):
            self._model = load_encoder(checkpoint, numerics.device, numerics.dtype)
            if self._model.main_input_name != "input_ids":
                raise ValueError("it does not read text")
            if not checkpoint.has_tokenizer:
                raise ValueError("it has no tokenizer")
            self._tokenizer = load_part(transformers.AutoTokenizer, checkpoint)
        positions = getattr(self._model.config, "max_position_embeddings", 0)
        # RoBERTa counts two positions that it never uses.
        usable = positions - 2 if 2 < positions < _MOST_TOKENS else _MOST_TOKENS
        self._longest = min(self._tokenizer.model_max_length, usable)

    def encode(self, texts: Sequence[str], pooling: str, threads: InferenceThreads) -> np.ndarray:
        """A row a text. One that is too long for the model is read in pieces, which count by their length."""
        owners, pieces = zip(*self._pieces(texts), strict=True)
        batches = list(_batches(pieces, _BATCH_TOKENS[self._numerics.device.type]))
        pooled = np.concatenate(
            threads.map(lambda batch: self._pool([pieces[i] for i in batch], pooling), batches)
        )
        sums, weights = np.zeros((len(texts), pooled.shape[1])), np.zeros((len(texts), 1))
        for piece, vector in zip((piece for batch in batches for piece in batch), pooled, strict=True):
            sums[owners[piece]] += len(pieces[piece]) * vector
            weights[owners[piece]] += len(pieces[piece])
        return (sums / weights).astype(np.float32)

    def _pieces(self, texts: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
        """Each has the special tokens that stand around a whole text."""
        found = self._tokenizer(list(texts), return_special_tokens_mask=True, verbose=False)
        for owner, (tokens, special) in enumerate(
            zip(found["input_ids"], found["special_tokens_mask"], strict=True)
        ):
            if len(tokens) <= self._longest:
                yield owner, tokens or [0]
                continue
            first, end = special.index(0), len(tokens) - special[::-1].index(0)
            room = self._longest - first - (len(tokens) - end)
            for at in range(first, end, room):
                yield owner, tokens[:first] + tokens[at : min(at + room, end)] + tokens[end:]

    def _pool(self, pieces: Sequence[list[int]], pooling: str) -> np.ndarray:
        device, padding = self._numerics.device, self._tokenizer.pad_token_id or 0
        tokens = pad_sequence([torch.tensor(piece) for piece in pieces], True, padding).to(device)
        lengths = torch.tensor([[len(piece)] for piece in pieces], device=device)
        real = torch.arange(tokens.shape[1], device=device) < lengths
        states = self._model(input_ids=tokens, attention_mask=real.long()).last_hidden_state
        states = states.masked_fill(~real[..., None], 0)
        check_finite(states, self._checkpoint.name)
        return (states[:, 0].float() if pooling == "first" else states.float().sum(1) / lengths).cpu().numpy()


def load_text_model(networks: Networks, checkpoint: Checkpoint) -> TextModel:
    return TextModel(checkpoint, networks.numerics)


def _batches(pieces: Sequence[list[int]], budget: int) -> Iterator[list[int]]:
    """Of like length, so that little is padding."""
    order = sorted(range(len(pieces)), key=lambda piece: -len(pieces[piece]))
    while order:
        count = max(1, budget // len(pieces[order[0]]))
        yield order[:count]
        order = order[count:]
