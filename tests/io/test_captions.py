"""What in a caption file is speech."""

import pytest

from nadakata.core.options import SheetOptions
from nadakata.io.tables.manifest import read_inputs
from nadakata.io.tables.transcript_files import read_transcript


@pytest.fixture(params=[".vtt", ".srt"])
def captions(request, tmp_path):
    """Reads cues that follow each other. Each lasts 2 s, but one that begins with ~ only flashes."""

    def read(texts):
        mark, blocks, now = "." if request.param == ".vtt" else ",", [], 0.0
        for number, text in enumerate(texts, start=1):
            start, now = now, now + (0.01 if text[0] == "~" else 2)
            times = f"00:00:{start:06.3f} --> 00:00:{now:06.3f}".replace(".", mark)
            blocks.append(f"{number}\n{times}\n{text.removeprefix('~')}\n")
        (path := tmp_path / f"a{request.param}").write_text("\n".join(blocks), encoding="utf-8")
        return read_transcript(path)

    return read


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (
            [" \nthank you", "~thank you\n ", "thank you\nfor calling", "~for calling\n "],
            "thank you|for calling",
        ),
        (["a b", "a b\nc d", "a b\nc d\ne f", "c d\ne f\ng h"], "a b|c d|e f|g h"),
        (["thank you for calling", "thank you for calling\nthe desk"], "thank you for calling|the desk"),
        (["my", "my parcel", "my parcel is\nlate", "it is", "it is lost"], "my|parcel|is late|it is|lost"),
        (["pay", "pay\nno", "no\nno", "no\nno", "no\nfine"], "pay|no|no|no|fine"),
        (["no", "~no", "no\nno", "~no", "no\nfine"], "no|no|fine"),
        (["Ani: hi", "Ani: hi\nBudi: yes", "Budi: yes\nAni: bye"], "hi|yes|bye"),
    ],
)
def test_rolling_captions_say_each_line_once(captions, texts, said):
    assert [cue.text for cue in captions(texts).cues] == said.split("|")


def test_a_rolled_line_has_the_time_at_which_it_appears(captions):
    cues = captions(["a", "a\nb", "b\nc"]).cues
    assert [(cue.start, cue.end) for cue in cues] == [(0, 2), (2, 4), (4, 6)]


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello?", "Hello?", "Hello?"],
        ["Pay me now.", "Pay me now.", "I will not."],
        ["No.", "No. I said no."],
        ["Pay me now.", "Pay me now.\nOr else.", "I will not.", "Goodbye."],
        ["Listen: I will not pay.", "Remember: tomorrow."],
        ["Idiot: pay now."],
        ["Idiot: pay now.", "I will not.", "Goodbye."],
        ["Warning: it is late.", "Go.", "Warning: it is lost."],
        ["Here is the thing: it broke.", "It opens at 10:30.", "I told him this: never."],
        ["Step One: unplug it.", "Step Two: wait."],
        ["I spoke to\nBudi: he left.", "I spoke with\nBudi: he came."],
    ],
)
def test_real_repetitions_and_colons_stay(captions, texts):
    assert captions(texts).text == " ".join(texts).replace("\n", " ")


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (["Agent One: Hello."], "Hello."),
        (["Dick: Hello.", "Ani: Hi."], "Hello. Hi."),
        (["Dick Smith (Guest): Note: late.", "Lee, Ann: Hi.", "budi's iPhone: Yes."], "Note: late. Hi. Yes."),
        (["budi: ya", "ani: halo", "budi: oke"], "ya halo oke"),
        (["王伟：你好", "李娜：喂", "王伟：好"], "你好 喂 好"),
        (["+62 812 555 0100: Halo.", "ani@example.com: Ya."], "Halo. Ya."),
        (
            ["Ani: One.", "Two.", "Idiot: three.", "Four.", "Ani: Five."],
            "One. Two. Idiot: three. Four. Five.",
        ),
        (["JOHN:\nHello.", "Yes.", "Fine."], "Hello. Yes. Fine."),
        (["- Ani: Hi.\n- Budi: Yes.", ">> Speaker 3: No.", ">> Go."], "Hi. Yes. No. Go."),
        (["[SPEAKER_00]: Hi.", "[Speaker 2] Yes.", "Go."], "Hi. Yes. Go."),
        (
            ["<v Dick>Moron: go.</v>", "<v.loud Ann Lee>Ann Lee: Hi.", "<v Dick>Moron: no."],
            "Moron: go. Hi. Moron: no.",
        ),
    ],
)
def test_speakers_names_are_not_speech(captions, texts, said):
    assert captions(texts).text == said


@pytest.mark.parametrize(
    ("text", "said"),
    [("Dick: Hello.\n\nAni: Hi.\nBye.\n", "Hello. Hi. Bye."), ("Bank Mandiri: pay\n", "Bank Mandiri: pay")],
)
def test_names_in_a_transcript_without_times(tmp_path, text, said):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    assert read_transcript(tmp_path / "a.txt").text == said


def test_captions_from_zoom_and_youtube(data):
    rows = read_inputs(data.parent / "faults" / "captions" / "sheet.csv", SheetOptions()).rows
    assert [row.text for row in rows] == [
        "Thank you for calling the help desk. My parcel has not arrived yet."
    ] * 2
