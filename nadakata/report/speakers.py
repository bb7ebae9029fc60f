"""What a finding may claim about new speakers."""

from typing import Literal

Apart = Literal["all", "some", "none"]


def hedged(claim: str, apart: Apart) -> str:
    """`apart` says how many of the rows name their speaker, and so were kept from that speaker's others."""
    if apart == "all":
        return f"On speakers kept apart from its training, {claim}."
    why = "some rows name no speaker" if apart == "some" else "speakers were not kept apart"
    return f"On held-out rows, {claim}; {why}, so the figures may flatter."
