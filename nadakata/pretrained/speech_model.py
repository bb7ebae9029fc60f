"""A speech encoder such as wav2vec2, HuBERT or WavLM, through transformers."""

import numpy as np
import transformers
from torch import Tensor

from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.frozen import check_finite, load_encoder, loading
from nadakata.pretrained.numerics import Numerics

_SHORTEST_SAMPLES = RATE // 10


class SpeechModel:
    """Clips go through one at a time, since padding changes what many of these models hear."""

    def __init__(self, checkpoint: Checkpoint, numerics: Numerics, depth: int) -> None:
        self._checkpoint, self._depth = checkpoint, depth
        self._place = numerics.device, numerics.attention_dtype
        # One layer more than is needed, since some models normalise whichever comes last.
        layers = checkpoint.settings("config.json").get("num_hidden_layers", 0)
        shortened = {"num_hidden_layers": depth + 1} if depth + 1 < layers else {}
        with loading(checkpoint, "speech encoder"):
            self._model = load_encoder(checkpoint, numerics.device, numerics.attention_dtype, **shortened)
            if self._model.main_input_name not in ("input_values", "input_features"):
                raise ValueError("it does not listen to audio")
            if checkpoint.settings("preprocessor_config.json") or checkpoint.settings(
                "processor_config.json"
            ):
                self._prepare = transformers.AutoFeatureExtractor.from_pretrained(
                    checkpoint.folder, trust_remote_code=False
                )
            elif self._model.main_input_name == "input_values":
                self._prepare = transformers.Wav2Vec2FeatureExtractor()
            else:
                raise ValueError("it has no preprocessor_config.json")
            if self._prepare.sampling_rate != RATE:
                raise ValueError(f"it listens at {self._prepare.sampling_rate} Hz, not {RATE}")

    def __call__(self, samples: Samples) -> list[Tensor]:
        """Each layer's states over the clip: (frames, width)."""
        samples = np.pad(samples, (0, max(0, _SHORTEST_SAMPLES - len(samples))))
        inputs = self._prepare(samples, sampling_rate=RATE, return_tensors="pt")
        inputs = inputs.to(device=self._place[0], dtype=self._place[1])
        layers = self._model(**inputs, output_hidden_states=True).hidden_states[1 : self._depth + 1]
        check_finite(layers[-1], self._checkpoint)
        return [states[0] for states in layers]
