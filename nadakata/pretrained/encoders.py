"""Speech and text encoders through transformers, loaded without running code that came with them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.device import DeviceConfig, check_finite
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.threads import InferenceThreads

_MOST_TOKENS = 512
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}

_UNUSED_BY_ENCODERS = ("pooler.", "masked_spec_embed", "decoder.")
_SHORTEST_SAMPLES = RATE // 10


class SpeechModel:
    """A speech encoder such as wav2vec2, HuBERT or WavLM, up to its layer `depth`.

    Clips go through one at a time, since padding changes the states of many of these models.
    """

    def __init__(self, checkpoint: Checkpoint, device_config: DeviceConfig, depth: int) -> None:
        self._depth = depth
        # One layer more than is needed, since some models normalise whichever comes last.
        layers = checkpoint.settings("config.json").get("num_hidden_layers", 0)
        shortened = {"num_hidden_layers": depth + 1} if depth + 1 < layers else {}
        with loading(f"{checkpoint.name} cannot be used as a speech encoder"):
            self._model = load_encoder(
                checkpoint, device_config.device, device_config.attention_dtype, **shortened
            )
            if self._model.main_input_name not in ("input_values", "input_features"):
                raise ValueError("it does not listen to audio")
            if any(map(checkpoint.settings, ["preprocessor_config.json", "processor_config.json"])):
                self._prepare = load_part(transformers.AutoFeatureExtractor, checkpoint)
            elif self._model.main_input_name == "input_values":
                self._prepare = transformers.Wav2Vec2FeatureExtractor()
            else:
                raise ValueError("it has no preprocessor_config.json")
            if self._prepare.sampling_rate != RATE:
                raise ValueError(f"it listens at {self._prepare.sampling_rate} Hz, not {RATE}")

    def __call__(self, samples: Samples) -> list[Tensor]:
        """Each layer's states over the clip: (frames, width)."""
        inputs = model_inputs(self._prepare, samples, self._model)
        layers = self._model(**inputs, output_hidden_states=True).hidden_states[1 : self._depth + 1]
        return [states[0] for states in layers]


class TextModel:
    """A text encoder such as BERT or a sentence transformer."""

    def __init__(self, checkpoint: Checkpoint, device_config: DeviceConfig) -> None:
        self._checkpoint, self._device_config = checkpoint, device_config
        with loading(f"{checkpoint.name} cannot be used as a text encoder"):
            self._model = load_encoder(checkpoint, device_config.device, device_config.dtype)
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
        """The texts' embeddings, a row a text.

        A text that is too long for the model is read in chunks, which count by their length.
        """
        owners, chunks = zip(*self._chunks(texts), strict=True)
        batches = list(_batches(chunks, _BATCH_TOKENS[self._device_config.device.type]))
        pooled = np.concatenate(
            threads.map(lambda batch: self._pool([chunks[i] for i in batch], pooling), batches)
        )
        sums, weights = np.zeros((len(texts), pooled.shape[1])), np.zeros((len(texts), 1))
        for chunk, vector in zip((chunk for batch in batches for chunk in batch), pooled, strict=True):
            sums[owners[chunk]] += len(chunks[chunk]) * vector
            weights[owners[chunk]] += len(chunks[chunk])
        return (sums / weights).astype(np.float32)

    def _chunks(self, texts: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
        """Each chunk's text and tokens, with the special tokens that stand around a whole text."""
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

    def _pool(self, chunks: Sequence[list[int]], pooling: str) -> np.ndarray:
        device, padding = self._device_config.device, self._tokenizer.pad_token_id or 0
        tokens = pad_sequence([torch.tensor(chunk) for chunk in chunks], True, padding).to(device)
        lengths = torch.tensor([[len(chunk)] for chunk in chunks], device=device)
        real = torch.arange(tokens.shape[1], device=device) < lengths
        states = self._model(input_ids=tokens, attention_mask=real.long()).last_hidden_state
        states = states.masked_fill(~real[..., None], 0)
        check_finite(states, self._checkpoint.name)
        return (states[:, 0].float() if pooling == "first" else states.float().sum(1) / lengths).cpu().numpy()


def load_text_model(networks: Networks, checkpoint: Checkpoint) -> TextModel:
    """The loader of a `TextModel`, for `Networks.load`."""
    return TextModel(checkpoint, networks.device_config)


def _batches(chunks: Sequence[list[int]], budget: int) -> Iterator[list[int]]:
    """The chunks' indices in batches of like length, so that little is padding."""
    order = sorted(range(len(chunks)), key=lambda chunk: -len(chunks[chunk]))
    while order:
        count = max(1, budget // len(chunks[order[0]]))
        yield order[:count]
        order = order[count:]


@contextmanager
def loading(refusal: str) -> Iterator[None]:
    """Keeps transformers quiet, and gives whatever goes wrong as the cause of the `refusal`."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each file format has errors of its own.
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"{refusal}: {cause}") from error


def load_part(kind: Any, checkpoint: Checkpoint, **settings: Any) -> Any:
    """A checkpoint's model, tokenizer or feature extractor. `kind` is one of transformers' Auto classes."""
    return kind.from_pretrained(checkpoint.folder, trust_remote_code=False, **settings)


def load_model(kind: Any, checkpoint: Checkpoint, unused: tuple[str, ...] = (), **config: Any) -> Any:
    """A checkpoint's model, which raises if its logits overflow in float16. Call it inside `loading`.

    A weight that the files lack would be random, so it is refused unless its name holds one of `unused`.
    """
    model, report = load_part(kind, checkpoint, weights_only=True, output_loading_info=True, **config)
    if missing := [name for name in report["missing_keys"] if not any(part in name for part in unused)]:
        raise ValueError(f"it lacks the weight '{min(missing)}'")

    def check_logits(_: Any, inputs: Any, output: Any) -> None:
        if (logits := getattr(output, "logits", None)) is not None:
            check_finite(logits, checkpoint.name)

    model.register_forward_hook(check_logits)
    return model.eval()


def load_encoder(checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype, **config: Any) -> Any:
    """A checkpoint's model without any head or decoder, on `device`. Call it inside `loading`."""
    model = load_model(transformers.AutoModel, checkpoint, _UNUSED_BY_ENCODERS, **config)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder.to(device, dtype)


def model_inputs(prepare: Any, samples: Samples, model: Any) -> Any:
    """What a speech `model` takes for one clip, by its feature extractor."""
    samples = np.pad(samples, (0, max(0, _SHORTEST_SAMPLES - len(samples))))
    return prepare(samples, sampling_rate=RATE, return_tensors="pt").to(
        device=model.device, dtype=model.dtype
    )
