"""What a rewritten file takes over: pictures, subtitles, attachments, chapters and tags."""

import base64
import struct
from collections.abc import Callable, Mapping

import av
from av.container import InputContainer, OutputContainer
from av.stream import Stream

from nadakata.io.rewriting.containers import Kind, accepts
from nadakata.io.rewriting.scrubbing import Scrubber, is_cover

# They describe the old encoding, and players would believe them.
_STALE = ("itunsmpb", "bps", "number_of_", "_statistics_", "duration")
_FRONT_COVER = 3


def can_carry(stream: Stream, kind: Kind, add_audio: Callable[[OutputContainer], object]) -> bool:
    if stream.type == "video" and not is_cover(stream) and not kind.video:
        return False
    if is_cover(stream) and kind.muxer not in ("mp3", "flac", "aiff", "mp4", "mov"):
        return False
    return stream.type in ("video", "subtitle", "attachment") and accepts(
        kind, lambda trial: (add_audio(trial), add_copy(trial, stream, Scrubber()))
    )


def add_copy(target: OutputContainer, stream: Stream, scrubber: Scrubber) -> Stream:
    copy = target.add_stream_from_template(stream, opaque=True)
    copy.metadata.clear()
    copy.metadata.update(scrubber.tags(stream.metadata))
    copy.disposition = stream.disposition
    if stream.type == "video" and not is_cover(stream) and stream.codec_context.codec_tag in ("hvc1", "dvh1"):
        # Apple's players refuse FFmpeg's own choice.
        copy.codec_context.codec_tag = stream.codec_context.codec_tag
    return copy


def attach_cover(
    target: OutputContainer, sound: Stream, cover: av.VideoStream, picture: bytes, scrubber: Scrubber
) -> bool:
    """For the files that hold a cover as something other than a stream. False if this is not one."""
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


def carry_tags(source: InputContainer, target: OutputContainer, kind: Kind, scrubber: Scrubber) -> None:
    """Ogg keeps a file's tags on its track, and the others on the file."""
    tags = dict(source.metadata)
    if source.format.name == "ogg" and kind.reader != "ogg":
        tags |= source.streams.audio[0].metadata
    target.metadata.update(scrubber.tags(fresh(tags)))
    if chapters := source.chapters():
        for chapter in chapters:
            chapter["metadata"] = scrubber.tags(chapter["metadata"])
        target.set_chapters(chapters)


def muxer_options(source: InputContainer, kind: Kind) -> dict[str, str]:
    """Those without which some of the source's tags, or its samples beyond 4 GB, would be lost."""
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


def fresh(tags: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in tags.items() if not key.lower().startswith(_STALE)}
