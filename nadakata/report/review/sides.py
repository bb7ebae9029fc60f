"""The sides of a call as the review page's data: their lanes, their roles and the call's figures."""

import math
from collections.abc import Mapping
from typing import Any

from nadakata.acoustic.conversation import CallFigures, Party, merged
from nadakata.model.prediction import Prediction

# A lane is about this many pixels wide, so a shorter pause would not show.
_LANE_PIXELS = 1500


def call_details(call: CallFigures, start: float) -> dict[str, Any]:
    """What the page shows of a call that begins `start` seconds into its recording."""
    return {
        "span": [start, start + call.figures["duration_s"]],
        "figures": _figures(call.figures),
        "sides": [_side(side, call) for side in call.sides],
    }


def side_index(call: CallFigures | None, segment: Prediction) -> int | None:
    """The place among the call's sides of the one that a segment belongs to, if it is all one side's."""
    for index, side in enumerate(call.sides if call else ()):
        for speaker in side.speakers:
            is_on_channel = segment.channel is not None and speaker.channel == segment.channel
            if speaker.number == segment.speaker or (segment.speaker is None and is_on_channel):
                return index
    return None


def _side(side: Party, call: CallFigures) -> dict[str, Any]:
    least_sure = min(side.speakers, key=lambda speaker: speaker.role_confidence or 1)
    channel = side.speakers[0].channel
    # Its channel names it only if it has that one to itself.
    if any((one.channel == channel) != (other is side) for other in call.sides for one in other.speakers):
        channel = None
    numbers = "+".join(str(speaker.number) for speaker in side.speakers)
    start, end = max(side.talk, key=lambda turn: turn[1] - turn[0])
    lane = merged(side.talk, call.figures["duration_s"] / _LANE_PIXELS)
    return {
        # Review files go by it.
        "name": f"channel {channel}" if channel else f"speaker {numbers}",
        # The cells of a manifest that make it the agent. A time outlasts a change in the speakers' numbers.
        "asAgent": {"agent_channel": channel} if channel else {"agent_at": round((start + end) / 2, 2)},
        "role": side.role,
        "confidence": least_sure.role_confidence,
        "source": least_sure.role_source,
        "figures": _figures(side.figures),
        "talk": [[round(start, 2), round(end, 2)] for start, end in lane],
    }


def _figures(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else round(value, 3) for name, value in figures.items()}
