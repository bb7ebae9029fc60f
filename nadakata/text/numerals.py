"""Read one written numeral, such as 1.500.000 or 1,5, and name a number in words."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from num2words import CONVERTER_CLASSES, num2words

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


def is_numeral(text: str) -> bool:
    return "0" <= text[0] <= "9" or (len(text) > 1 and text[0] in "+(.")


def digits_of(numeral: str) -> list[int]:
    return [int(character) for character in numeral if character.isdigit()]


def numeral_value(numeral: str, language: str, *, whole: bool = False) -> Decimal | None:
    """None for what is no amount: a leading zero, a date, a telephone number.

    Only one mark before three digits is ambiguous. There the language decides, unless the amount is known
    to be `whole` or the digits are 000: Whisper writes "50,000" in Indonesian too.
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
    """Five or more digits without marks, and not round: an account, a postcode, a one-time password."""
    return (
        len(numeral) >= 5 and numeral.isdigit() and not numeral.endswith("00" if len(numeral) == 5 else "000")
    )


@lru_cache(maxsize=1 << 12)
def name_number(value: int | float, language: str, kind: str = "cardinal") -> tuple[str, ...]:
    """Empty where num2words lacks the language or the number."""
    if language in _CONVERTERS:
        # Each language's converter fails in its own way.
        with suppress(ArithmeticError, LookupError, NotImplementedError, TypeError, ValueError):
            name = num2words(value, lang=_CONVERTERS[language], to=kind)
            return tuple(word for word in re.split(r"[\s,-]+", name) if word and word != "and")
    return ()
