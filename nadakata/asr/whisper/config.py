"""Checking a Whisper checkpoint's settings, and its weights against them, before any layer is built."""

import re
from typing import Literal, TypeVar

from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError

from nadakata.asr.whisper.encoder import FULL_FRAMES, HEAD_WIDTH
from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.pretrained.weights import Weights

M = TypeVar("M", bound=BaseModel)

_WITH_BIAS = re.compile(r"(en|de)coder\..*([qv]_proj|out_proj|fc[12]|conv2)\.weight")


class _ModelConfig(BaseModel, strict=True):
    """What is read of config.json."""

    d_model: PositiveInt
    num_mel_bins: PositiveInt
    vocab_size: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    encoder_attention_heads: PositiveInt
    decoder_attention_heads: PositiveInt
    activation_function: Literal["gelu", "gelu_new", "gelu_pytorch_tanh"] = "gelu"
    suppress_tokens: list[int] | None = None


class _GenerationConfig(BaseModel, strict=True):
    """What is read of generation_config.json."""

    alignment_heads: list[list[NonNegativeInt]] | None = None
    suppress_tokens: list[int] | None = None


def check_whisper(checkpoint: Checkpoint) -> None:
    """Raise a UsageError that names what is wrong with a Whisper checkpoint, if anything is.

    The decoder may be absent, since features need none.
    """
    config = _read(checkpoint, "config.json", _ModelConfig)
    if {config.encoder_attention_heads, config.decoder_attention_heads} != {config.d_model / HEAD_WIDTH}:
        raise UsageError(
            f"The config.json of '{checkpoint.name}' does not describe a Whisper: d_model must be "
            f"{HEAD_WIDTH} times the number of attention heads."
        )
    for pair in _read(checkpoint, "generation_config.json", _GenerationConfig).alignment_heads or ():
        # A distilled model often keeps its teacher's list, whose layers beyond its own are passed over.
        if len(pair) != 2 or (pair[0] < config.decoder_layers and pair[1] >= config.decoder_attention_heads):
            raise UsageError(
                f"The generation_config.json of '{checkpoint.name}' is another model's: alignment_heads has "
                f"{pair}, which is not a layer and a head of this one. Replace the file, or delete that key."
            )
    weights = Weights(checkpoint.folder)
    for network, depth in ("encoder", config.encoder_layers), ("decoder", config.decoder_layers):
        if f"{network}.layers.{depth}.fc1.weight" in weights:
            raise UsageError(
                f"The weights of '{checkpoint.name}' do not fit its config.json: they have more than {depth} "
                f"{network}_layers."
            )
    for name in weights:
        shape = tuple(weights.shape(name))
        if (expected := _expected_shape(name, config, weights)) not in (None, shape):
            raise UsageError(
                f"The weights of '{checkpoint.name}' do not fit its config.json, or are not of a Whisper for "
                f"30 s of audio: '{name}' has the shape {shape}, not {expected}."
            )
        if _WITH_BIAS.fullmatch(name):
            weights.shape(name.removesuffix("weight") + "bias")  # Raises if it is missing.


def _read(checkpoint: Checkpoint, file: str, schema: type[M]) -> M:
    try:
        return schema.model_validate(checkpoint.settings(file))
    except ValidationError as error:
        first = error.errors()[0]
        key = first["loc"][0]
        fault = f"lacks '{key}'" if first["type"] == "missing" else f"has a wrong '{key}' ({first['msg']})"
        raise UsageError(
            f"The {file} of '{checkpoint.name}' {fault}. Take it from the Whisper model that this one was "
            "fine-tuned from."
        ) from None


def _expected_shape(name: str, config: _ModelConfig, weights: Weights) -> tuple[int, ...] | None:
    """The shape that `config` implies, or None for a weight that is not Whisper's own."""
    width = config.d_model
    layer, _, kind = name.rpartition(".")
    parent, _, part = layer.rpartition(".")
    if not name.startswith(("encoder.", "decoder.", "proj_out.")) or kind not in ("weight", "bias"):
        return None
    shape: tuple[int, ...]
    if part in ("fc1", "fc2"):
        inner = weights.shape(f"{parent}.fc1.weight")[:1]
        shape = (*inner, width) if part == "fc1" else (width, *inner)
    elif part in ("conv1", "conv2"):
        shape = (width, config.num_mel_bins if part == "conv1" else width, 3)
    elif part in ("embed_tokens", "proj_out"):
        shape = (config.vocab_size, width)
    elif part == "embed_positions":
        shape = (FULL_FRAMES, width) if parent == "encoder" else (*weights.shape(name)[:1], width)
    elif part.endswith("_proj"):
        shape = (width, width)
    elif part.endswith("layer_norm"):
        shape = (width,)
    else:
        return None
    return shape if kind == "weight" else shape[:1]
