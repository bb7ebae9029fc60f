"""A rewritten file's tags, covers, subtitles and chapters: what is carried over, and what is scrubbed."""

import base64
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import av
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from nadakata.io.audio.container import packets_of
from nadakata.io.audio.rewriting.formats import OutputFormat, accepts

SUBTITLES, LYRICS, ATTACHMENTS, TAGS = "subtitles", "lyrics", "attachments", "tags that may spell a cut word"
DATA, LOCATION, COVERS = "data streams", "location tags", "cover pictures"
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
# What the recording's format or its writer fills in, with numbers that are nobody's own.
_TECHNICAL_KEY = re.compile(
    "majorbrand|minorversion|compatiblebrands|vendorid|encoder|creationtime|duration|timecode|timereference|rotate"
)
_COORDINATES = re.compile(r"^[+-]\d{2,6}\.\d+[+-]\d{3,7}\.\d+|GPSL(at|ong)itude")  # ISO 6709, and XMP
_WORDS_OF_PROSE = 4
# ATSC A/53 captions: a mark, a byte whose low 5 bits count the triples, one spare byte, and the triples.
_CAPTIONS = re.compile(rb"GA94\x03(.).((?:[\xf8-\xff]..){1,31})", re.DOTALL)
_NO_CAPTION = b"\xfa\x00\x00"
_JPEG, _JPEG_METADATA, _JPEG_SCAN = b"\xff\xd8", 0xE1, 0xDA
_GPS_IN_METADATA = re.compile(rb"\x88\x25\x00\x04|\x25\x88\x04\x00|GPSL(at|ong)itude")


# They describe the old encoding, and players would believe them.
_STALE = ("itunsmpb", "bps", "number_of_", "_statistics_", "duration")
_FRONT_COVER = 3


@dataclass(frozen=True)
class Scrubber:
    """What a censored file leaves out: text that may spell a cut word, and where the recording was made.

    `spells` tells whether a text holds a cut word. With `blind`, some of those words are not known.
    `keep_text` keeps all of `TEXTS`. Nothing keeps a location. With `private`, the words are personal values,
    which a tag's name or a cover may hold as well.
    """

    spells: Callable[[str], bool] = lambda _: False
    blind: bool = False
    keep_text: bool = False
    private: bool = False

    def tags(self, tags: Mapping[str, str]) -> dict[str, str]:
        """The tags that may stay."""
        return {key: value for key, value in tags.items() if self.keeps(self._kind_of_tag(key, value))}

    def keeps(self, kind: str | None) -> bool:
        """Whether that kind of content may stay. None stands for a harmless kind."""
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
        found |= {COVERS} if covers and self.private else set()
        return [kind for kind in (*TEXTS, DATA, LOCATION, COVERS) if kind in found]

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
        if self.private and _TECHNICAL_KEY.fullmatch(letters):
            return None
        if self.private and self.spells(key):
            return TAGS
        # FFmpeg gives a cover's type, such as "Cover (front)", as its comment.
        is_prose = (_PROSE_KEY.search(letters) and not value.startswith(("Cover (", "Other"))) or (
            len(value.split()) >= _WORDS_OF_PROSE and not _NAMING_KEY.search(letters)
        )
        return TAGS if (self.blind and is_prose) or self.spells(value) else None


def is_cover(stream: Stream) -> bool:
    """Whether the stream is a still picture, such as an album's cover."""
    return Disposition.attached_pic in stream.disposition


def kind_of_stream(stream: Stream) -> str | None:
    """The kind of content that the stream is to a `Scrubber`. None for sound and pictures."""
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


def can_carry(stream: Stream, kind: OutputFormat, add_audio: Callable[[OutputContainer], object]) -> bool:
    """Whether a file of that format can hold a copy of the stream beside its audio."""
    if stream.type == "video" and not is_cover(stream) and not kind.video:
        return False
    if is_cover(stream) and kind.muxer not in ("mp3", "flac", "aiff", "mp4", "mov"):
        return False
    return stream.type in ("video", "subtitle", "attachment") and accepts(
        kind, lambda trial: (add_audio(trial), add_copy(trial, stream, Scrubber()))
    )


def add_copy(target: OutputContainer, stream: Stream, scrubber: Scrubber) -> Stream:
    """Add a stream to `target` that takes this one's packets as they are."""
    copy = target.add_stream_from_template(stream, opaque=True)
    copy.metadata.clear()
    copy.metadata.update(scrubber.tags(stream.metadata))
    copy.disposition = stream.disposition
    if isinstance(stream, av.VideoStream) and isinstance(copy, av.VideoStream) and not is_cover(stream):
        tag = stream.codec_context.codec_tag
        if tag in ("hvc1", "dvh1"):  # Apple's players refuse FFmpeg's own choice.
            copy.codec_context.codec_tag = tag
    return copy


def attach_cover(
    target: OutputContainer, sound: Stream, cover: av.VideoStream, picture: bytes, scrubber: Scrubber
) -> bool:
    """Add the cover to a format that holds one as an attachment or a tag. False for any other format."""
    kind = cover.codec_context.name.replace("mjpeg", "jpeg")
    media_type = f"image/{kind}"
    if target.format.name == "matroska":
        target.add_attachment(
            scrubber.tags(cover.metadata).get("filename", f"cover.{kind}"), media_type, picture
        )
    elif target.format.name in ("ogg", "opus"):  # RFC 9639, section 8.8
        layout = f">II{len(media_type)}s6I"
        sizes = (0, cover.codec_context.width, cover.codec_context.height, 24, 0, len(picture))
        block = struct.pack(layout, _FRONT_COVER, len(media_type), media_type.encode(), *sizes) + picture
        sound.metadata["METADATA_BLOCK_PICTURE"] = base64.b64encode(block).decode()
    else:
        return False
    return True


def carry_tags(
    source: InputContainer, target: OutputContainer, kind: OutputFormat, scrubber: Scrubber
) -> None:
    """Copy the tags and chapters. Ogg keeps a file's tags on its track, and the others on the file."""
    tags = dict(source.metadata)
    if source.format.name == "ogg" and kind.reader != "ogg":
        tags |= source.streams.audio[0].metadata
    target.metadata.update(scrubber.tags(without_stale_tags(tags)))
    if chapters := source.chapters():
        for chapter in chapters:
            chapter["metadata"] = scrubber.tags(chapter["metadata"])
        target.set_chapters(chapters)


def muxer_options(source: InputContainer, kind: OutputFormat) -> dict[str, str]:
    """The options without which some of the source's tags, or its samples beyond 4 GB, would be lost."""
    if kind.muxer == "wav":
        long = (source.duration or 0) / av.time_base > 600
        return {
            "write_bext": str(int("time_reference" in source.metadata)),
            "rf64": "auto" if long else "never",
        }
    if kind.muxer == "aiff":
        return {"write_id3v2": "1"}
    if kind.reader != "mov":
        return {}
    # Phones write such keys. The flag that keeps them leaves no room for a cover.
    keys = any(key.startswith("com.") for key in source.metadata) and not any(map(is_cover, source.streams))
    return ({"movflags": "use_metadata_tags"} if keys else {}) | ({} if kind.video else {"brand": "M4A "})


def without_stale_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags, less those that describe the old encoding."""
    return {key: value for key, value in tags.items() if not key.lower().startswith(_STALE)}
