"""How Indonesian and English say numbers, and what they abbreviate beside them."""

from dataclasses import dataclass
from typing import NamedTuple

from nadakata.text.word_lists import variants, words


class Currency(NamedTuple):
    """The spoken names of a currency and of its hundredth, singular and plural."""

    one: str
    many: str
    cent: str | None = None
    cents: str | None = None


@dataclass(frozen=True)
class NumberWords:
    """One language's number words, and the abbreviations that it writes beside numbers."""

    digits: tuple[str, ...]
    values: dict[str, int]
    multipliers: dict[str, int]
    point: str
    halves: tuple[tuple[str, ...], ...]
    zeros: frozenset[str]  # Zero only among other digits.
    anywhere: dict[str, str]
    after_number: dict[str, str]
    on_number: dict[str, str]  # Only without a space: 50k, 2x.
    on_money: dict[str, str]  # Rp5M is a sum, 5m a length.
    currencies: dict[str, Currency]
    code_cues: frozenset[str]


def _numbered(names: str, first: int, step: int = 1) -> dict[str, int]:
    return {name: first + at * step for at, name in enumerate(names.split())}


def _currencies(names: dict[str, Currency]) -> dict[str, Currency]:
    return {name: unit for signs, unit in names.items() for name in (*signs.split(), unit.one, unit.many)}


# These are written before the amount and said after it.
CURRENCY_SIGNS = words("rp idr $ us$ usd € £")
RUPIAH = Currency("rupiah", "rupiah")

_ID_DIGITS = _numbered("nol satu dua tiga empat lima enam tujuh delapan sembilan", 0)
_EN_DIGITS = _numbered("zero one two three four five six seven eight nine", 0)

NUMBER_WORDS = {
    "id": NumberWords(
        digits=tuple(_ID_DIGITS),
        values=_ID_DIGITS
        | {"sepuluh": 10, "sebelas": 11, "seratus": 100, "seribu": 10**3, "sejuta": 10**6}
        | {"semiliar": 10**9, "semilyar": 10**9, "setriliun": 10**12}
        | {"cepek": 100, "gopek": 500, "seceng": 1000, "goceng": 5000, "ceban": 10_000},
        multipliers={"belas": 10, "puluh": 10, "ratus": 100, "ribu": 10**3, "juta": 10**6}
        | {"miliar": 10**9, "triliun": 10**12},
        point="koma",
        halves=(("setengah",),),
        zeros=words("kosong"),
        anywhere=variants("persen: %; dan: &; plus: +; minus: -; setengah: 1/2"),
        after_number=variants(
            "ribu: rb rbu rebu; ribuan: rban; juta: jt jta; jutaan: jtan; kali: x;kilogram: kg; kilometer: km"
        ),
        on_number=variants("ribu: k"),
        on_money=variants("ribu: k; miliar: m; triliun: t"),
        currencies=_currencies(
            {
                "rp idr": RUPIAH,
                "$ us$ usd": Currency("dolar", "dolar", "sen", "sen"),
                "€": Currency("euro", "euro", "sen", "sen"),
                "£": Currency("pound", "pound"),
            }
        ),
        code_cues=words(
            "kode kodenya otp otpnya pin pinnya sandi nomor nomornya rekening hubungi telepon cvv"
        ),
    ),
    "en": NumberWords(
        digits=tuple(_EN_DIGITS),
        values=_EN_DIGITS
        | _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10)
        | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10),
        multipliers={
            "hundred": 100,
            "thousand": 10**3,
            "million": 10**6,
            "billion": 10**9,
            "trillion": 10**12,
        },
        point="point",
        halves=(("and", "a", "half"), ("half", "a"), ("half",)),
        zeros=words("oh o"),
        anywhere=variants(
            "percent: %; and: &; plus: +; minus: -; half: 1/2; two times: twice; cents: ¢; : o'clock"
        ),
        after_number=variants(
            "kilograms: kg kilogram; kilometers: km kilometer kilometres; ounces: oz ounce; "
            "milliliters: ml milliliter; pounds: lb lbs; dollars: bucks; thousand: grand"
        ),
        on_number=variants("thousand: k; times: x"),
        on_money=variants("thousand: k; million: m; billion: b bn"),
        currencies=_currencies(
            {
                "rp idr": RUPIAH,
                "$ us$ usd": Currency("dollar", "dollars", "cent", "cents"),
                "€": Currency("euro", "euros", "cent", "cents"),
                "£": Currency("pound", "pounds", "penny", "pence"),
            }
        ),
        code_cues=words("code otp pin passcode password number account call dial extension room flight cvv"),
    ),
}
