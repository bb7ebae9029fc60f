"""No stream, attachment, chapter or tag of the output spells a cut word or tells a location."""

import av
import pandas as pd
import pytest

import nadakata
from nadakata.io.audio.rewriting.metadata import Scrubber

TONE = "-f lavfi -i sine=440:d=1:r=16000"
PICTURE = "-f lavfi -i testsrc=d=1:s=64x48:r=5"


@pytest.mark.parametrize(
    ("name", "cuts", "mark"),
    [
        ("gps.mp4", "no-cuts.csv", b"ZZGPS"),
        ("subtitle-attachment.mkv", "cuts.csv", b"ZZIDIOT"),
        ("subtitle-attachment.mkv", "no-cuts.csv", b"ZZIDIOT"),
        ("unsynced-lyrics.flac", "cuts.csv", b"ZZIDIOT"),
    ],
)
def test_what_cameras_and_players_add_is_left_out(data, tmp_path, name, cuts, mark):
    folder = data.parent / "faults" / "censor"
    nadakata.censor(folder / name, out=tmp_path / name, cuts=folder / cuts)
    assert mark in (folder / name).read_bytes() and mark not in (tmp_path / name).read_bytes()


@pytest.mark.parametrize("name", ["a.mka", "a.m4a", "a.mp3", "a.opus"])
def test_only_the_tags_and_chapter_titles_that_spell_a_cut_word_go(media, name):
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART={}\nEND={}\ntitle={}\n"
    (media.folder / "a.txt").write_text(
        ";FFMETADATA1\ntitle=my_falcons\nartist=Me\ncomment=Recorded live\n"
        + chapter.format(0, 5, "Intro")
        + chapter.format(5, 10, "On the Falcon")
    )
    file = media.make(name, f"{TONE} -i a.txt -map_metadata 1 -map_chapters 1")
    cuts = pd.DataFrame({"word": ["falcon"], "start": [0.5], "end": [0.7]})
    for keep in (True, False):
        nadakata.censor(file, out=(out := media.folder / f"o{name}"), cuts=cuts, keep_subtitles=keep)
        assert (b"alcon" in out.read_bytes()) == keep
    assert b"Recorded live" in out.read_bytes() and b"Intro" in out.read_bytes()
    assert len(media.probe(out)["chapters"]) == 2


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
def test_a_location_goes_even_without_cuts(media, name):
    file = media.make(name, f"{PICTURE} {TONE} -c:v mpeg4 -c:a aac -metadata location=-06.2000+106.8000/")
    out = media.censor(file, f"o{name}", keep_subtitles=True)
    assert ["106.8" in str(media.probe(one)) for one in (file, out)] == [True, False]


def test_a_file_with_chapters_and_nothing_to_leave_out_is_copied(media):
    (media.folder / "a.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=One\n")
    file = media.make("a.m4a", f"{TONE} -i a.txt -map_chapters 1 -metadata comment=Hello")
    assert media.censor(file, "b.m4a").read_bytes() == file.read_bytes()


def test_where_the_cut_words_are_unknown_no_prose_stays():
    names = {"title": "A talk in four words", "call_id": "A-17", "comment": "Cover (front)"}
    prose = {"Description": "x", "TXXX": "what was said there", "WM/Lyrics_Synchronised": "x", "GPS Lat": "1"}
    assert Scrubber(blind=True).tags(names | prose) == names


def test_captions_inside_the_picture_are_blanked(media):
    plain = media.make("a.ts", f"{PICTURE} {TONE} -c:v mpeg2video")
    captions = b"\0\0\1\xb2GA94\x03\x43\xff\xfcID\xfcIO\xfcT!\xff"
    with av.open(plain) as source, av.open(file := media.folder / "b.ts", "w") as target:
        streams = [target.add_stream_from_template(stream) for stream in source.streams]
        for old in (packet for packet in source.demux() if packet.size):
            new = av.Packet(
                bytes(old).replace(b"\0\0\1\1", captions + b"\0\0\1\1", old.stream.type == "video")
            )
            new.pts, new.dts, new.time_base = old.pts, old.dts, old.time_base
            new.stream = streams[old.stream.index]
            target.mux(new)
    before = media.packets(file, "v")
    assert b"\xfcID" in before
    after = media.packets(media.censor(file, "c.ts", (0.2, 0.4)), "v")
    assert after == before.replace(b"\xfcID\xfcIO\xfcT!", b"\xfa\0\0" * 3)
    assert media.packets(media.censor(file, "d.ts", (0.2, 0.4), keep_subtitles=True), "v") == before


def test_a_cover_loses_its_position(media):
    picture = media.make("a.jpg", f"{PICTURE} -frames:v 1").read_bytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\1\x88\x25\0\4\0\0\0\1\0\0\0\x1a\0\0\0\0\0\0Jakarta"
    segment = b"\xff\xe1" + (len(exif) + 2).to_bytes(2)
    (media.folder / "a.jpg").write_bytes(picture[:2] + segment + exif + picture[2:])
    file = media.make("a.flac", f"{TONE} -i a.jpg -map 0 -map 1 -c:v copy -disposition:v attached_pic")
    cover = media.packets(media.censor(file, "b.flac"), "v")
    assert cover == picture[:2] + segment + bytes(len(exif)) + picture[2:]
