"""A speech encoder such as wav2vec2, HuBERT or WavLM, through transformers."""

import transformers
from torch import Tensor

from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.frozen import load_encoder, load_part, loading, model_inputs
from nadakata.pretrained.numerics import Numerics


class SpeechModel:
    """Clips go through one at a time, since padding changes what many of these models hear."""

    def __init__(self, checkpoint: Checkpoint, numerics: Numerics, depth: int) -> None:
        self._depth = depth
        # One layer more than is needed, since some models normalise whichever comes last.
        layers = checkpoint.settings("config.json").get("num_hidden_layers", 0)
        shortened = {"num_hidden_layers": depth + 1} if depth + 1 < layers else {}
        with loading(f"{checkpoint.name} cannot be used as a speech encoder"):
            self._model = load_encoder(checkpoint, numerics.device, numerics.attention_dtype, **shortened)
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
