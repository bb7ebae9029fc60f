import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nadakata.text.matching import Matcher, MatchKind, split_words

ENGLISH = Matcher(
    [
        "fuck",
        "shit",
        "ass",
        "bitch",
        "cock",
        "hell",
        "butt",
        "cunt",
        "motherfucker",
        "son of a bitch",
        "dick",
    ],
    "en",
    allow=["Moby Dick", "shot"],
)
INDONESIAN = Matcher(
    "anjing babi tai asu goblok bangsat bodoh kampungan bajingan sarap tipu entot".split() + ["kurang ajar"],  # noqa: RUF005, SIM905
    "id",
    allow=["bajing", "babi guling"],
)


def entries(matcher, text):
    return [match.entry for match in matcher.find(text.split())]


@pytest.mark.parametrize(
    ("entry", "spellings"),
    [
        ("fuck", "Fuck! fucks fucked fuckin' f*** f**k f*cking f***ing F-ing f- f--k f#%k fuuuuck fuk phuck"),
        ("fuck", "f.u.c.k. F-U-C-K **fuck** ｆｕｃｋ fvck f**** fuck's #fuck f@ck"),
        ("shit", "shitting sh!t $hit sh1t 5hit sh*t s*** shiiiit shyt (shit) sh--"),
        ("ass", "asses a$$ a** @ss asssss azz dumb-ass"),
        ("bitch", "bitches b*tches b!tch bitchin"),
    ],
)
def test_english_spellings(entry, spellings):
    words = spellings.split()
    assert {word: entries(ENGLISH, word) for word in words} == {word: [entry] for word in words}


@pytest.mark.parametrize(
    ("entry", "spellings"),
    [
        (
            "anjing",
            "anjingnya anjing2 anj*ng anj*ngnya 4nj1ng anjiiing anjingg anjink anjg anjng andjing anjxng",
        ),
        ("goblok", "goblog gblk guoblok g0bl0k kegoblokan digoblokin gobloknya goblokkk gobloklu"),
        ("bodoh", "kebodohan membodohi dibodoh-in pembodohan terbodoh"),
        ("tipu", "menipu penipu penipuan ditipu nipu"),
        ("babi", "b4b1 babinya bab* b@bi babi-nya"),
        ("kurang ajar", "kurangajar kurang-ajar"),
    ],
)
def test_indonesian_spellings(entry, spellings):
    words = spellings.split()
    assert {word: entries(INDONESIAN, word) for word in words} == {word: [entry] for word in words}


def test_innocent_words_are_left():
    english = """class assess assassin passes as asset Scunthorpe cocktail peacock cocky cocked hello shell
        he'll butter but button shiitake Dickens A55 455 he-- s- *** a * shot count"""
    assert entries(ENGLISH, english) == []
    indonesian = """pantai santai partai petai petainya rantai asuh masuk asuransi perkampungan kampung bajing
        sarapan sarapannya bangsa bangsanya banget bngt bab sebab baby Taiwan anjungan tipe tipis kurang"""
    assert entries(INDONESIAN, indonesian) == []


def test_positions_and_the_longest_phrase():
    found = ENGLISH.find(
        [" You", " sons", " of", " a", " b*tch,", "...", " mother", " fucker", "f", "u", "c", "k"]
    )
    assert [match[:4] for match in found] == [
        (1, 5, "son of a bitch", MatchKind.MASKED),
        (6, 8, "motherfucker", MatchKind.RESPELT),
        (8, 12, "fuck", MatchKind.RESPELT),
    ]
    assert entries(INDONESIAN, "dasar an jing krg ajar") == ["anjing", "kurang ajar"]


def test_allow_list():
    assert entries(ENGLISH, "Moby Dick, you dick, sh*t") == ["dick", "shit"]
    assert entries(INDONESIAN, "babi gulingnya enak, bajingan") == ["bajingan"]


def test_other_languages_match_plainly():
    matcher = Matcher(["Scheiße", "笨蛋", "идиот"], "de")
    assert entries(matcher, "SCHEISSE! Sch**sse Scheißes 你是笨蛋吗 Идиот идиотизм") == [
        "Scheiße",
        "Scheiße",
        "笨蛋",
        "идиот",
    ]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text("afuckst*#$@!-_.'2 1(\\[é笨", max_size=12), max_size=6))
def test_any_words_give_matches_inside_them(words):
    for matcher in (ENGLISH, INDONESIAN, Matcher(words, "id"), Matcher(words, "en")):
        assert all(0 <= match.first < match.end <= len(words) for match in matcher.find(words))
    for word in filter(split_words, words):
        assert Matcher([word]).find([word])
