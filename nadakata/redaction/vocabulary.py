"""The English and Indonesian words that say what a number is. A language model wrote them.

Callers mix the two languages, and Whisper may mistake one for the other, so both always apply.
"""

import re
from enum import StrEnum

from nadakata.text.number_words import NUMBER_WORDS
from nadakata.text.word_lists import variants, words


class Kind(StrEnum):
    """What a value is. Its tag is the name in square brackets."""

    CARD = "CARD"
    PHONE = "PHONE"
    ACCOUNT = "ACCOUNT"
    ID = "ID"
    CODE = "CODE"
    PIN = "PIN"
    BIRTHDATE = "BIRTHDATE"
    EMAIL = "EMAIL"
    NUMBER = "NUMBER"  # A string of digits that nothing explains.
    REDACTED = "REDACTED"  # A word of the user's list.

    @property
    def tag(self) -> str:
        return f"[{self}]"


TAG = re.compile(rf"\[({'|'.join(Kind)})\]")

# Malay, Javanese and Sundanese are what Whisper calls some Indonesian.
LANGUAGES, LIKE_INDONESIAN = ("en", "id"), ("ms", "jv", "su")

DIGIT_NAMES = {
    name: str(value) for names in NUMBER_WORDS.values() for value, name in enumerate(names.digits)
} | {"kosong": "0", "nought": "0", "noll": "0", "enol": "0", "tuju": "7", "enem": "6", "lapan": "8"}
ZEROS = words("oh o")  # Only among other digits.
REPEATS = {"double": 2, "dobel": 2, "dabel": 2, "triple": 3, "tripel": 3, "treble": 3, "quadruple": 4}
# What Whisper writes for a digit that follows another. "To" and "for" count only between two.
MISHEARD = variants(
    "0: nero hero; 1: won; 2: too; 3: tree free; 4: fore; 6: sex; 7: evan heaven; 8: ate; 9: nein"
)
HOMOPHONES = words("to for")
ORDINALS = words(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"
)
MONTHS = words(
    "january february march april may june july august september october november december "
    "januari februari pebruari maret mei juni juli agustus oktober nopember desember "
    "jan feb mar apr jun jul aug agu ags agt sep sept oct okt nov dec des"
)

# What may stand between the parts of one value: hesitations, a listener's replies, and spoken marks.
FILLERS = words(
    "uh um uhm umm er erm ah eh oh hmm hm mm mmm mhm huh yes yeah yep yup ok okay right alright sure correct "
    "wait then next sorry dash hyphen space slash dot like so agent customer caller "
    "e ee eee em emm anu apa ya iya yah he heeh oke baik betul benar siap terus trus lalu lanjut kemudian "
    "maaf sebentar bentar tunggu strip spasi titik pak bu mbak mas kak agen nasabah pelanggan"
)
FILLER_PHRASES = {
    tuple(one.split())
    for one in ("go on", "go ahead", "hold on", "hang on", "got it", "let me see", "all right")
}
# What may stand between the name of a value and the value.
LINKS = FILLERS | words(
    "is was are be its it's that's the my your his her please number now new old here that "
    "saya aku bapak ibu anda kamu nya adalah itu ini yaitu berapa baru lama nomor nomornya dong sih tuh"
)
COPULAS = words("is was that's itu adalah")
DATE_LINKS = words("of the in and year month day tanggal tanggalnya tgl bulan bulannya tahun tahunnya")

CURRENCIES_BEFORE = words("$ € £ rp idr usd rm sgd")
CURRENCIES_AFTER = words(
    "dollar dollars bucks cent cents pound pounds quid pence euro euros rupiah perak dolar sen usd idr "
    "% percent persen"
)
SCALES = words(
    "thousand million billion grand k ribu ribuan rebu rb rbu juta jutaan jt miliar milyar triliun"
)
UNITS = words(
    "second seconds sec minute minutes min mins hour hours day days week weeks month months year years times "
    "digit digits numbers characters payment payments installment installments instalments business working "
    "moment more thing things of people percent miles kg km gb "
    "detik menit jam hari minggu pekan bulan tahun kali x angka huruf orang buah lagi cicilan angsuran"
)
NOT_COUNTED = words("ini itu depan lalu lahir")  # "Hari ini" is today, and counts no days.
COUNTING = words("which that this new another no any each every last first next salah")
BEFORE_TIME = words("jam pukul pkl")
BEFORE_CLOCK = words("at by until till before after from sampai")
BEFORE_DATE = words("tanggal tgl bulan tahun")
AFTER_TIME = words("am pm o'clock wib wita wit")

# Cues, as patterns over lower-case words with one space between them.
# A strong one names a value, and a weak one only the subject.
_NUMBER, _NOMOR, _NYA = "(numbers?|no|num)('s)?", "(nomor|nomer|no)(nya)?", "(nya|ku|mu)?"
_ID_PHONE = "(hp|hape|h p|handphone|ponsel|tele?[pf]on|telp|wa|whatsapp|kontak)"
_NOT_SECRET = "".join(
    f"(?<!{one} )" for one in words("zip post postal area country dress status error result promo language")
)
STRONG_CUES = {
    Kind.CARD: f"card {_NUMBER}|long number|number on (the|your|my) card|{_NOMOR} (kartu|atm){_NYA}"
    "|digits (of|on|from) (the|your|my) (card|front)|(digit|angka) terakhir kartu(nya)?",
    Kind.PHONE: f"((tele)?phone|mobile|cell|contact|callback|whatsapp|fax) {_NUMBER}|area code"
    f"|{_NOMOR} {_ID_PHONE}{_NYA}|msisdn",
    Kind.ACCOUNT: f"(account|acct|routing|loan|member|membership|policy|customer|contract) {_NUMBER}"
    f"|sort code|iban|norek{_NYA}|virtual account|id pelanggan"
    f"|{_NOMOR} (rekening|rek|akun|kontrak|pinjaman|pelanggan|polis|va){_NYA}",
    Kind.ID: "social( security)?(?! media)|ssn|national (insurance|id)|(tax|state|government) id"
    f"|(id|identity|identification|passport|licen[cs]e) {_NUMBER}|(nik|n i k|ktp|k t p|npwp|bpjs){_NYA}"
    f"|{_NOMOR} (induk|identitas|kk|sim|paspor|kartu keluarga){_NYA}",
    Kind.CODE: f"{_NOT_SECRET}code('?s)?|passcode|password|(otp|o t p|otepe|cvv|cvc|c v v|token|sandi){_NYA}"
    f"|kode{_NYA}(?! (pos|promo|area))|(digits|numbers) on the back|(angka|digit) (di )?belakang( kartu)?"
    "|(six|6|enam) (digits?|angka)",
    Kind.PIN: f"(m ?)?pin('s|s|nya|ku|mu)?( (code|{_NUMBER}))?|p i n",
    Kind.BIRTHDATE: "birth ?(date|day)?('s)?|born|dob|d o b"
    "|(ke)?lahir(an)?(nya)?|ttl|ulang tahun(nya)?|ultah",
    Kind.NUMBER: "last (four|4)|ending( in| with)?|ends (in|with)|(digit|angka) terakhir(nya)?|belakangnya",
}
WEAK_CUES = {
    Kind.CARD: f"card|visa|mastercard|amex|kartu{_NYA}",
    Kind.PHONE: "(tele)?phone|mobile|cell|landline|dial"
    "|(call|reach|ring|text) (me|us|him|her)( back)? (on|at)"
    f"|{_ID_PHONE}{_NYA}|(di|meng)?hubungi|hub|tlp",
    Kind.ACCOUNT: f"account|acct|(transfer|wire)( it)? (to|ke)|rekening{_NYA}|bca|bri|bni|mandiri",
    Kind.ID: "passport|licen[cs]e|paspor",
    Kind.NUMBER: f"{_NUMBER}(?<!no)|digits?|zip( code)?|(nomor|nomer|angka){_NYA}|kode pos",
}
# These speak of an amount, a time or a date that is no secret.
STRONG_PLAIN_CUE = (
    "how (much|long|many)|what (time|day)|when (is|can|will|would|do)|amount|due|kapan|jatuh tempo(nya)?"
    f"|(bayar|jam|tanggal|sisa|total|kurang|transfer){_NYA} berapa|berapa (lama|banyak)"
    f"|(nominal|jumlah){_NYA}"
)
WEAK_PLAIN_CUE = (
    "balance|owes?|owed|owing|pay|pays|paying|paid|payments?|total|bill|billed|charged?|charges|fees?|costs?"
    "|price|minimum|limit|outstanding|deposit(ed)?|refund(ed)?|withdr[ae]w|transfer(red)?|interest|worth|loan"
    "|debt|salary|rent|offer|settle(ment)?|spent|borrowed|short|afford|put|overdue|arrears|instal+ments?"
    "|appointment|deadline|expir(es?|y|ation)|since|until|opened|scheduled?"
    "|(comes?|came) to|(it'll|that'll|will|would) be|about|around|sekitar|cuma"
    "|(di|ter|mem|pem)?bayar(an|kan)?(nya)?|(di)?transfer|sebesar|senilai|seharga|tinggal|kepotong|terpakai"
    "|(tagihan|saldo|total|sisa|denda|bunga|cicilan|angsuran|tunggakan|harga|biaya|pinjaman|h?utang|pokok"
    "|limit|gaji|dana|uang|duit|kurang|pelunasan|setoran|pulsa)(nya)?"
    "|gajian|sejak|sampai|paling lambat|berlaku"
)

EMAIL_CUE = re.compile(r"(e?mail|imel|imail|surel)(s|nya|ku|mu)?")
AT_SIGNS = words("@ at et ad add keong")
DOTS = words("dot titik period point")
NAME_MARKS = DOTS | words("underscore dash hyphen minus strip garis bawah plus + double dobel capital")
MAIL_PROVIDERS = words(
    "gmail googlemail gimel jimel yahoo yahu ymail hotmail outlook icloud aol protonmail rocketmail comcast"
)
DOMAIN_ENDINGS = words("com kom chom net org edu gov co id uk us au ca io info biz me ac go my sg sch or de")
BEFORE_OWN_ADDRESS = words("is it's was saya aku adalah itu emailnya imelnya")
BEFORE_ADDRESS = words(
    "is it's its was be that's to use using me us address my your the and or try have on as "
    "saya aku ke di yang adalah itu yaitu pakai pake alamat alamatnya nya bapak ibu dan atau kirim"
)
