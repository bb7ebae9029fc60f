import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import CONVERTER_CLASSES, num2words

from nadakata.text.tokens import Preparation, tokenize

EVERY_WORD = Preparation(stop_words=False)

INDONESIAN = """
Rp1.500.000 = Rp 1.500.000,00 = Rp. 1,5 juta = Rp1,5jt = Rp 1.500.000,- = Rp1,500,000 = IDR 1500000 = Rp 1.5 juta = Rp1.500.000 rupiah = 1 juta 500 ribu rupiah = satu setengah juta rupiah = sejuta setengah rupiah = satu koma lima juta rupiah = satu juta lima ratus ribu rupiah
50rb = 50 rb = 50k = 50 ribu = 50.000 = 50,000 = 50000 = lima puluh ribu
Rp50rb = Rp 50,000 = rp.50.000 = lima puluh ribu rupiah
Rp2,500 = Rp2500 = dua ribu lima ratus rupiah
Rp12345 = dua belas ribu tiga ratus empat puluh lima rupiah
Rp 1,250 juta = Rp1.250.000
Rp2M = Rp 2 milyar = dua miliar rupiah
1jt500rb = 1500rb = 1,5jt
1.000 = seribu = satu ribu = 1rb
1.100 = seribu seratus = satu ribu satu ratus
500.000 = setengah juta
2.500 triliun = dua ribu lima ratus triliun
Rp 1 juta 3 hari = satu juta rupiah tiga hari
500 600 = lima ratus enam ratus
1-2 juta = satu dua juta
goceng = 5.000
2x = 2 x = dua kali
2,5% = 2.5 % = dua koma lima persen = dua setengah persen
3,14 = tiga koma empat belas = tiga koma satu empat
0,05 = nol koma nol lima
12.50% = dua belas koma lima persen
$5 = 5 dollar = lima dolar
ke-2 = ke2 = kedua
ke-1 = pertama = kesatu
ke-21 = kedua puluh satu
tahun 1998 = tahun seribu sembilan ratus sembilan puluh delapan
tahun 90-an = tahun 90an = tahun sembilan puluhan
50 ribuan = 50rban = lima puluh ribuan
Rp50 ribuan = Rp50 ribuan rupiah = lima puluh ribuan rupiah
jam 10.30 = jam 10:30 = jam sepuluh tiga puluh
pukul 08.00 = pukul 8 = pukul delapan
pukul 20.30 = pukul dua puluh tiga puluh
081234567000 = 0812-3456-7000 = 0812 3456 7000 = 0812.3456.7000 = kosong delapan satu dua tiga empat lima enam tujuh kosong kosong kosong = nol delapan satu dua, tiga empat lima enam, tujuh nol nol nol
+62 812 3400 = +628123400 = plus enam dua delapan satu dua tiga empat nol nol
(021) 500-100 = nol dua satu lima nol nol satu nol nol
482913 = 4-8-2-9-1-3 = 4, 8, 2, 9, 1, 3 = empat delapan dua sembilan satu tiga
4821 = empat delapan dua satu = empat ribu delapan ratus dua puluh satu
kode OTP-nya 2000 = kode OTPnya dua nol nol nol = kode otpnya dua ribu
1234 5600 9000 = satu dua tiga empat lima enam nol nol sembilan nol nol nol
5kg = lima kilogram
1½ jam = 1 1/2 jam = 1,5 jam = satu setengah jam
-5 = minus lima
"""  # noqa: E501

ENGLISH = """
8 oz = 8oz = eight ounce = eight ounces
105 = one hundred and five = one hundred five = a hundred and five
$5 = 5 dollars = five dollars = five bucks = US$5 = 5 USD = $5.00 = 5$
$1 = one dollar
a $5 bill = a five-dollar bill
2 $5 bills = two five dollar bills
$5.50 = five dollars and fifty cents = five dollars fifty cents
$0.99 = $.99 = 99¢ = ninety-nine cents
£2.01 = two pounds and one penny
$1.5 million = $1.5M = $1,500,000 = one and a half million dollars = a million and a half dollars = one million, five hundred thousand dollars
500,000 = half a million = 500k
1,500 = 1500 = fifteen hundred = one thousand five hundred
1.500 = 1.5 = one point five
.5 = 0.50 = zero point five
3.14 = three point one four
10% = ten percent = 10 per cent
21st = twenty-first
2nd 3rd 12th = second third twelfth
in 1998 = in nineteen ninety-eight = in one thousand nine hundred and ninety-eight
2024 = twenty twenty-four = two thousand and twenty four
2005 = two thousand five = twenty oh five
the 1990s = the 1990's = the nineteen nineties
10:30 a.m. = 10.30am = ten thirty AM
10:05 = ten oh five
at 7:00 = at seven o'clock = at 7 o’clock
call 911 = call nine one one
555-0100 = five five five oh one oh oh = triple five zero one double oh
1-800-555-1200 = one eight zero zero five five five one two zero zero
the code is 007 = the code is double oh seven
between 100 and 200 = between one hundred and two hundred
2x = twice = two times
COVID-19 = covid19 = covid nineteen
１２ = ١٢ = twelve
"""  # noqa: E501


def said(text, language):
    return " ".join(token.form for token in tokenize(text, language, EVERY_WORD))


@pytest.mark.parametrize(
    ("language", "line"),
    [
        (code, line)
        for code, lines in (("id", INDONESIAN), ("en", ENGLISH))
        for line in lines.strip().split("\n")
    ],
)
def test_every_way_to_write_the_same_speech_gives_the_same_words(language, line):
    ways = {way: said(way, language) for way in line.split(" = ")}
    assert len(set(ways.values())) == 1, ways
    assert not any(character.isdigit() for words in ways.values() for character in words)


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("Rp1.500.000", "id", "satu juta lima ratus ribu rupiah"),
        ("Rp1.500.000", "ms", "satu juta lima ratus ribu rupiah"),
        ("Rp1.500.000", None, "satu juta lima ratus ribu rupiah"),
        ("1.500", "id", "seribu lima ratus"),
        ("1,500", "id", "satu koma lima"),
        ("1.500", "en-US", "one point five"),
        ("0812", "id", "nol delapan satu dua"),
        ("1998", "en", "nineteen ninety eight"),
        ("$5.50", "en", "five dollars fifty cents"),
        ("17.08.1945", "id", "tujuh belas delapan seribu sembilan ratus empat puluh lima"),
        ("dompet kosong", "id", "dompet kosong"),
        ("oh no, half of it", "en", "oh no half of it"),
        ("5m", "en", "five m"),
        ("1.500", "de", "eintausendfünfhundert"),
        ("2,5", "de", "zwei komma fünf"),
        ("21", "fr", "vingt et un"),
        ("007", "es", "cero cero siete"),
        ("25", "ja", "二 十 五"),
        ("25", "sw", "25"),
        ("25", None, "25"),
    ],
)
def test_wording(text, language, words):
    assert said(text, language) == words


@given(st.integers(0, 10**4) | st.integers(0, 10**14) | st.integers(1, 10**5).map(lambda value: value * 1000))
@pytest.mark.parametrize(
    ("language", "mark", "sign", "unit"), [("id", ".", "Rp", "rupiah"), ("en", ",", "$", "dollars")]
)
def test_any_amount_reads_as_num2words_says_it(language, mark, sign, unit, value):
    digits, words = f"{value:,}".replace(",", mark), num2words(value, lang=language).replace(",", "")
    assert said(digits, language) == said(words, language)
    assert said(sign + digits, language) == said(f"{words} {unit}", language)
    assert said(digits, language) != said(f"{value + 1:,}".replace(",", mark), language)


@pytest.mark.parametrize("language", ["id", "en", "de"])
@pytest.mark.parametrize(
    "text",
    ["7" * 6000, "Rp" + "9" * 6000, "1" + ".000" * 2000, "0," + "3" * 6000, "9" * 5000 + "th"],
    ids=len,
)
def test_absurdly_long_numerals_become_words(text, language):
    tokens = tokenize(text, language)
    assert len(tokens) >= 2000
    assert all(token.form.isalpha() for token in tokens)


def test_no_language_of_num2words_fails():
    for language in CONVERTER_CLASSES:
        for numeral in ("0", "1,5", "1.5", "0,00001", "1.234.567", "999.999.999.999.999", "1000000"):
            assert tokenize(numeral, language), (language, numeral)


PARTS = "Rp $ 0 1 20 1,5 .5 1.500 999999999999999 10:30 1/2 + - % k m jt ke an th s a and half point oh double one twenty hundred million trillion dollars cents dua belas puluh ratus seribu juta triliun koma setengah kosong o'clock"  # noqa: E501


@given(st.lists(st.tuples(st.sampled_from(PARTS.split()), st.sampled_from([" ", " ", "", "-"])), max_size=30))
@pytest.mark.parametrize("language", ["id", "en"])
def test_any_jumble_of_number_words_leaves_no_numeral(language, parts):
    tokens = tokenize("".join(word + gap for word, gap in parts), language)
    assert not any(token.form[0].isdigit() for token in tokens)
