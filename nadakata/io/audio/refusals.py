"""Refusing a recording that lies past the limits, before much of it is decoded."""

from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.stream import Stream

from nadakata.core import limits
from nadakata.core.audio import EncodedSource
from nadakata.io.audio.byte_ranges import size_of
from nadakata.io.audio.content import MOST_SECONDS, too_long
from nadakata.io.audio.opening import open_media, packets_of

JITTER_SECONDS = 0.06  # Timestamps that stray less than this from the count of samples mark no gap.
_DECODED_ONE_IN = 1000
_FAIR_SAMPLE_PACKETS = 50_000


def check_length(file: EncodedSource, index: int, start: float) -> None:
    """Raises ClipError if the stream `index` is too long from the second `start` on.

    A header may overstate the length, understate it or leave it out, so the packets are counted.
    """
    most, size = start + MOST_SECONDS, size_of(file)
    with open_media(file) as container, suppress(av.FFmpegError):
        stated = (container.duration or 0) / av.time_base
        for count, (seconds, read) in enumerate(_clock(container, container.streams[index])):
            # Where the header and the beginning agree, the rest need not be read.
            foreseen = (
                count == _FAIR_SAMPLE_PACKETS and read > 0 and min(stated, seconds * size / read) > most
            )
            if foreseen or seconds > most:
                raise too_long(file)


def _clock(container: InputContainer, stream: Stream) -> Iterator[tuple[float, int]]:
    """After each packet, the seconds so far with the gaps that decoding fills, and the place in the file."""
    tick, seconds, due, least = float(stream.time_base or 0), 0.0, None, 0.0
    for count, packet in enumerate(packets_of(container, stream)):
        length = (packet.duration or 0) * tick
        if count % _DECODED_ONE_IN == 1:  # Packets, too, may understate their length or leave it out.
            decoded = _decoded_seconds(packet)
            least = decoded if decoded > 2 * length else 0.0
        length = max(length, least)
        if packet.pts is not None:
            time = packet.pts * tick
            if due is not None and JITTER_SECONDS < time - due < limits.LONGEST_GAP_SECONDS:
                seconds += time - due
            due = time + length
        seconds += length
        yield seconds, packet.pos or 0


def _decoded_seconds(packet: av.Packet) -> float:
    try:
        return sum(frame.samples / frame.sample_rate for frame in packet.decode())
    except av.FFmpegError:
        return 0.0
