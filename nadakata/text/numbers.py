"""Numbers to words. Digits and number words are both read to a value, which then has one wording."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from nadakata.text.amounts import AmountReader
from nadakata.text.number_words import CURRENCY_SIGNS, NUMBER_WORDS, Currency
from nadakata.text.numerals import digits_of, is_code, is_numeral, name_number, numeral_value
from nadakata.text.pieces import Piece, cut, replace
from nadakata.text.shorthand import Shorthand

_YEARS = range(1400, 2100)
_CUE_REACH = 4
_ROUGHLY = ("ribuan", "jutaan", "miliaran")
_TRIGGERS = {
    language: {*names.values, *names.multipliers, *names.anywhere} for language, names in NUMBER_WORDS.items()
}


def say_numbers(pieces: list[Piece], language: str) -> list[Piece]:
    if language not in NUMBER_WORDS:
        return [said for piece in pieces for said in _say_in_other_language(piece, language)]
    triggers = _TRIGGERS[language]
    said: list[Piece] = []
    for phrase in _phrases(pieces):
        if any(piece.text.lower() in triggers or is_numeral(piece.text) for piece in phrase):
            _say_phrase(Shorthand(phrase, language).written_out(), language, said)
        else:
            said += phrase
    return said


def _phrases(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """No number runs across punctuation."""
    first = 0
    for at, piece in enumerate(pieces):
        if piece.gap not in (" ", "", "-", "'"):
            yield pieces[first:at]
            first = at
    yield pieces[first:]


def _say_phrase(pieces: list[Piece], language: str, said: list[Piece]) -> None:
    names = NUMBER_WORDS[language]
    reader = AmountReader([piece.text.lower() for piece in pieces], names)
    at = 0
    while at < len(pieces):
        if money := _read_money(reader, at, language):
            words, end = money
        elif amount := reader.read(at):
            cued = any(piece.text.lower() in names.code_cues for piece in said[-_CUE_REACH:])
            words, end = _number(amount.value, language, cued=cued), amount.end
        else:
            words, end = [pieces[at].text], at + 1
        said += replace(words, pieces[at], pieces[end - 1])
        at = end


def _read_money(reader: AmountReader, at: int, language: str) -> tuple[Sequence[str], int] | None:
    """The words of a sum with its currency before it, after it or both, and where it ends."""
    currencies = NUMBER_WORDS[language].currencies
    currency = currencies[reader.word(at)] if reader.word(at) in CURRENCY_SIGNS else None
    amount = reader.read(at + 1 if currency else at)
    if amount is None:
        return None
    after, end = reader.word(amount.end), amount.end
    if currency and after in _ROUGHLY:
        end += 1 + (reader.word(end + 1) == currency.many)
        return [*_amount(amount.value, language), after, currency.many], end
    # In "2 $5 bills" the sign belongs to the next amount.
    if after in currencies and not (after in CURRENCY_SIGNS and is_numeral(reader.word(end + 1))):
        currency, end = currency or currencies[after], end + 1
    if currency is None:
        return None
    cents = reader.read(end + 1) if reader.word(end) == "and" else None
    if cents and reader.word(cents.end) in (currency.cent, currency.cents):
        end += 1
    return _money(amount.value, currency, language), end


def _number(value: Decimal, language: str, *, cued: bool) -> Sequence[str]:
    """Writing does not show how 4821 or 1998 was said, so each such value gets its likeliest wording."""
    whole = int(value)
    if whole == value and 100 <= whole <= 9999:
        if cued or (whole > 1000 and whole % 50 and whole not in _YEARS):
            return _digits(str(whole), language)
        if language == "en" and whole in _YEARS and whole % 100:
            return [word for pair in divmod(whole, 100) for word in _pair(pair)]
    return _amount(value, language)


def _pair(value: int) -> Sequence[str]:
    return _digits(f"{value:02}", "en") if value < 10 else name_number(value, "en")


def _money(value: Decimal, currency: Currency, language: str) -> list[str]:
    whole, cents = divmod(value * 100, 100)
    if not (currency.cent and currency.cents and cents and cents % 1 == 0):
        return [*_amount(value, language), currency.one if value == 1 else currency.many]
    units = _money(whole, currency, language) if whole else []
    return [*units, *_amount(cents, language), currency.cent if cents == 1 else currency.cents]


def _amount(value: Decimal, language: str) -> list[str]:
    decimals = f"{value:f}".partition(".")[2].rstrip("0")
    fraction = [NUMBER_WORDS[language].point, *_digits(decimals, language)] if decimals else []
    return [*name_number(int(value), language), *fraction]


def _digits(numeral: str, language: str) -> list[str]:
    return [word for digit in digits_of(numeral) for word in name_number(digit, language)]


def _say_in_other_language(piece: Piece, language: str) -> list[Piece]:
    if not is_numeral(piece.text):
        return [piece]
    value = None if is_code(piece.text) else numeral_value(piece.text, language)
    name = () if value is None else name_number(float(value) if value % 1 else int(value), language)
    words = cut(" ".join(name or _digits(piece.text, language)).casefold())
    return replace([word.text for word in words], piece, piece) or [piece]
