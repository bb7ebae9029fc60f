"""What is written, given the cuts."""

import numpy as np
import pytest

from nadakata import RunError
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.content import content_key
from nadakata.io.audio.decoding import stream_audio

NOISE = "-f lavfi -i anoisesrc=d=2:r={rate}:a=0.5:seed=1"
TONE = "-f lavfi -i sine=440:d=3:r=48000"
# A burst of tone in the second second shows where the sound lies in time.
BURST = "-f lavfi -i aevalsrc=0.5*sin(2765*t)*between(t\\,1\\,2):d=3:s=48000"
PICTURE = "-f lavfi -i testsrc=d=3:s=64x48:r=10"


def onset(samples, rate=48_000):
    return np.flatnonzero(np.abs(samples[:, 0]) > 0.2)[0] / rate


def tags(probed):
    every = [probed["format"], *probed["streams"]]
    return {key.lower(): value for part in every[::-1] for key, value in part.get("tags", {}).items()}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *[
            ("a.wav", f"-c:a pcm_{kind}")
            for kind in ("u8", "s16le", "s24le", "s32le", "f32le", "f64le", "mulaw")
        ],
        ("a.flac", "-sample_fmt s16"),
        ("a.flac", "-sample_fmt s32 -ac 8"),
        ("a.aiff", "-c:a pcm_s24be"),
        ("a.m4a", "-c:a alac -sample_fmt s32p -ac 2"),
        ("a.wv", "-sample_fmt s32p -ac 8"),
        ("a.mka", "-c:a flac -ac 6"),
    ],
)
def test_a_lossless_file_changes_only_inside_its_cuts(media, name, encoding):
    file = media.make(name, f"{NOISE.format(rate=44100)} {encoding}")
    out = media.censor(file, f"out-{name}", (0.5, 0.8), (1.9, 2.5))
    before, after = media.samples(file), media.samples(out)
    times = np.arange(len(before)) / 44100
    outside = (times < 0.5) | ((times >= 0.8) & (times < 1.9))
    assert np.array_equal(before[outside], after[outside])
    assert not after[((times > 0.506) & (times < 0.794)) | (times > 1.906)].any()
    kept = ("codec_name", "sample_fmt", "sample_rate", "channels", "bits_per_sample", "bits_per_raw_sample")
    was, now = (media.probe(one)["streams"][0] for one in (file, out))
    assert [now.get(key) for key in kept] == [was.get(key) for key in kept]


@pytest.mark.parametrize("depth", [24, 32])
def test_every_bit_survives_a_change_of_lossless_format(media, depth):
    file = media.make("a.wav", f"{NOISE.format(rate=16000)} -c:a pcm_s{depth}le")
    again = media.censor(media.censor(media.censor(file, "b.flac"), "c.flac", (1.5, 2)), "d.wav")
    assert np.array_equal(media.samples(file)[:24_000], media.samples(again)[:24_000])
    assert media.probe(again)["streams"][0]["bits_per_sample"] == depth


@pytest.mark.parametrize("filler", ["mute", "beep", "chime"])
def test_a_cut_holds_nothing_of_the_word_and_its_edges_do_not_click(media, filler):
    level = media.make("level.wav", "-f lavfi -i aevalsrc=0.5:d=2:s=48000 -c:a pcm_f32le")
    noise = media.make("noise.wav", f"{NOISE.format(rate=48000)} -c:a pcm_f32le")
    cuts = (0.2, 0.9), (0.9, 1.3), (1.1, 1.5)
    first, second = (
        media.samples(media.censor(f, f"o{f.name}", *cuts, with_=filler))[:, 0] for f in (level, noise)
    )
    inside = slice(int(0.206 * 48000), int(1.494 * 48000))
    assert np.array_equal(first[inside], second[inside])
    assert (first[inside].std() > 0.03) == (filler != "mute")
    assert np.abs(np.diff(first)).max() < 0.04  # A hard edge would be 0.5.


def test_a_cut_on_one_side_leaves_the_other_alone(media):
    file = media.make("a.flac", f"{NOISE.format(rate=8000)} -ac 2")
    before, after = media.samples(file), media.samples(media.censor(file, "b.flac", (0.5, 1, 2)))
    assert np.array_equal(before[:, 0], after[:, 0])
    assert not after[4100:7900, 1].any()


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.opus", "a.aac", "a.webm"])
def test_a_lossy_file_keeps_its_length_and_its_timing(media, name):
    file = media.make(name, BURST)
    out = media.censor(file, f"o{name}", (1.4, 1.7))
    before, after = media.samples(file), media.samples(out)
    assert len(after) == len(before)
    if name == "a.m4a":
        assert float(media.probe(out)["format"]["duration"]) == 3
    assert onset(after) == pytest.approx(onset(before), abs=0.002)
    assert np.abs(after[int(1.44 * 48000) : int(1.66 * 48000)]).max() < 0.01


@pytest.mark.parametrize(
    ("name", "out", "sound"),
    [
        ("a.mp4", "b.mp4", BURST),
        ("a.mp4", "b.mkv", f"-itsoffset 0.4 {BURST}"),
        ("a.mp4", "b.mp4", f"-itsoffset 0.4 {BURST}"),
        ("a.mkv", "b.mkv", f"{BURST} -af aselect=not(between(t\\,0.3\\,0.7)) -c:a aac"),
        ("a.ts", "b.ts", BURST),
        ("a.avi", "b.avi", BURST),
        ("a.ts", "b.mp4", BURST),
    ],
)
def test_video_is_copied_and_stays_in_step(media, name, out, sound):
    file = media.make(name, f"{PICTURE} {sound} -c:v mpeg4 -bf 2")
    result = media.censor(file, out, (1.6, 1.8))
    assert media.packets(result, "v") == media.packets(file, "v")

    def lead(one):
        probed = media.probe(one)
        picture = float(probed["streams"][0]["start_time"]) - float(probed["format"]["start_time"])
        return onset(media.samples(one, by_clock=True)) - picture

    assert lead(result) == pytest.approx(lead(file), abs=0.012)
    after = np.abs(media.samples(result, by_clock=True)[:, 0])
    assert after[int(1.66 * 48000) : int(1.76 * 48000)].max() < 0.02 < after[int(1.86 * 48000) :].max()


@pytest.mark.parametrize(
    ("name", "out"),
    [("a.mp3", "b.mp3"), ("a.flac", "b.flac"), ("a.m4a", "b.m4a"), ("a.mp3", "b.opus"), ("a.flac", "b.mka")],
)
def test_tags_and_cover_are_kept(media, name, out):
    cover = media.make("cover.png", f"{PICTURE} -frames:v 1")
    labels = "-metadata title=Señor-語 -metadata artist=Me"
    file = media.make(
        name, f"{TONE} -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic {labels}"
    )
    result = media.censor(media.censor(file, out, (1, 2)), f"again-{out}", (0.2, 0.4))
    assert tags(media.probe(result)).items() >= {("title", "Señor-語"), ("artist", "Me")}
    assert media.packets(result, "v") == cover.read_bytes()


@pytest.mark.parametrize(("name", "out"), [("a.wav", "b.wav"), ("a.flac", "b.mka"), ("a.mkv", "b.mkv")])
def test_tags_that_are_not_utf8_keep_their_bytes(media, name, out):
    picture = f"{PICTURE} -c:v mpeg4 -metadata:s:v title=Se_or" if name == "a.mkv" else ""
    file = media.make(name, f"{TONE} {picture} -metadata title=Se_or")
    title = "Señor".encode("cp1252")
    file.write_bytes(file.read_bytes().replace(b"Se_or", title))
    assert media.censor(file, out, (1, 2)).read_bytes().count(title) == file.read_bytes().count(title) > 0


@pytest.mark.parametrize(("name", "subtitles"), [("a.mkv", "srt"), ("a.mp4", "mov_text")])
def test_chapters_and_languages_are_kept_and_subtitles_only_on_request(media, name, subtitles, caplog):
    (media.folder / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    (media.folder / "a.txt").write_text(
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=20\ntitle=One\n"
    )
    streams = f"-map 0 -map 1 -map 2 -map_chapters 3 -c:v mpeg4 -c:a aac -c:s {subtitles}"
    file = media.make(name, f"{PICTURE} {TONE} -i a.srt -i a.txt {streams} -metadata:s:a language=ind")
    for cuts in ([(1, 2)], []):
        plain = media.censor(file, f"p{name}", *cuts)
        assert b"Hello" not in plain.read_bytes()
        assert len(media.probe(plain)["chapters"]) == 1
    assert "subtitles are left out" in caplog.text
    result = media.censor(file, f"o{name}", (1, 2), keep_subtitles=True)
    was, now = media.probe(file), media.probe(result)
    assert [(c["tags"], float(c["end_time"])) for c in now["chapters"]] == [({"title": "One"}, 2.0)]
    assert [s["codec_name"] for s in now["streams"]] == [s["codec_name"] for s in was["streams"]]
    assert now["streams"][1]["tags"]["language"] == "ind"
    assert b"Hello" in media.packets(result, "s")
    assert "subtitles are not censored" in caplog.text


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.m4a", "a.opus", "a.mka"])
def test_lyrics_are_kept_only_on_request(media, name):
    file = media.make(name, f"{TONE} -metadata lyrics=Balderdash -metadata title=Song")
    plain, kept = (media.censor(file, f"{keep}{name}", (1, 2), keep_subtitles=keep) for keep in (False, True))
    assert [b"Balderdash" in one.read_bytes() for one in (plain, kept)] == [False, True]
    assert tags(media.probe(plain))["title"] == "Song"


def test_a_cut_without_a_track_covers_every_track(media):
    file = media.make("a.mka", f"{TONE} {TONE} -map 0 -map 1 -c:a flac")
    result = media.censor(file, "b.mka", (0.5, 1), (2, 2.5, None, 2))
    silent = [
        [not media.samples(result, track)[at : at + 4800].any() for at in (30_000, 100_000)]
        for track in (0, 1)
    ]
    assert silent == [[True, False], [True, True]]
    assert len(media.probe(media.censor(file, "c.mka", one_track=True))["streams"]) == 1


def test_a_span_reads_the_track_that_it_names(media):
    def decoded(file, **part):
        return next(stream_audio(Span(file, **part), pytest.fail)).samples

    noise = media.make("noise.flac", NOISE.format(rate=44100).replace("d=2", "d=5"))
    file = media.make("a.mka", f"{TONE} -i noise.flac -map 0 -map 1 -c:a flac")
    assert np.array_equal(decoded(file, track=2), decoded(noise))
    assert decoded(file, track=2, start=3.5).std() == pytest.approx(decoded(noise, start=3.5).std(), rel=0.02)
    assert len({content_key(Span(file, track=track)) for track in (1, 2)}) == 2
    with pytest.raises(ClipError, match="no audio track 3; the file has 2"):
        decoded(file, track=3)


def test_every_awkward_file_is_cut_in_the_right_place(media, awkward):
    def decoded(file):
        return np.concatenate([block.samples for block in stream_audio(Span(file), lambda _: None)])

    files = [*(awkward / "audio" / "same").iterdir(), awkward / "audio" / "special" / "joined.mp3"]
    for number, file in enumerate(files):
        name = f"{number}{'.wav' if file.suffix == '.amr' else file.suffix}"
        before, after = decoded(file), decoded(media.censor(file, name, (1.0, 1.6)))
        assert abs(len(after) - len(before)) < 0.1 * 16_000, file
        assert after[17_200:24_400].std() < 0.02 * before.std(), file
        assert after[27_000:45_000].std() == pytest.approx(before[27_000:45_000].std(), rel=0.15), file


def test_video_that_the_output_cannot_hold_is_refused(media):
    file = media.make("a.mp4", f"{PICTURE} {TONE} -c:v mpeg4")
    with pytest.raises(RunError, match="cannot hold mpeg4 video"):
        media.censor(file, "b.webm", (1, 2))
    assert [path.name for path in media.folder.iterdir()] == ["a.mp4"]
