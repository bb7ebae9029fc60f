"""What an extractor's numbers are, where its model has a say."""

from collections.abc import Sequence

from nadakata.acoustic.extractors import FeatureSettings, Layered, Voice
from nadakata.asr.recognizer import lower_depth
from nadakata.core.errors import UsageError
from nadakata.pretrained.checkpoint import Checkpoint


def chosen_layers(extractor: Layered, checkpoint: Checkpoint) -> Sequence[int]:
    """Counted from 1."""
    config = checkpoint.settings("config.json")
    depth = config.get("encoder_layers") or config.get("num_hidden_layers")
    if not isinstance(depth, int):
        raise UsageError(f"{checkpoint.name} is not a speech encoder: its config.json counts no layers.")
    layers = extractor.layers or range(1, lower_depth(depth) + 1)
    if isinstance(extractor, Voice) and lower_depth(depth) < max(layers) <= depth:
        raise UsageError(
            f"voice hears layers 1 to {lower_depth(depth)} of {checkpoint.name}. For layer {max(layers)}, "
            "use speech_encoder."
        )
    if max(layers) > depth:
        raise UsageError(f"{checkpoint.name} has no layer {max(layers)}: it has {depth}.")
    return layers


def layer_count(extractor: Layered, checkpoint: Checkpoint) -> int:
    """How many layers stand side by side in each frame."""
    return len(chosen_layers(extractor, checkpoint))


def feature_names(extractor: FeatureSettings, shape: tuple[int, ...]) -> list[str]:
    """For a vector of this shape, in the order of the flattened array."""
    if extractor.columns is not None:
        return extractor.columns
    if not isinstance(extractor, Layered):
        return [f"{extractor.label}_{unit}" for unit in range(shape[0])]
    return [
        f"{extractor.label}_layer{layer}_{statistic}_{unit}"
        for layer in extractor.layers or range(1, shape[0] + 1)
        for statistic in ("mean", "sd")
        for unit in range(shape[-1])
    ]
