"""What a censored file leaves out: text that may spell a cut word, and where the recording was made."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from nadakata.io.audio.opening import packets_of

SUBTITLES, LYRICS, ATTACHMENTS, TAGS = "subtitles", "lyrics", "attachments", "tags that may spell a cut word"
DATA, LOCATION = "data streams", "location tags"
TEXTS = (SUBTITLES, LYRICS, ATTACHMENTS, TAGS)

# Keys are matched by their letters alone, since each program has its own spelling.
_LYRICS_KEY = re.compile(
    r"lyric|lirik|transcri|transkrip|caption|karaoke|^(uslt|sylt|ult|slt|lyr|lrc|srt|vtt)"
)
_PROSE_KEY = re.compile(
    r"comment|descri|synopsis|summary|subtitle|subject|keyword|note|text|cuesheet|xmp|priv"
)
_NAMING_KEY = re.compile(
    r"title|artist|album|composer|performer|author|publisher|copyright|genre|handler|encode"
)
_LOCATION_KEY = re.compile(
    r"location|gps|geotag|^geo|latitude|longitude|altitude|coordinates|^(xyz|lat|lon|lng)$"
)
_COORDINATES = re.compile(r"^[+-]\d{2,6}\.\d+[+-]\d{3,7}\.\d+|GPSL(at|ong)itude")  # ISO 6709, and XMP
_WORDS_OF_PROSE = 4
# ATSC A/53 captions: a mark, a byte whose low 5 bits count the triples, one spare byte, and the triples.
_CAPTIONS = re.compile(rb"GA94\x03(.).((?:[\xf8-\xff]..){1,31})", re.DOTALL)
_NO_CAPTION = b"\xfa\x00\x00"
_JPEG, _JPEG_METADATA, _JPEG_SCAN = b"\xff\xd8", 0xE1, 0xDA
_GPS_IN_METADATA = re.compile(rb"\x88\x25\x00\x04|\x25\x88\x04\x00|GPSL(at|ong)itude")


@dataclass(frozen=True)
class Scrubber:
    """`spells` tells whether a text holds a cut word. With `blind`, some of those words are not known.

    `keep_text` keeps all of `TEXTS`. Nothing keeps a location.
    """

    spells: Callable[[str], bool] = lambda _: False
    blind: bool = False
    keep_text: bool = False

    def tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        return {key: value for key, value in tags.items() if self.keeps(self._kind_of_tag(key, value))}

    def keeps(self, kind: str | None) -> bool:
        return kind is None or (self.keep_text and kind in TEXTS)

    def findings(self, source: InputContainer) -> list[str]:
        """The kinds of thing in `source` that a censored file should not have. Reads its covers."""
        chapters = source.chapters()
        tagged = [
            source.metadata,
            *(one.metadata for one in source.streams),
            *(one["metadata"] for one in chapters),
        ]
        found = {self._kind_of_tag(*tag) for tags in tagged for tag in tags.items()}
        # MP4 keeps its chapters in a data stream, which is made anew.
        found |= {kind_of_stream(one) for one in source.streams if not (chapters and _is_chapter_track(one))}
        covers = sum(map(is_cover, source.streams))
        if any(any(_gps_segments(bytes(packet))) for packet in islice(packets_of(source), covers)):
            found.add(LOCATION)
        return [kind for kind in (*TEXTS, DATA, LOCATION) if kind in found]

    def picture(self, packet: av.Packet) -> av.Packet:
        """Blank the captions and GPS tags inside a packet of video, without moving any other byte."""
        content = bytes(packet)
        blanks = [(start, bytes(end - start)) for start, end in _gps_segments(content)]
        for match in () if self.keep_text else _CAPTIONS.finditer(content):
            if 0 < (count := match[1][0] & 0x1F) <= len(match[2]) // 3:
                blanks.append((match.start(2), _NO_CAPTION * count))
        if blanks:
            blanked = bytearray(content)
            for start, blank in blanks:
                blanked[start : start + len(blank)] = blank
            packet.update(bytes(blanked))
        return packet

    def _kind_of_tag(self, key: str, value: str) -> str | None:
        letters = re.sub("[^a-z]", "", key.lower())
        if _LOCATION_KEY.search(letters) or _COORDINATES.search(value):
            return LOCATION
        if _LYRICS_KEY.search(letters):
            return LYRICS
        # FFmpeg gives a cover's type, such as "Cover (front)", as its comment.
        is_prose = (_PROSE_KEY.search(letters) and not value.startswith(("Cover (", "Other"))) or (
            len(value.split()) >= _WORDS_OF_PROSE and not _NAMING_KEY.search(letters)
        )
        return TAGS if (self.blind and is_prose) or self.spells(value) else None


def is_cover(stream: Stream) -> bool:
    return Disposition.attached_pic in stream.disposition


def kind_of_stream(stream: Stream) -> str | None:
    """None for sound and pictures."""
    if stream.type in ("audio", "video"):
        return None
    return {"subtitle": SUBTITLES, "attachment": ATTACHMENTS}.get(stream.type, DATA)


def _is_chapter_track(stream: Stream) -> bool:
    return (
        stream.type == "data"
        and stream.name == "bin_data"
        and stream.frames == len(stream.container.chapters())
    )


def _gps_segments(picture: bytes) -> Iterator[tuple[int, int]]:
    """Where a JPEG holds Exif or XMP with a position."""
    at = len(_JPEG) if picture.startswith(_JPEG) else len(picture)
    while at + 4 <= len(picture) and picture[at] == 0xFF and picture[at + 1] != _JPEG_SCAN:
        end = min(at + 2 + int.from_bytes(picture[at + 2 : at + 4]), len(picture))
        if picture[at + 1] == _JPEG_METADATA and _GPS_IN_METADATA.search(picture, at + 4, end):
            yield at + 4, end
        at = end
