"""Verbalises numbers. Digits and number words are both read to a value, which then has one wording."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from nadakata.text.number_words import CURRENCY_SIGNS, NUMBER_WORDS, RUPIAH, Currency
from nadakata.text.numerals import AmountReader, digits_of, is_code, is_numeral, name_number, numeral_value
from nadakata.text.pretokens import PreToken, pretokenize, substitute

_YEARS = range(1400, 2100)
_CUE_REACH = 4
_ROUGHLY = ("ribuan", "jutaan", "miliaran")
_TRIGGERS = {
    language: {*names.values, *names.multipliers, *names.anywhere} for language, names in NUMBER_WORDS.items()
}


_CLOCK = re.compile(r"([01]?[0-9]|2[0-4])([.:])([0-5][0-9])")
_AREA_CODE = re.compile(r"0[0-9]{2}")
_REPEATS = {"double": 2, "dobel": 2, "triple": 3, "tripel": 3}

# The words, and how many pre-tokens they stand for.
Expansion = tuple[list[str], int]


def say_numbers(pretokens: list[PreToken], language: str) -> list[PreToken]:
    """The pre-tokens with each number, sum of money and time of day in its standard words."""
    if language not in NUMBER_WORDS:
        return [said for pretoken in pretokens for said in _say_in_other_language(pretoken, language)]
    triggers = _TRIGGERS[language]
    said: list[PreToken] = []
    for phrase in _phrases(pretokens):
        if any(pretoken.text.lower() in triggers or is_numeral(pretoken.text) for pretoken in phrase):
            _say_phrase(Shorthand(phrase, language).written_out(), language, said)
        else:
            said += phrase
    return said


def _phrases(pretokens: list[PreToken]) -> Iterator[list[PreToken]]:
    """No number runs across punctuation."""
    first = 0
    for at, pretoken in enumerate(pretokens):
        if pretoken.gap not in (" ", "", "-", "'"):
            yield pretokens[first:at]
            first = at
    yield pretokens[first:]


def _say_phrase(pretokens: list[PreToken], language: str, said: list[PreToken]) -> None:
    names = NUMBER_WORDS[language]
    reader = AmountReader([pretoken.text.lower() for pretoken in pretokens], names)
    at = 0
    while at < len(pretokens):
        if money := _read_money(reader, at, language):
            words, end = money
        elif amount := reader.read(at):
            cued = any(pretoken.text.lower() in names.code_cues for pretoken in said[-_CUE_REACH:])
            words, end = _number(amount.value, language, cued=cued), amount.end
        else:
            words, end = [pretokens[at].text], at + 1
        said += substitute(words, pretokens[at], pretokens[end - 1])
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


def _say_in_other_language(pretoken: PreToken, language: str) -> list[PreToken]:
    if not is_numeral(pretoken.text):
        return [pretoken]
    value = None if is_code(pretoken.text) else numeral_value(pretoken.text, language)
    name = () if value is None else name_number(float(value) if value % 1 else int(value), language)
    words = pretokenize(" ".join(name or _digits(pretoken.text, language)).casefold())
    return substitute([word.text for word in words], pretoken, pretoken) or [pretoken]


class Shorthand:
    """Expands what is only ever written (10:30, 21st, 50rb, 0812-3456-789) in one phrase."""

    def __init__(self, pretokens: list[PreToken], language: str) -> None:
        self._pretokens = pretokens
        self._words = [pretoken.text.lower() for pretoken in pretokens]
        self._language = language
        self._names = NUMBER_WORDS[language]

    def written_out(self) -> list[PreToken]:
        """The phrase with its amounts as plain numerals, and all other numerals as words."""
        result: list[PreToken] = []
        at = 0
        while at < len(self._pretokens):
            expansion = (
                self._ordinal(at) or self._numeral(at) or self._digit_name(at) or self._abbreviation(at)
            )
            words, used = expansion or ([self._pretokens[at].text], 1)
            result += substitute(words, self._pretokens[at], self._pretokens[at + used - 1])
            at += used
        return result

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else " "

    def _gap(self, at: int) -> str:
        return self._pretokens[at].gap if at < len(self._pretokens) else " "

    def _is_number(self, at: int) -> bool:
        word = self._word(at)
        return is_numeral(word) or word in self._names.values or word in self._names.multipliers

    def _name(self, at: int, kind: str = "cardinal") -> list[str]:
        word = self._word(at)
        value = numeral_value(word, self._language) if is_numeral(word) else None
        return list(name_number(int(value), self._language, kind)) if value and value % 1 == 0 else []

    def _ordinal(self, at: int) -> Expansion | None:
        """Also decades: 90s, 90-an."""
        after, gap = self._word(at + 1), self._gap(at + 1)
        if self._language == "id":
            if self._word(at) == "ke" and gap != " " and (name := self._name(at + 1)):
                return (["pertama"] if name == ["satu"] else ["ke" + name[0], *name[1:]]), 2
            if after == "an" and (name := self._name(at)):
                return [*name[:-1], name[-1] + "an"], 2
        elif after in ("st", "nd", "rd", "th") and not gap and (name := self._name(at, "ordinal")):
            return name, 2
        elif after == "s" and gap in ("", "'") and (name := self._name(at, "year")):
            return [*name[:-1], re.sub("y$", "ie", name[-1]) + "s"], 2
        return None

    def _numeral(self, at: int) -> Expansion | None:
        numeral = self._word(at)
        if not is_numeral(numeral) or numeral == "1/2":
            return None
        before, after = (self._names.currencies.get(self._word(at + step)) for step in (-1, 1))
        currency = before or after
        if not currency and (clock := self._clock(at)):
            return clock, 1
        scaled = self._scaled(at)
        value = numeral_value(numeral, self._language, whole=currency == RUPIAH and not scaled)
        if value is not None and (currency or scaled or not is_code(numeral)):
            return [f"{value:f}"], 1
        parts = re.split("[.,:]", numeral)
        if (
            len(parts) > 1
            and not _AREA_CODE.match(numeral)
            and all(part.isdigit() and len(part) <= 4 for part in parts)
        ):
            return [str(int(part)) for part in parts], 1  # A date, a score or a list.
        plus = ["plus"] if numeral[0] == "+" else []
        return plus + [self._names.digits[digit] for digit in digits_of(numeral)], 1

    def _scaled(self, at: int) -> bool:
        after = self._abbreviation(at + 1)
        word = after[0][0] if after and after[0] else self._word(at + 1)
        return word in self._names.multipliers or word in ("persen", "percent")

    def _clock(self, at: int) -> list[str]:
        match = _CLOCK.fullmatch(self._word(at))
        if not match or self._scaled(at):
            return []
        hour, mark, minute = match.groups()
        if mark == "." and self._language == "en" and self._word(at + 1) not in ("am", "pm"):
            return []
        if minute == "00":
            return [str(int(hour))]
        return [str(int(hour)), *(list(minute) if minute[0] == "0" else [minute])]  # Ten oh five.

    def _digit_name(self, at: int) -> Expansion | None:
        """The "oh" of "ten oh five", the "kosong" of a telephone number, and "double five"."""
        word, after = self._word(at), self._word(at + 1)
        if word in _REPEATS and (after in self._names.digits or after in self._names.zeros):
            return [self._names.digits[0] if after in self._names.zeros else after] * _REPEATS[word], 2
        if word in self._names.zeros and at in self._among_digits:
            return [self._names.digits[0]], 1
        return None

    @cached_property
    def _among_digits(self) -> set[int]:
        """The indices in runs of three or more number words, counting names of zero but not those alone."""
        kinds = "".join(
            "0" if word in self._names.zeros else "n" if self._is_number(at) or word in _REPEATS else "-"
            for at, word in enumerate(self._words)
        )
        return {at for run in re.finditer("[0n]{3,}", kinds) if "n" in run[0] for at in range(*run.span())}

    def _abbreviation(self, at: int) -> Expansion | None:
        word, names = self._word(at), self._names
        if (word, self._word(at + 1)) == ("per", "cent"):
            return ["percent"], 2
        full = names.anywhere.get(word)
        if full is None and self._is_number(at - 1):
            full = names.after_number.get(word)
            if not full and not self._gap(at):
                full = names.on_number.get(word)
            if not full and self._word(at - 2) in names.currencies:
                full = names.on_money.get(word)
        return None if full is None else (full.split(), 1)
