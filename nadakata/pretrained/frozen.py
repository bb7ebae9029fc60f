"""Loading any transformers encoder without running code that came with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from nadakata.core.errors import RunError, UsageError
from nadakata.pretrained.checkpoint import Checkpoint

_UNUSED = ("pooler.", "masked_spec_embed", "decoder.")


@contextmanager
def loading(checkpoint: Checkpoint, kind: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (
        OSError,
        ValueError,
        TypeError,
        ImportError,
        RuntimeError,
        SafetensorError,
        UnpicklingError,
    ) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"{checkpoint.name} cannot be used as a {kind}: {cause}") from error


def load_encoder(checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype, **config: Any) -> Any:
    """Call it inside `loading`. A weight that the files lack would be random, so it is refused."""
    model, report = transformers.AutoModel.from_pretrained(
        checkpoint.folder, trust_remote_code=False, weights_only=True, output_loading_info=True, **config
    )
    if missing := sorted(
        name for name in report["missing_keys"] if not any(part in name for part in _UNUSED)
    ):
        raise ValueError(f"it lacks the weight '{missing[0]}'")
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder.to(device, dtype).eval()


def check_finite(states: torch.Tensor, checkpoint: Checkpoint) -> None:
    if states.dtype == torch.float16 and not states.isfinite().all():
        raise RunError(f"{checkpoint.name} overflows in float16. Use --precision bfloat16.")
