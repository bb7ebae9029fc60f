"""Write out what is only ever written (10:30, 21st, 50rb, 0812-3456-789) as a typist would."""

import re
from functools import cached_property

from nadakata.text.number_words import NUMBER_WORDS, RUPIAH
from nadakata.text.numerals import digits_of, is_code, is_numeral, name_number, numeral_value
from nadakata.text.pieces import Piece, replace

_CLOCK = re.compile(r"([01]?[0-9]|2[0-4])([.:])([0-5][0-9])")
_AREA_CODE = re.compile(r"0[0-9]{2}")
_REPEATS = {"double": 2, "dobel": 2, "triple": 3, "tripel": 3}

# The words, and how many pieces they stand for.
Reading = tuple[list[str], int]


class Shorthand:
    """Over one phrase. Amounts come out as plain numerals, and all other numerals as words."""

    def __init__(self, pieces: list[Piece], language: str) -> None:
        self._pieces = pieces
        self._words = [piece.text.lower() for piece in pieces]
        self._language = language
        self._names = NUMBER_WORDS[language]

    def written_out(self) -> list[Piece]:
        result: list[Piece] = []
        at = 0
        while at < len(self._pieces):
            reading = self._ordinal(at) or self._numeral(at) or self._digit_name(at) or self._abbreviation(at)
            words, used = reading or ([self._pieces[at].text], 1)
            result += replace(words, self._pieces[at], self._pieces[at + used - 1])
            at += used
        return result

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else " "

    def _gap(self, at: int) -> str:
        return self._pieces[at].gap if at < len(self._pieces) else " "

    def _is_number(self, at: int) -> bool:
        word = self._word(at)
        return is_numeral(word) or word in self._names.values or word in self._names.multipliers

    def _name(self, at: int, kind: str = "cardinal") -> list[str]:
        word = self._word(at)
        value = numeral_value(word, self._language) if is_numeral(word) else None
        return list(name_number(int(value), self._language, kind)) if value and value % 1 == 0 else []

    def _ordinal(self, at: int) -> Reading | None:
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

    def _numeral(self, at: int) -> Reading | None:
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

    def _digit_name(self, at: int) -> Reading | None:
        """The "oh" of "ten oh five", the "kosong" of a telephone number, and "double five"."""
        word, after = self._word(at), self._word(at + 1)
        if word in _REPEATS and (after in self._names.digits or after in self._names.zeros):
            return [self._names.digits[0] if after in self._names.zeros else after] * _REPEATS[word], 2
        if word in self._names.zeros and at in self._among_digits:
            return [self._names.digits[0]], 1
        return None

    @cached_property
    def _among_digits(self) -> set[int]:
        """The places in runs of three or more number words, counting names of zero but not those alone."""
        kinds = "".join(
            "0" if word in self._names.zeros else "n" if self._is_number(at) or word in _REPEATS else "-"
            for at, word in enumerate(self._words)
        )
        return {at for run in re.finditer("[0n]{3,}", kinds) if "n" in run[0] for at in range(*run.span())}

    def _abbreviation(self, at: int) -> Reading | None:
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
