import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from Sastrawi.Stemmer.StemmerFactory import StemmerFactory

from nadakata.text import english, indonesian
from nadakata.text.stems import stem
from nadakata.text.tokens import Preparation, tokenize


def forms(text, language=None, **steps):
    return " ".join(token.form for token in tokenize(text, language, Preparation(**steps)))


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Kamu itu TIDAK bodoh", "id", "kamu tidak bodoh"),
        ("You are not the one, never", "en", "you not one never"),
        ("on off up down yes no go stop", "en", "on off up down yes no go stop"),
        ("I don’t, can't, won't, dont", "en", "i not can not will not not"),
        ("she shouldn't've, we'll, John's", "en", "she should not we will john's"),
        ("gw gk tau, lo udh byr blm?", "id", "gue tidak tahu lu sudah bayar belum"),
        ("hutangnya KTP-nya", "id", "utangnya ktpnya"),
        ("tanya buku ilmu", "id", "tanya buku ilmu"),
        ("begooo anjinggg maaaaf tololl gaaak", "id", "bego anjing maaf tolol tidak"),
        ("wkwkwkwk hahahah www", "id", "wkwk haha www"),
        ("noooo goooood fuuuck killlll looove yesss", "en", "no good fuck kill love yes"),
        ("saat tanggal look all", "id", "saat tanggal look all"),
        ("kata2 kata² kata-kata", "id", "kata kata kata kata kata kata"),
        ("tmn2 anak2nya berkali2 makanan2", "id", "teman teman anak anaknya berkali kali makanan makanan"),
        ("f*** u, a$$ f**k sh!t $hit ***ing ****", "en", "f*** u a$$ f**k sh!t $hit ***ing ****"),
        ("f**k you a** f*** you f***", "en", "f**k you a** f*** you f***"),
        ("b4ngs4t b@bi anj*ng beg0 g0bl00k", "id", "b4ngs4t b@bi anj*ng beg0 g0bl00k"),
        ("*promo* **gratis** **menang besar** bayar!cepat", "id", "promo gratis menang besar bayar cepat"),
        ("budi@contoh.id O.T.P. U.S.A", "id", "budi contoh id otp usa"),
        ("bodoh😡😡 🖕🏽 ❤️ 🇮🇩", "id", "bodoh 😡 😡 🖕 ❤ 🇮🇩"),
        ("you &amp; me &#128514;", "en", "you me 😂"),
        ("ＢＯＤＯＨ 𝐛𝐨𝐝𝐨𝐡 bo\u200bdoh", "id", "bodoh bodoh bodoh"),
        ("Cafe\u0301 CAFÉ Straße", "de", "café café strasse"),
        ("तुम बेवकूफ़ हो", "hi", "तुम बेवकूफ़ हो"),
        ("Ты ДУРАК", None, "ты дурак"),
        ("你是笨蛋ok。", None, "你 是 笨 蛋 ok"),
        ("โง่มาก", "th", "โ ง่ ม า ก"),
        ("", None, ""),
        (" ... \n", "id", ""),
    ],
)
def test_forms(text, language, expected):
    assert forms(text, language) == expected


@pytest.mark.parametrize(
    ("word", "language", "root"),
    [
        ("pembayaran", "id", "bayar"),
        ("bajingan", "ms", "bajing"),
        ("déjà", "id", "déjà"),
        ("ditipu***", "id", "ditipu***"),
        ("running", "en", "run"),
        ("running", "de", "running"),
    ],
)
def test_a_token_has_its_stem_and_keeps_its_form(word, language, root):
    assert [(token.form, token.stem) for token in tokenize(word, language)] == [(word, root)]


@pytest.mark.parametrize(
    ("step", "text", "language", "on", "off"),
    [
        ("normalise", "ｂａｂｉ", "id", "babi", "ｂａｂｉ"),
        ("fold_case", "BODOH Yang Dua", "id", "bodoh dua", "BODOH dua"),
        ("unstretch", "begooo", "id", "bego", "begooo"),
        ("contractions", "can't", "en", "can not", "can't"),
        ("reduplication", "kata2", "id", "kata kata", "kata2"),
        ("slang", "gak", "id", "tidak", "gak"),
        ("numbers", "Rp2.000", "id", "dua ribu rupiah", "rp 2.000"),
        ("stop_words", "yang mana", "id", "mana", "yang mana"),
    ],
)
def test_each_step_can_be_switched_off(step, text, language, on, off):
    assert (forms(text, language), forms(text, language, **{step: False})) == (on, off)


def test_stems_are_sastrawis_own(data):
    messages = (data / "text" / "id-scam-sms.csv").read_text(encoding="utf-8").lower()
    words = sorted(set(re.findall("[a-z]{1,30}", messages)))
    sastrawi = StemmerFactory().create_stemmer()
    assert [stem(word, "id") for word in words] == [sastrawi.stem(word) for word in words]


def test_stemming_can_be_switched_off():
    assert tokenize("pembayaran", "id", Preparation(stem=False))[0].stem == "pembayaran"


def test_tokens_point_at_what_was_written():
    text = "😡\u200b Ｇｋ &amp; byr Rp. 2 jt!"
    written = [(token.form, text[token.start : token.end]) for token in tokenize(text, "id")]
    money = [(word, "Rp. 2 jt") for word in ("dua", "juta", "rupiah")]
    assert written == [("😡", "😡"), ("tidak", "Ｇｋ"), ("bayar", "byr"), *money]


def test_word_lists_agree_with_each_other():
    assert not english.STOP_WORDS & english.COMMON_WORDS
    assert not indonesian.STOP_WORDS & indonesian.COMMON_WORDS
    assert not {word for words in indonesian.SLANG.values() for word in words.split()} & set(indonesian.SLANG)


@given(
    st.text() | st.text("aknt2019 .,:-+*$'&#;%()é\u0301\u200d²½٣😡"),
    st.sampled_from(["id", "en", "de", "ja", "xx", None]),
    st.builds(Preparation, *[st.booleans()] * len(Preparation._fields)),
)
def test_any_text_gives_tokens_in_order(text, language, steps):
    tokens = tokenize(text, language, steps)
    assert all(token.form and token.stem and 0 <= token.start < token.end <= len(text) for token in tokens)
    assert [token.start for token in tokens] == sorted(token.start for token in tokens)
    assert tokenize(f"{text} bodoh", language, steps)[-1].form == "bodoh"


def test_text_features_never_import_torch():
    code = "import sys, nadakata.text.ngrams; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
