"""Loading any transformers model without running code that came with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers

from nadakata.core.audio import RATE, Samples
from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.numerics import check_finite

_UNUSED_BY_ENCODERS = ("pooler.", "masked_spec_embed", "decoder.")
_SHORTEST_SAMPLES = RATE // 10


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
    """`kind` is one of transformers' Auto classes."""
    return kind.from_pretrained(checkpoint.folder, trust_remote_code=False, **settings)


def load_model(kind: Any, checkpoint: Checkpoint, unused: tuple[str, ...] = (), **config: Any) -> Any:
    """Call it inside `loading`. A weight that the files lack would be random, so it is refused.

    The model raises if its logits overflow in float16.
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
    model = load_model(transformers.AutoModel, checkpoint, _UNUSED_BY_ENCODERS, **config)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder.to(device, dtype)


def model_inputs(prepare: Any, samples: Samples, model: Any) -> Any:
    """What a speech `model` takes for one clip, by its feature extractor."""
    samples = np.pad(samples, (0, max(0, _SHORTEST_SAMPLES - len(samples))))
    return prepare(samples, sampling_rate=RATE, return_tensors="pt").to(
        device=model.device, dtype=model.dtype
    )
