"""What a finding may claim about new speakers."""

from collections.abc import Mapping
from typing import Any, Literal

Apart = Literal["all", "some", "none"]


def apart_of(validation: Mapping[str, Any]) -> Apart:
    """From the `validation` of metrics.json."""
    # Earlier files tell of rows without a speaker only in their statement.
    some_unnamed = validation.get("unnamed", "name no speaker" in validation["statement"])
    return "none" if not validation["speakers_apart"] else "some" if some_unnamed else "all"


def hedged(claim: str, apart: Apart) -> str:
    """`apart` says how many of the rows name their speaker, and so were kept from that speaker's others."""
    if apart == "all":
        return f"On speakers kept apart from its training, {claim}."
    why = "some rows name no speaker" if apart == "some" else "speakers were not kept apart"
    return f"On held-out rows, {claim}; {why}, so the figures may flatter."
