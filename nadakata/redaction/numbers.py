"""Reads the numbers among tokens, and what the words beside each show it to be."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from rapidfuzz import fuzz, process

from nadakata.redaction import vocabulary as known
from nadakata.redaction.tokens import Token
from nadakata.text.number_words import NUMBER_WORDS
from nadakata.text.numerals import AmountReader

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*([.,]\d\d?)?")
_SUM = re.compile(r"[1-9]\d{0,2}(([.,]\d{3})?[.,]000|(,\d{3})+\.\d\d|(\.\d{3})+,\d\d)")
_ROUND = re.compile(r"[1-9](\d{0,2}00|\d{0,3}0{3,6})")
_DECIMAL = re.compile(r"(0|[1-9]\d{0,5})[.,]\d\d?")
_CLOCK = re.compile(r"(([01]?\d|2[0-4])[.:][0-5]\d(:[0-5]\d([.,]\d+)?)?-?){1,2}")
_BARE_CLOCK = re.compile(r"(1?\d|2[0-3])[0-5][05]")
_DAY, _YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(19|20)\d\d"
_DATE = re.compile(
    rf"{_DAY}([./-]){_DAY}\2{_YEAR}|{_YEAR}([./-]){_DAY}\6{_DAY}|{_DAY}/({_DAY}(/\d\d)?|\d\d|{_YEAR})"
)
_LOOSE_DATE = re.compile(rf"{_DAY}([.-]){_DAY}\2\d\d|{_YEAR}([/-]({_YEAR}|\d\d))?")
_LONGEST_SPOKEN = 24  # words
_MOST_SHORT_DIGITS = 4  # "Twelve fifty" is one price or time.
_ALIKE, _NEARLY_SAME = 60, 85
_LONG_NAMES = ("delapan", "sembilan", "puluh", "seratus", "seribu")


class Sense(Enum):
    """What a number is, where that is not a personal value."""

    AMOUNT = auto()
    COUNT = auto()
    TIME = auto()
    DATE = auto()


@dataclass(slots=True)
class Number:
    """A numeral, a spoken number or a month, in `tokens[first:end]`.

    `sense` is what the words beside it prove, such as a currency. `is_ordinary` says that it only has the
    look of an amount, a time or a year, as a code can too.
    """

    first: int
    end: int
    digits: str
    is_ordinary: bool = False
    sense: Sense | None = None

    @property
    def is_round(self) -> bool:
        return self.digits.endswith("00") and self.digits[0] != "0"


def read_numbers(tokens: Sequence[Token]) -> list[Number]:
    """All the numbers, in order."""
    numbers, at = list[Number](), 0
    while at < len(tokens):
        last = numbers[-1] if numbers and numbers[-1].end == at else None
        number = _read(tokens, at, follows_number=last is not None)
        if last and not (last.is_ordinary or last.sense) and tokens[at].text in known.MISHEARD:
            number = Number(at, at + 1, known.MISHEARD[tokens[at].text])
        numbers += [number] if number else []
        at = number.end if number else at + 1
    chains = list(_chains(numbers, tokens))
    for chain in chains:
        _explain(chain, tokens)
    _mark_dates(chains, tokens)
    return numbers


def word_at(tokens: Sequence[Token], at: int) -> str:
    """A token's text, or nothing beyond the ends."""
    return tokens[at].text if 0 <= at < len(tokens) else ""


@lru_cache(maxsize=1 << 12)
def resembles_digit(word: str) -> bool:
    """Whether a word among digits may be a misheard one, as "Evan" is in "8 6 Evan 5"."""
    return (
        word in known.HOMOPHONES
        or word in known.MISHEARD
        or bool(process.extractOne(word, known.DIGIT_NAMES.keys(), scorer=fuzz.ratio, score_cutoff=_ALIKE))
    )


@lru_cache(maxsize=1 << 14)
def _standard(word: str) -> str:
    """The number word that `word` is another spelling of, or else itself."""
    if word in known.DIGIT_NAMES and word not in NUMBER_WORDS["en"].digits:
        return NUMBER_WORDS["id"].digits[int(known.DIGIT_NAMES[word])]
    near = process.extractOne(word, _LONG_NAMES, scorer=fuzz.ratio, score_cutoff=_NEARLY_SAME)
    return near[0] if near else word


def _read(tokens: Sequence[Token], at: int, *, follows_number: bool) -> Number | None:
    word, after = tokens[at].text, word_at(tokens, at + 1)
    if tokens[at].is_numeral:
        return _numeral(tokens, at)
    if word in known.MONTHS or (word in known.ORDINALS and word_at(tokens, at - 1) not in ("a", "one")):
        return Number(at, at + 1, "", sense=Sense.DATE)
    digit = known.DIGIT_NAMES.get(after) or ("0" if after in known.ZEROS else after * after.isdigit())
    if word in known.REPEATS and digit:
        return Number(at, at + 2, digit[0] * known.REPEATS[word] + digit[1:])
    if word in known.ZEROS:
        leads = (digit or after in known.REPEATS) and tokens[at + 1].follows_closely
        return Number(at, at + 1, "0") if leads or (follows_number and _is_among_digits(tokens, at)) else None
    return _spoken(tokens, at)


def _is_among_digits(tokens: Sequence[Token], at: int) -> bool:
    """An "oh" that begins a sentence after a number is an exclamation, unless a digit follows."""
    return tokens[at].sentence == tokens[at - 1].sentence or word_at(tokens, at + 1) in known.DIGIT_NAMES


def _numeral(tokens: Sequence[Token], at: int) -> Number:
    text, after = tokens[at].text, word_at(tokens, at + 1)
    number = Number(at, at + 1, re.sub(r"\D", "", text))
    if after in ("st", "nd", "rd", "th") and not tokens[at + 1].gap:
        number.end, number.sense = at + 2, Sense.DATE
    elif after in known.SCALES and (after != "k" or _ends_a_word(tokens, at + 1)):
        number.end, number.sense = at + 2, Sense.AMOUNT
    elif _DATE.fullmatch(text):
        number.sense = Sense.DATE
    elif _SUM.fullmatch(text):
        number.sense = Sense.AMOUNT
    elif word_at(tokens, at - 1) in known.BEFORE_CLOCK and _is_clock(text, after):
        number.sense = Sense.TIME
    number.is_ordinary = any(one.fullmatch(text) for one in (_GROUPED, _ROUND, _DECIMAL, _CLOCK, _LOOSE_DATE))
    return number


def _is_clock(numeral: str, after: str) -> bool:
    """Whisper writes "at ten thirty" as "at 1030" too."""
    is_last = not (after[:1].isdigit() or after in known.DIGIT_NAMES)
    return bool(_CLOCK.fullmatch(numeral) or (is_last and _BARE_CLOCK.fullmatch(numeral)))


def _ends_a_word(tokens: Sequence[Token], at: int) -> bool:
    """The k of "50k" does, and that of the code "A7K9" does not."""
    return not tokens[at].gap and (at + 1 == len(tokens) or bool(tokens[at + 1].gap))


def _spoken(tokens: Sequence[Token], at: int) -> Number | None:
    word = _standard(tokens[at].text)
    for names in NUMBER_WORDS.values():
        if word in names.values or (word == "a" and word_at(tokens, at + 1) in names.multipliers):
            phrase = [word]
            for token in tokens[at + 1 : at + _LONGEST_SPOKEN]:
                if token.is_numeral or not token.follows_closely:
                    break
                phrase.append(_standard(token.text))
            if amount := AmountReader(phrase, names).read(0):
                digits = f"{amount.value:f}".replace(".", "")
                is_ordinary = amount.value >= 100 or amount.value % 1 != 0
                is_sum = amount.value > 10_000 and amount.value % 1000 == 0
                return Number(at, at + amount.end, digits, is_ordinary, Sense.AMOUNT if is_sum else None)
    return None


def _chains(numbers: Sequence[Number], tokens: Sequence[Token]) -> Iterator[list[Number]]:
    """Runs of numbers that only spaces part. One that is already explained stands alone."""
    chain: list[Number] = []
    for number in numbers:
        joins = chain and chain[-1].end == number.first and tokens[number.first].follows_closely
        if chain and not (joins and number.sense is None and chain[-1].sense is None):
            yield chain
            chain = []
        chain.append(number)
    if chain:
        yield chain


def _explain(chain: Sequence[Number], tokens: Sequence[Token]) -> None:
    """Give the numbers the sense that a currency, a unit or the like beside them proves."""
    if chain[0].sense:
        return
    is_short = len(chain) <= 3 and sum(len(one.digits) for one in chain) <= _MOST_SHORT_DIGITS
    if sense := _sense_from_before(chain, tokens):
        for number in chain if is_short else chain[:1]:
            number.sense = sense
    # The last of a string of digits counts nothing, whatever word comes next.
    if (sense := _sense_from_after(chain[-1], tokens)) and (is_short or len(chain[-1].digits) > 1):
        for number in chain if is_short and sense != Sense.COUNT else chain[-1:]:
            number.sense = sense


def _sense_from_before(chain: Sequence[Number], tokens: Sequence[Token]) -> Sense | None:
    number = chain[0]
    token, before = tokens[number.first], word_at(tokens, number.first - 1)
    if before in known.CURRENCIES_BEFORE and token.gap.strip() in ("", "."):
        return Sense.AMOUNT
    if not token.follows_closely or len(number.digits) > _MOST_SHORT_DIGITS:
        return None
    if before in known.BEFORE_TIME or (before == "setengah" and len(chain) == 1):
        return Sense.TIME
    if before in known.BEFORE_DATE:
        return Sense.DATE
    is_alone = len(chain) == 1 and len(number.digits) <= 2
    is_counted = before in known.COUNTING or (before == "ke" and token.gap != " ")
    return Sense.COUNT if is_alone and is_counted else None


def _sense_from_after(number: Number, tokens: Sequence[Token]) -> Sense | None:
    after, later = word_at(tokens, number.end), word_at(tokens, number.end + 1)
    if not after or not tokens[number.end].follows_closely:
        return None
    if after in known.CURRENCIES_AFTER:
        return Sense.AMOUNT
    if len(number.digits) <= _MOST_SHORT_DIGITS and (
        after in known.AFTER_TIME or after + later in ("am", "pm")
    ):
        return Sense.TIME
    # In "tanggal 9 bulan 11" and "5 jam 3", the word belongs to the number after it.
    leads = after in known.BEFORE_DATE | known.BEFORE_TIME and (
        later[:1].isdigit() or later in known.DIGIT_NAMES
    )
    is_unit = after in known.UNITS and later not in known.NOT_COUNTED and not leads
    return Sense.COUNT if is_unit and len(number.digits) <= 3 else None


def _mark_dates(chains: Sequence[list[Number]], tokens: Sequence[Token]) -> None:
    """Take the day before a month or an ordinal, and the day and year after one, into the date."""

    def are_near(left: Sequence[Number], right: Sequence[Number]) -> bool:
        between = tokens[left[-1].end : right[0].first]
        is_one_sentence = tokens[left[-1].first].sentence == tokens[right[0].first].sentence
        return is_one_sentence and all(one.text in ("of", "the") for one in between)

    for at, chain in enumerate(chains):
        if chain[0].sense != Sense.DATE or (chain[0].digits and chain[0].end == chain[0].first + 1):
            continue
        if at and are_near(before := chains[at - 1], chain) and len(before) == 1:
            before[0].sense = before[0].sense or (Sense.DATE if len(before[0].digits) <= 2 else None)
        for left, right in zip(chains[at : at + 2], chains[at + 1 : at + 3], strict=False):
            digits = "".join(one.digits for one in right)
            if not (are_near(left, right) and re.fullmatch(rf"\d\d?|(\d\d?)?{_YEAR}", digits)):
                break
            for number in right:
                number.sense = number.sense or Sense.DATE
