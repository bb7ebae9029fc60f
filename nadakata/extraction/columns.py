"""The names of an extractor's numbers."""

from nadakata.acoustic import prosody_sets


def feature_names(extractor: str, shape: tuple[int, ...]) -> list[str]:
    """In the order of the flattened array."""
    if extractor == "prosody":
        return list(prosody_sets.NAMES)
    layers, _, width = shape
    return [
        f"voice_layer{layer + 1}_{statistic}_{unit}"
        for layer in range(layers)
        for statistic in ("mean", "sd")
        for unit in range(width)
    ]
