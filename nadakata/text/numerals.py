"""Reads the value of a numeral (1.500.000) or a spoken amount ("satu juta"), and names a value in words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from num2words import CONVERTER_CLASSES, num2words

from nadakata.text.number_words import NumberWords

# Longer numerals are nobody's amount, and are said digit by digit.
MOST_DIGITS = 15
# Of the languages that num2words has, those with a decimal point. The others have a comma.
_DECIMAL_POINT = frozenset({"en", "ar", "bn", "he", "ja", "kn", "ko", "te", "th"})
# num2words calls Kazakh "kz". Its Amharic never returns for some millions.
_CONVERTERS = {code: code for code in CONVERTER_CLASSES if code != "am"} | {
    "kk": "kz",
    "nb": "no",
    "nn": "no",
}
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,])[0-9]{3}(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?")
_PLAIN = re.compile(r"(0|[1-9][0-9]*)([.,][0-9]+)?|\.[0-9]+")


_NO_LIMIT = 10**MOST_DIGITS
_HALF = Decimal("0.5")


def is_numeral(text: str) -> bool:
    """Whether a pre-token is written in digits, as an amount or a telephone number is."""
    return "0" <= text[0] <= "9" or (len(text) > 1 and text[0] in "+(.")


def digits_of(numeral: str) -> list[int]:
    """A numeral's digits, without its marks."""
    return [int(character) for character in numeral if character.isdigit()]


def numeral_value(numeral: str, language: str, *, whole: bool = False) -> Decimal | None:
    """The value of a numeral, or None for what is no amount: a leading zero, a date, a telephone number.

    Only one mark before three digits is ambiguous. There the language decides, unless the amount is known to
    be `whole` or the digits are 000: Whisper writes "50,000" in Indonesian too.
    """
    if len(digits_of(numeral)) > MOST_DIGITS:
        return None
    if grouped := _GROUPED.fullmatch(numeral):
        groups, mark, fraction = grouped.groups()
        decimal_mark = "." if language in _DECIMAL_POINT else ","
        if mark != decimal_mark or groups.count(mark) > 1 or fraction or whole or groups.endswith("000"):
            return Decimal(f"{groups.replace(mark, '')}.{fraction or ''}")
    return Decimal(numeral.replace(",", ".")) if _PLAIN.fullmatch(numeral) else None


def is_code(numeral: str) -> bool:
    """Whether it is an account, postcode or password: five or more digits, without marks and not round."""
    return (
        len(numeral) >= 5 and numeral.isdigit() and not numeral.endswith("00" if len(numeral) == 5 else "000")
    )


@lru_cache(maxsize=1 << 12)
def name_number(value: int | float, language: str, kind: str = "cardinal") -> tuple[str, ...]:
    """The words for a number, or none where num2words lacks the language or the number."""
    if language in _CONVERTERS:
        # Each language's converter fails in its own way.
        with suppress(ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError):
            name = num2words(value, lang=_CONVERTERS[language], to=kind)
            return tuple(word for word in re.split(r"[\s,-]+", name) if word and word != "and")
    return ()


class Amount(NamedTuple):
    """An amount that was read from words.

    `end` is the word after it. Words that follow may add less than `room`: 100 after "two hundred".
    """

    value: Decimal
    end: int
    room: int = 0


class AmountReader:
    """A parser of the amounts in one phrase: "satu juta lima ratus ribu", "1.5 million".

    Reads lower-case words, among which numerals are plain: no thousands mark, and a decimal point.
    """

    def __init__(self, words: Sequence[str], names: NumberWords) -> None:
        self._words = words
        self._names = names

    def word(self, at: int) -> str:
        """The word at an index, or a space past the end."""
        return self._words[at] if at < len(self._words) else " "

    def read(self, at: int, limit: int = _NO_LIMIT, *, fractions: bool = True) -> Amount | None:
        """The longest amount below `limit` that starts at index `at`, if any does."""
        amount = self._first(at)
        if amount is None or amount.value >= limit:
            return None
        while True:
            longer = self._multiplied(amount, first=amount.end == at + 1) or self._added(amount, fractions)
            if longer is None and fractions and amount.value % 1 == 0:
                longer = self._with_decimals(amount) or self._with_half(amount)
            if longer is None or longer.value >= limit:
                return amount
            amount = longer

    def _multiplier(self, at: int) -> int:
        return self._names.multipliers.get(self.word(at), 0)

    def _half_end(self, at: int) -> int | None:
        halves = self._names.halves
        return next(
            (at + len(half) for half in halves if tuple(self._words[at : at + len(half)]) == half), None
        )

    def _first(self, at: int) -> Amount | None:
        word = self.word(at)
        if is_numeral(word):
            return Amount(Decimal(word), at + 1)
        if (value := self._names.values.get(word)) is not None:
            takes_more = value >= 20
            return Amount(Decimal(value), at + 1, 10 ** (len(str(value)) - 1) if takes_more else 0)
        if word == "a" and self._multiplier(at + 1):
            return Amount(Decimal(1), at + 1)
        if word != "and" and (end := self._half_end(at)) and self._multiplier(end) >= 1000:
            return Amount(_HALF, end)
        return None

    def _multiplied(self, amount: Amount, *, first: bool) -> Amount | None:
        factor = self._multiplier(amount.end)
        if not (0 < amount.value < factor or (first and factor >= 1000 and not amount.room)):
            return None
        if self.word(amount.end) == "belas":
            return Amount(amount.value + 10, amount.end + 1)
        return Amount(amount.value * factor, amount.end + 1, factor)

    def _added(self, amount: Amount, fractions: bool) -> Amount | None:
        if not amount.room:
            return None
        at = amount.end + (amount.room >= 100 and self.word(amount.end) == "and")
        rest = self.read(at, amount.room, fractions=fractions)
        # In "lima ratus enam ratus" and in "1 juta 3 hari" another number begins.
        if rest is None or 0 < self._multiplier(rest.end) <= amount.room:
            return None
        if rest.value < (100 if is_numeral(self.word(at)) else 1):
            return None
        return Amount(amount.value + rest.value, rest.end)

    def _with_decimals(self, amount: Amount) -> Amount | None:
        if self.word(amount.end) != self._names.point:
            return None
        decimals, at = "", amount.end + 1
        while (
            len(decimals) < MOST_DIGITS
            and (part := self.read(at, 1000, fractions=False))
            and part.value % 1 == 0
        ):
            decimals, at = decimals + str(int(part.value)), part.end
        return Amount(amount.value + Decimal(f"0.{decimals}"), at) if decimals else None

    def _with_half(self, amount: Amount) -> Amount | None:
        """So "dua setengah" is 2.5, and "sejuta setengah" a million and a half."""
        end = self._half_end(amount.end)
        if end is None:
            return None
        return Amount(amount.value + _HALF * (amount.room if amount.room >= 1000 else 1), end)
