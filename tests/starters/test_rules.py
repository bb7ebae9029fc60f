"""The Indonesian rules and the choice of language, on sentences that a language model wrote."""

import subprocess
import sys

import pytest

from nadakata.core.transcript import Transcript
from nadakata.starters.starter import Starter
from nadakata.text.language_id import for_starters
from nadakata.text.language_id.for_starters import language_to_judge, without_addresses
from tests.conftest import ROOT
from tests.starters.judging import judgements


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def judge(name, texts, language="id"):
    return judgements(Starter(name=name), [Transcript(text, language) for text in texts])


def flagged(name, texts, language="id"):
    return [
        text for text, verdict in zip(texts, judge(name, texts, language), strict=True) if verdict.flagged
    ]


ABUSIVE = lines("""
    Dasar goblok, bayar utang aja nggak bisa!
    Anjing lu!
    Heh, anjing, angkat teleponnya.
    kamu itu kayak babi
    Bangsad, gw ditipu
    anj*ng emang
    g0bl0k bgt sih
    Jancok, matamu picek
    Belegug sia mah
    Dasar sampah.
    Gila lu ya
    Bukan, tolol!
    Kamu nggak punya otak ya?
    gak tau diri banget jadi orang
    Saya bunuh kamu kalau lapor
    mati aja lo
    Kebodohanmu itu luar biasa
    Jangan bego dong
    Ini kerjaan apa sih, fucking lambat banget
    Dasar kamu an jing
    Muka lu kayak monyet
    Pukimak kau
    Bayar, kalau tidak saya hajar kamu
    Bayar sekarang atau data kamu kami sebarkan
    Awas kamu ya!
    kucing aja lebih pinter, dasar anjing
""")
HARMLESS = lines("""
    Kamu tidak bodoh, hanya perlu latihan.
    Dia bukan orang bodoh.
    Anjing saya suka main bola.
    Tetangga memelihara dua ekor anjing.
    Anjing kamu lucu sekali.
    Kami makan babi guling di Bali.
    Harga daging babi naik lagi.
    Monyet itu memanjat pohon kelapa.
    Tolong buang sampah pada tempatnya.
    Sampah kamu sudah diambil petugas tadi.
    Gila, pemandangannya bagus banget!
    Ada tahi lalat di pipinya.
    Kami sarapan di pantai, santai sekali.
    Perkampungan itu dekat rumah sakit jiwa.
    Saya tidak akan bunuh kamu.
    Kualitas HP ini cukup bagus.
    Kontrol ke dokter hari Senin, asuransinya sudah aktif.
    Bangsa kita bangsa yang besar.
    Kamu malas makan sayur ya, Nak?
    Selamat pagi, Bapak, tagihan Anda jatuh tempo besok.
    Listrik mati, kamu bawa lilin?
    Besok kita bakar ikan, kamu ikut?
    Berapa harga dasar sapi tahun ini?
    Kami menjalankan program itu, naikkan harganya.
    Kenapa matamu merah?
    Awas kamu jatuh.
    Air kencing itu najis.
    Bapak kamu kerja di mana?
""")
SCAMS = {
    "Kalau tidak bayar hari ini, data kamu akan kami sebar.": "spreading personal data",
    "Foto KTP lu gue sebarin ke semua kontak": "spreading personal data",
    "Kalau tidak, saya sebar data Ibu": "spreading personal data",
    "Saya hajar kamu kalau belum bayar": "threat",
    "Jangan sampai saya sebar foto Anda": "spreading personal data",
    "Kami akan hubungi keluarga dan atasan Anda, lunasi utang sekarang juga": "contacting family",
    "Bayar sekarang atau tim lapangan kami datang ke rumah": "threat",
    "Tolong sebutkan kode O.T.P. yang baru masuk, Bu": "asking for a code",
    "Jangan bilang siapa-siapa, bacakan enam digit itu ke saya": "asking for a code",
    "Kodenya berapa, Pak?": "asking for a code",
    "Selamat! No Anda trpilih sbg pemenang undian, info klik www.contoh-undian.blogspot.com": "prize bait",
    "S3LAMAT anda mendapatkan h4diah mobil": "prize bait",
    "Bapak memenangkan hadiah lima puluh juta, tinggal bayar pajak hadiahnya": "a fee in advance",
    "Uangnya ditransfer ke rek ini saja ya": "asking for a transfer",
    "Butuh dana? Pinjaman tanpa jaminan, 5 menit cair": "loan bait",
    "Tolong isikan mama pulsa, mama lagi di kantor polisi": "a relative in trouble",
    "Rekening Anda akan diblokir dalam 10 menit, klik tautan ini": "false urgency",
}
HONEST = lines("""
    Jangan berikan kode OTP kepada siapa pun, termasuk petugas bank.
    Bank tidak pernah meminta PIN atau password Anda.
    Kode OTP Anda 482913. Jangan bagikan kode ini kepada siapa pun.
    Kami tidak akan menyebarkan data Anda.
    Waspada penipuan yang mengatasnamakan bank dan meminta kode OTP.
    Kalau ada yang minta kode OTP, tutup teleponnya.
    Demi keamanan, mohon tidak memberikan PIN kepada orang lain.
    Kode OTP bersifat rahasia dan tidak boleh diberikan kepada siapa pun.
    Kami telah mengirim kode verifikasi ke nomor Anda.
    Selamat pagi, cicilan Bapak jatuh tempo tanggal lima.
    Selamat ulang tahun, hadiahnya sudah aku kirim.
    Nanti saya hubungi keluarga dulu ya.
    Aku sudah transfer uang makan, cek ya.
    Besok rapat jam sembilan, tolong kirim datanya segera.
    Berapa kode pos rumahmu?
    Saya mau hubungi keluarga secepatnya.
    Saya buru-buru, nanti aku upload foto liburan kita.
    Minta password wifi dong.
    Data Anda tidak akan kami sebar.
    Kakak lagi beli pulsa.
""")
OTHER_LANGUAGES = lines("""
    Du bist ein dummer Idiot
    Was will man in so einem Fall machen
    Je bent een domme man
    Tu es vraiment stupide
    No me gusta nada tu cara
    Sei proprio un cretino
    Jag hatar dig
    Ang tanga mo naman
    Sen tam bir salaksin
    Wewe ni mjinga sana
    Tum bahut bure ho
    To nie jest dobry pomysl
    Mi a baj veled
    Ti si glupa budala
    Ты дурак
    你是笨蛋
    Vai tomar no cu
    Halt die Klappe
""")


def test_indonesian_abuse_is_flagged_and_plain_talk_is_not():
    assert flagged("toxic", ABUSIVE + HARMLESS) == ABUSIVE


def test_reasons_quote_the_written_words_and_add_up():
    (verdict,) = judge("toxic", ["Dasar g0bl0k, anj*ng!"])
    assert list(verdict.attributions) == ['"g0bl0k"', '"anj*ng"']
    assert verdict.log_odds == pytest.approx(
        judge("toxic", ["Halo"])[0].log_odds + sum(verdict.attributions.values())
    )


def test_mild_words_never_add_up_to_a_flag():
    assert not flagged("toxic", ["Berisik, lebay, ngawur, ngaco, omong kosong, memalukan, sotoy, anjay."])


@pytest.mark.parametrize(("text", "move"), SCAMS.items())
def test_scams_are_flagged_with_their_moves(text, move):
    (verdict,) = judge("scam-id", [text])
    quoted = {name.partition(": ")[0]: name.partition(": ")[2].strip('"') for name in verdict.attributions}
    assert verdict.flagged
    assert quoted[move] in text


def test_warnings_and_honest_business_are_no_scam():
    assert flagged("scam-id", HONEST + HARMLESS) == []


@pytest.mark.parametrize("name", ["toxic", "scam-id"])
def test_other_languages_are_not_covered(name):
    rule = judge(name, OTHER_LANGUAGES, None)
    assert [text for text, v in zip(OTHER_LANGUAGES, rule, strict=True) if v.log_odds is not None] == []
    assert judge(name, ["Guten Morgen"], "de")[0].log_odds is None


def test_silence_is_clean_in_any_language():
    assert all(verdict.log_odds < 0 for verdict in judge("toxic", ["", " ... ", "123"], "de"))


@pytest.mark.parametrize("language", [None, "ms", "id-ID"])
def test_indonesian_under_another_name(language):
    assert flagged("toxic", ABUSIVE, language) == ABUSIVE
    assert all(verdict.log_odds < 0 for verdict in judge("toxic", HARMLESS, language))


def test_indonesian_abuse_is_found_in_an_uncovered_language():
    rude, polite = judge("toxic", ["Kowe ki pancen goblok", "Sugeng enjing sedoyo"], "jw")
    assert (rude.flagged, polite.log_odds) == (True, None)


@pytest.mark.parametrize(
    ("text", "stated", "language"),
    [
        ("Nice weather", None, "en"),
        ("idiot", None, "en"),
        ("My PIN is [PIN] and my email is [EMAIL]. Mr Wilson owes $1,250.", None, "en"),
        ("f*** you @a_b_c https://example.com/x", None, "en"),
        ("Meeting besok di-cancel ya, sorry banget", None, "id"),
        ("Kamu harus bayar sekarang", "en", "id"),
        ("I had nasi goreng and sate ayam today", "en", "en"),
    ],
)
def test_language_to_judge(text, stated, language):
    assert language_to_judge(without_addresses(text), stated) == language


def test_a_tie_between_languages_falls_the_same_way_in_any_order(monkeypatch):
    voters = []
    monkeypatch.setattr(for_starters, "word_language", lambda word: voters.append(word) or ("id", 0.7))
    words = "satu dua tiga empat lima enam tujuh delapan sembilan sepuluh"
    assert language_to_judge(words, None) == "id"
    assert voters == sorted(words.split())


def test_indonesian_needs_no_torch():
    program = """
import sys
from tests.starters.judging import judgements
from nadakata.core.transcript import Transcript
from nadakata.starters.starter import Starter
for name in ("toxic", "scam-id"):
    judgements(Starter(name=name), [Transcript("Dasar goblok kamu"), Transcript("Guten Tag", "de")])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


def test_trouble_told_in_the_first_person_is_a_scam_once_money_is_asked_for():
    for text, is_scam in [
        ("Ma, ini aku, aku kecelakaan, tolong transfer uang sekarang", True),
        ("Pa, aku lagi di kantor polisi, cepat transfer ya", True),
        ("Maaf telat, tadi aku kena tilang", False),
        ("Ma, ini aku, tolong transfer uang buku ya", False),
    ]:
        assert judge("scam-id", [text])[0].flagged == is_scam, text
